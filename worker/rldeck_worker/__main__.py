"""`python -m rldeck_worker`: one worker. Users start it through `rldeck up` or `rldeck worker`."""

import argparse
import logging
import os
import secrets
import signal
import socket
import sys
import traceback
from multiprocessing import forkserver, resource_tracker
from pathlib import Path


def main() -> int:
    args = _parse_arguments()
    # A job has one thread, until a training's spec gives torch more. Set before numpy or torch load.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # A waiting thread would spin for milliseconds, which cripples a run whose cores another program shares.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    if args.plugin:
        sys.path.append(str(Path.cwd()))  # where a user expects `--plugin my_envs` to be found
    # Through the environment, which reaches every process that runs a plugin, however it is started.
    folders = [os.environ.get("RLDECK_ALLOW_FOLDERS", ""), *args.allow_folder]
    os.environ["RLDECK_ALLOW_FOLDERS"] = os.pathsep.join(folders)
    if sys.platform == "linux":
        _start_fork_server()  # before anything else is loaded, since it takes the longest

    from rldeck.process import loading

    with loading():
        from rldeck_worker.serving import serve
    return serve(args)


def _start_fork_server() -> None:
    """It holds SIGTERM back: Slurm and systemd signal every process, and jobs need it while they save."""
    forkserver.set_forkserver_preload(["rldeck_worker.preload"])
    resource_tracker.ensure_running()  # which would undo the mask
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    forkserver.ensure_running()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="rldeck worker")
    parser.add_argument("--id", default=f"{socket.gethostname()}-{secrets.token_hex(3)}")
    parser.add_argument("--slots", type=int)
    parser.add_argument("--plugin", action="append", default=[])
    parser.add_argument("--allow-folder", action="append", default=[])
    parser.add_argument("--guest", action="store_true")
    parser.add_argument("--exit-when-idle", type=float)
    return parser.parse_args()


if __name__ == "__main__":
    try:
        status = main()
    except Exception:
        traceback.print_exc()
        status = 1
    logging.shutdown()
    os._exit(status)  # Celery's threads would hold up an ordinary exit
