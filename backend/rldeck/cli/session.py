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

from rldeck.cli import server_flags
from rldeck.cli.terminal import say, warn
from rldeck.client import ApiError, Client, NoServerError
from rldeck.client.connection import route
from rldeck.errors import NotFoundError, UserError
from rldeck.schemas.answers.experiments import ExperimentView, RunView
from rldeck.schemas.answers.studies import StudyView
from rldeck.server.launcher.embedded import LocalServer
from rldeck.settings import Settings

Thing = ExperimentView | RunView | StudyView

_START_SECONDS = 600
_LAST_WORDS_SECONDS = 30
_UP_ADDRESS = "http://127.0.0.1:8000"


class Session(Client):
    def __init__(self, args: argparse.Namespace, settings: Settings, local: LocalServer | None) -> None:
        super().__init__(args.url, data_dir=settings.data_dir)
        self._args = args
        self._embedded = local if local and local.is_embedded else None
        self._has_worker = self._embedded is None

    @property
    def is_embedded(self) -> bool:
        return self._embedded is not None

    @property
    def started_server(self) -> bool:
        return bool(self._embedded and self._embedded.started_here)

    def need_worker(self) -> None:
        """Returns once the embedded worker has said what it can run. It may still be loading."""
        if self._embedded and not self._has_worker:
            self._has_worker = True
            if not self._embedded.want_worker(server_flags.worker_arguments(self._args)):
                warn(["Another command started the worker, without this one's --plugin or --slots."])
            with activity("Starting a worker"):
                _wait_for(
                    lambda: any(each["environments"] for each in self.items("/workers")), self._embedded
                )

    def await_worker(self) -> None:
        """Returns once the embedded worker takes jobs."""
        if self._embedded and self._has_worker:
            with activity("Starting a worker. Its first start compiles kernels, which can take a minute"):
                _wait_for(
                    lambda: any(each["state"] == "ready" for each in self.items("/workers")), self._embedded
                )

    def _tell_of_waiting(self, reason: str) -> None:
        if not self.is_embedded:  # whose worker is on its way
            say(f"Waiting. {reason}")

    def find(self, id_or_name: str) -> Thing:
        """An experiment, else a run, else a study."""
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
            return f"Start `{self.command('up')}`, then open {_UP_ADDRESS}{path}"
        return self.page(path, sys.stdout)

    def command(self, *words: str) -> str:
        """A command line to suggest, which reaches the same server."""
        place = ["--url", self.url] if self._args.url else []
        place += ["--data-dir", str(self._args.data_dir)] if self._args.data_dir else []
        if self.is_embedded and words[0] in ("up", "train", "resume", "watch"):
            place += [f"--plugin={plugin}" for plugin in self._args.plugin]
        return shlex.join(["rldeck", *words, *place])


def path_of(thing: Thing) -> str:
    """The same in the API and in the dashboard."""
    collection = {ExperimentView: "experiments", RunView: "runs", StudyView: "studies"}[type(thing)]
    return route(collection, thing.id)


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
    with ExitStack() as stack:
        local = None
        if not (args.url or settings.url):
            local = stack.enter_context(LocalServer(settings))
            _reach(local, settings, args, worker=worker, lasting=lasting)
        session = stack.enter_context(Session(args, settings, local))
        if not session.is_embedded and (args.plugin or args.slots):
            warn(["The server was running already, so --plugin and --slots belong on `rldeck up`."])
        try:
            if worker:
                session.need_worker()
            yield session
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


def _wait_for(is_done: Callable[[], bool], local: LocalServer) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not is_done():
        local.check()
        if time.monotonic() > deadline:
            raise UserError(f"The server has not come up in {_START_SECONDS // 60} minutes.")
        time.sleep(0.05)
