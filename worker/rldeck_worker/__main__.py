"""`python -m rldeck_worker`: one worker. Users start it through `rldeck up` or `rldeck worker`."""

import argparse
import logging
import os
import secrets
import socket
import sys
from multiprocessing import forkserver
from pathlib import Path


def main() -> int:
    args = _parse_arguments()
    # A slot is one core, unless the operator says otherwise. Set before numpy or torch load anywhere.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if args.plugin:
        sys.path.append(str(Path.cwd()))  # where a user expects `--plugin my_envs` to be found
    if sys.platform == "linux":
        # Before anything else is loaded, since it takes the longest.
        forkserver.set_forkserver_preload(["rldeck_worker.preload"])
        forkserver.ensure_running()

    from rldeck.process import loading

    with loading():
        from rldeck_worker.serving import serve
    return serve(args)


def _parse_arguments() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    parser = argparse.ArgumentParser(prog="rldeck worker")
    parser.add_argument("--id", default=f"{socket.gethostname()}-{secrets.token_hex(3)}")
    parser.add_argument("--slots", type=int, default=cores)
    parser.add_argument("--plugin", action="append", default=[])
    return parser.parse_args()


if __name__ == "__main__":
    status = main()
    logging.shutdown()
    os._exit(status)  # Celery's threads would hold up an ordinary exit
