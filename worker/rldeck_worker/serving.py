"""A worker's life, from its arrival to its leaving."""

import argparse
import logging
import os
import signal
from pathlib import Path

from rldeck.features.operations.workers.reconciler import Reconciler
from rldeck.process import configure_logging, stop_with_launcher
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
from rldeck_worker.scratch import own_scratch

logger = logging.getLogger("rldeck_worker")


def serve(args: argparse.Namespace) -> int:
    settings = Settings()
    configure_logging("worker", settings)
    stop_with_launcher()
    with own_scratch(settings.scratch_dir, args.id) as scratch:
        return _serve(args, settings, scratch)


def _serve(args: argparse.Namespace, settings: Settings, scratch: Path) -> int:
    database = Database(settings.database, wake_workers=Waker(settings))
    presence = Presence(database, args.id, args.slots)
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
    return 0


def _prepare(settings: Settings, presence: Presence, plugins: list[str]) -> None:
    presence.publish(build_catalogue(plugins, allow_paths=settings.allow_paths))
    # Returns once the fork server has finished loading.
    probe = process_context().Process(target=os.getpid)
    probe.start()
    probe.join()
