"""`python -m rldeck_worker`: one worker. Users start it through `rldeck up` or `rldeck worker`."""

import argparse
import logging
import os
import secrets
import shutil
import signal
import socket
import sys
from multiprocessing import forkserver
from pathlib import Path

# A slot is one core, unless the operator says otherwise. Set before numpy or torch load, here or in a job.
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")

from rldeck.process import configure_logging, stop_with_launcher
from rldeck.scheduling.reconciler import Reconciler
from rldeck.settings import Settings
from rldeck.store.broker import Waker
from rldeck.store.database import Database
from rldeck_engine.envs import build_catalogue
from rldeck_engine.plugins import PluginError
from rldeck_worker.chores import chores
from rldeck_worker.consumer import consume_in_background
from rldeck_worker.dispatcher import Dispatcher
from rldeck_worker.job_process import process_context
from rldeck_worker.presence import Presence

logger = logging.getLogger("rldeck_worker")


def main() -> int:
    args = _parse_arguments()
    settings = Settings()
    configure_logging("worker", settings)
    stop_with_launcher()
    database = Database(settings.database, wake_workers=Waker(settings))
    presence = Presence(database, args.id, args.slots)
    scratch = settings.scratch_dir / args.id
    shutil.rmtree(scratch, ignore_errors=True)
    presence.arrive()
    try:
        _prepare(settings, presence, args.plugin)
        dispatcher = Dispatcher(settings, database, presence, scratch, args.plugin)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: dispatcher.stop())
        consume_in_background(settings, args.id, dispatcher.wake)
        Reconciler(settings, database, chores(settings, database)).start()
        presence.become_ready()
        dispatcher.run()
    except PluginError as error:
        logger.error("%s", error)
        return 1
    except KeyboardInterrupt:
        pass
    finally:
        presence.leave()
        shutil.rmtree(scratch, ignore_errors=True)
    return 0


def _parse_arguments() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    parser = argparse.ArgumentParser(prog="rldeck worker")
    parser.add_argument("--id", default=f"{socket.gethostname()}-{secrets.token_hex(3)}")
    parser.add_argument("--slots", type=int, default=cores)
    parser.add_argument("--plugin", action="append", default=[])
    return parser.parse_args()


def _prepare(settings: Settings, presence: Presence, plugins: list[str]) -> None:
    if plugins:
        sys.path.append(str(Path.cwd()))  # where a user expects `--plugin my_envs` to be found
    context = process_context()
    if context.get_start_method() == "forkserver":
        forkserver.ensure_running()  # it loads and compiles while the catalogue is built
    presence.publish(build_catalogue(plugins, allow_paths=settings.allow_paths))
    # Returns once the fork server has finished loading.
    probe = context.Process(target=os.getpid)
    probe.start()
    probe.join()


if __name__ == "__main__":
    status = main()
    logging.shutdown()
    os._exit(status)  # Celery's threads would hold up an ordinary exit
