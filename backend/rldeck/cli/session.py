"""A command's client, with the embedded server behind it where there is no other."""

import argparse
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO
from urllib.parse import quote

from rich.console import Console

from rldeck.cli import given_plugins, server_flags
from rldeck.cli.terminal import say, warn
from rldeck.client import ApiError, Client, NoServerError
from rldeck.client.connection import route
from rldeck.errors import NotFoundError, UserError
from rldeck.schemas.answers.experiments import ExperimentView, RunView
from rldeck.schemas.answers.grids import GridView
from rldeck.schemas.answers.studies import StudyView
from rldeck.server.launcher.embedded import LocalServer
from rldeck.server.launcher.guest import GuestWorker
from rldeck.server.launcher.prepare import UP_ADDRESS
from rldeck.settings import Settings
from rldeck.text import listed

Thing = ExperimentView | GridView | RunView | StudyView

_START_SECONDS = 600
_LAST_WORDS_SECONDS = 30
_LEAVE_SECONDS = 20


class Session(Client):
    def __init__(self, args: argparse.Namespace, settings: Settings, local: LocalServer | None) -> None:
        super().__init__(args.url, data_dir=settings.data_dir)
        self._args = args
        self._embedded = local if local and local.is_embedded else None
        self._settings = settings
        self._guest: GuestWorker | None = None
        self._has_worker = False

    @property
    def is_embedded(self) -> bool:
        return self._embedded is not None

    @property
    def started_server(self) -> bool:
        return bool(self._embedded and self._embedded.started_here)

    def need_worker(self) -> None:
        """Returns once a worker with the command's plugins has said what it can run. It may be loading."""
        if self._has_worker:
            return
        self._has_worker = True
        is_ours = self._embedded and self._embedded.want_worker(server_flags.worker_arguments(self._args))
        if self._embedded:
            with activity("Starting a worker"):
                _wait_for(
                    lambda: any(each["environments"] for each in given_plugins.hosts(self)), self._embedded
                )
        if not (is_ours and self.started_server):
            self._bring_plugins(has_its_flags=bool(is_ours))

    def require_own_code(self) -> None:
        """Before a submission."""
        if self._args.plugin and self._is_local():
            for rival in given_plugins.rivals(self._args.plugin, list(self.items("/plugins"))):
                raise UserError(rival)

    def _bring_plugins(self, *, has_its_flags: bool) -> None:
        args = self._args
        lacking = given_plugins.lacking(self, args.plugin, on_this_machine=self._is_local())
        if not lacking:
            if (args.slots or args.allow_folder) and not has_its_flags:
                warn(["The server has its workers, so --slots and --allow-folder belong on `rldeck up`."])
        elif not (self._is_local() and args.starts_guest):
            warn([f"No worker has {listed(lacking)}. Give it to `rldeck up` or `rldeck worker`."])
        else:
            self._guest = GuestWorker(self._settings, server_flags.worker_arguments(args))
            if vars(args).get("verbose") != 0:
                say(f"The server lacks {listed(lacking)}, so a worker with it runs for as long as needed.")
            self.await_worker()  # or its jobs would say that no worker has their code

    def _is_local(self) -> bool:
        """Whether it is the server of the data folder, also where it was named by its address."""
        file = self._settings.url_file
        own = file.read_text().strip() if file.exists() else ""
        return self.url.replace("//localhost:", "//127.0.0.1:").rstrip("/") == own

    def await_worker(self) -> None:
        """Returns once the worker that this command relies on takes jobs."""
        if self._has_worker and (starter := self._guest or self._embedded):
            wanted = self._guest and self._guest.id

            def is_ready() -> bool:
                workers = self.items("/workers")
                return any(each["state"] == "ready" and wanted in (None, each["id"]) for each in workers)

            with activity("Starting a worker. Its first start compiles kernels, which can take a minute"):
                _wait_for(is_ready, starter)

    def dismiss_guest(self, *, wait: bool) -> None:
        if self._guest and wait:
            with activity("Waiting for its worker to finish"):
                self._guest.await_leaving(_LEAVE_SECONDS)
        elif self._guest:
            self._guest.release()

    def _tell_of_waiting(self, reason: str) -> None:
        if self._guest:
            self._guest.check()
        elif not self.is_embedded:  # whose worker is on its way
            say(f"Waiting. {reason}")

    def find(self, id_or_name: str) -> Thing:
        """An experiment, else a run, else a study, else a grid."""
        with suppress(NotFoundError):
            return self.experiment(id_or_name)
        if id_or_name.isalnum():
            try:
                return self.run(id_or_name)
            except ApiError as error:
                if error.status != 404:
                    raise
        with suppress(NotFoundError):
            return self.study(id_or_name)
        with suppress(NotFoundError):
            return self.grid(id_or_name)
        raise NotFoundError(
            f"Nothing has the id or the name {id_or_name!r}. `rldeck ls` shows what there is."
        )

    def page(self, path: str, shown_on: TextIO) -> str:
        """The dashboard's page. On a terminal it logs in too; the token stays out of pipes and logs."""
        login = f"#token={quote(self.token, safe='')}" if self.token and shown_on.isatty() else ""
        return f"{self.url}{path}{login}"

    def lasting_page(self, path: str) -> str:
        """Where to look once the command has ended."""
        if self.is_embedded:
            return f"Start `{self.command('up')}`, then open {UP_ADDRESS}{path}"
        return self.page(path, sys.stdout)

    def command(self, *words: str) -> str:
        """A command line to suggest, which reaches the same server."""
        place = ["--url", self.url] if self._args.url else []
        place += ["--data-dir", str(self._args.data_dir)] if self._args.data_dir else []
        if (self.is_embedded or self._guest) and words[0] in ("up", "train", "resume", "retry", "watch"):
            place += server_flags.plugin_arguments(self._args.plugin, self._args.allow_folder)
        return shlex.join(["rldeck", *words, *place])


def path_of(thing: Thing) -> str:
    """The same in the API and in the dashboard."""
    collections = {ExperimentView: "experiments", GridView: "grids", RunView: "runs", StudyView: "studies"}
    return route(collections[type(thing)], thing.id)


@contextmanager
def activity(text: str) -> Iterator[None]:
    """A spinner on a terminal, and nothing elsewhere."""
    with ExitStack() as stack:
        if sys.stderr.isatty():
            stack.enter_context(Console(stderr=True).status(text))
        yield


@contextmanager
def open_session(args: argparse.Namespace, *, worker: bool, lasting: bool) -> Iterator[Session]:
    settings = server_flags.load_settings(args)
    if not (args.url or settings.url):
        for name in args.plugin:
            given_plugins.file_of(name)
    with ExitStack() as stack:
        local = None
        if not (args.url or settings.url):
            local = stack.enter_context(LocalServer(settings))
            _reach(local, settings, args, worker=worker, lasting=lasting)
        session = stack.enter_context(Session(args, settings, local))
        stack.callback(session.dismiss_guest, wait=False)
        try:
            if worker:
                session.need_worker()
            yield session
            session.dismiss_guest(wait=not lasting)
        except NoServerError:
            # A server that is ending stops answering a moment before it has said why.
            deadline = time.monotonic() + _LAST_WORDS_SECONDS
            while local and local.is_embedded and time.monotonic() < deadline:
                local.check()
                time.sleep(0.05)
            raise


def _reach(
    local: LocalServer, settings: Settings, args: argparse.Namespace, *, worker: bool, lasting: bool
) -> None:
    if not local.find(start=not lasting) or (lasting and local.is_embedded):
        raise UserError("This needs a server that outlives the command. Start one with `rldeck up`.")
    if local.is_embedded and worker:
        local.want_worker(server_flags.worker_arguments(args))  # now, so that it loads beside the API
    if local.started_here and worker and vars(args).get("verbose") != 0:
        say("No server is running, so this command starts its own. `rldeck up` keeps one ready.")

    def has_address() -> bool:
        if not local.is_embedded and not local.find(start=not lasting):  # it has stopped meanwhile
            raise NoServerError("The server has stopped.")
        return bool(settings.url_file.exists() and settings.url_file.read_text())

    with activity("Starting rldeck" if local.is_embedded else "Connecting"):
        _wait_for(has_address, local)


def _wait_for(is_done: Callable[[], bool], starter: LocalServer | GuestWorker) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        starter.check()
        if is_done():
            return
        if time.monotonic() > deadline:
            raise UserError(f"The server has not come up in {_START_SECONDS // 60} minutes.")
        time.sleep(0.05)
