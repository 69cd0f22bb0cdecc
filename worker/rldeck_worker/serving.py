"""A worker's life, from its arrival to its leaving."""

import argparse
import logging
import os
import signal
import time
from pathlib import Path

from sqlalchemy.exc import OperationalError

from rldeck.features.operations.workers.reconciler import Reconciler
from rldeck.features.operations.workers.tickets import Tickets
from rldeck.features.studies.scheduler import advance_all
from rldeck.process import configure_logging, stop_with_launcher
from rldeck.server.launcher.guest import Stay
from rldeck.settings import Settings
from rldeck.store.database import Database
from rldeck_engine.catalogue import open_plugins, usable_cores
from rldeck_engine.plugins import PluginError
from rldeck_worker.chores import chores
from rldeck_worker.job_process import process_context
from rldeck_worker.nodes import KINDS, make_nodes
from rldeck_worker.plugin_desk import PluginDesk
from rldeck_worker.presence import Presence
from rldeck_worker.runner import Runner
from rldeck_worker.scratch import own_scratch

logger = logging.getLogger("rldeck_worker")

_TICK_SECONDS = 0.2
_STOPPING_TICK_SECONDS = 0.05


def serve(args: argparse.Namespace) -> int:
    settings = Settings()
    configure_logging("worker", settings)
    os.environ.update(settings.file_rules().environment)
    stop_with_launcher()
    with own_scratch(settings.scratch_dir, args.id) as scratch:
        database = Database(settings.database)
        presence = Presence(database, args.id, args.slots or usable_cores())
        presence.arrive()
        try:
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # until there are jobs to hand over
            plugins = open_plugins(args.plugin, scratch, allow_paths=settings.allow_paths, guest=args.guest)
            desk = PluginDesk(database, presence, plugins)
            desk.open()
            return _Service(args, settings, database, presence, scratch, desk).run()
        except PluginError as error:
            logger.error("%s", error)
            return 1
        except KeyboardInterrupt:
            return 0
        finally:
            presence.leave()


class _Service:
    """Celery's threads run the jobs. The main thread holds their leases, and decides when to leave."""

    def __init__(
        self,
        args: argparse.Namespace,
        settings: Settings,
        database: Database,
        presence: Presence,
        scratch: Path,
        desk: PluginDesk,
    ) -> None:
        self._desk = desk
        self._database = database
        self._presence = presence
        self._stay = Stay(settings, args.id) if args.guest else None
        self._idle_limit: float | None = 0 if args.guest else args.exit_when_idle
        self._ready_at = 0.0
        self._runner = Runner(settings, database, presence, scratch)
        self._nodes = make_nodes(settings, presence, self._runner.run_job)
        self._tickets = Tickets(settings, database)
        self._reconciler = Reconciler(settings, database, chores(settings, database))

    def run(self) -> int:
        self._start()
        runner = self._runner
        while not runner.stopping or runner.idle_seconds() is None:
            try:
                self._tend()
            except OperationalError as error:
                logger.warning("Waiting for the database: %s", str(error.orig).partition("\n")[0])
                time.sleep(1)
            time.sleep(_STOPPING_TICK_SECONDS if runner.stopping else _TICK_SECONDS)
        return max(node.exit_status or 0 for node in self._nodes)

    def _start(self) -> None:
        # Returns once the fork server has finished loading.
        probe = process_context().Process(target=os.getpid)
        probe.start()
        probe.join()
        self._desk.use_fork_server(self._runner.lock)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        self._presence.become_ready()
        self._ready_at = time.monotonic()
        self._tickets.start()
        self._reconciler.start()
        for node in self._nodes:
            node.start()

    def _stop(self, *_: object) -> None:
        self._runner.stopping = True

    def _tend(self) -> None:
        runner, presence = self._runner, self._presence
        if any(node.exit_status is not None for node in self._nodes) or (self._stay and self._stay.is_over):
            self._stop()
        if not runner.stopping:
            presence.read_drain()
        for node in self._nodes:
            node.consume(not (runner.stopping or presence.drain))
        if runner.stopping or presence.drain == "hand_over":
            runner.hand_over()
        runner.watch()
        if not runner.stopping and self._has_idled_enough():
            logger.info("Leaving, since there is nothing to do.")
            self._stop()

    def _has_idled_enough(self) -> bool:
        if self._idle_limit is None or (idle := self._runner.idle_seconds()) is None:
            return False
        if min(idle, time.monotonic() - self._ready_at) < self._idle_limit:
            return False
        if self._stay and self._stay.is_wanted():
            return False
        # However short the limit is, it leaves no study's next trial, and no job whose ticket is on its way.
        advance_all(self._database)
        if not self._tickets.broker_is_down and self._runner.has_work(KINDS):
            return False
        return self._stay is None or self._stay.end()
