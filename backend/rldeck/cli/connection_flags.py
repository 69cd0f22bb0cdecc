"""Flags that the commands which talk to a server share, and the way to that server."""

from __future__ import annotations

import argparse
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from rldeck.cli import server_flags

if TYPE_CHECKING:
    from rldeck.cli.session import Session


def add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_server(parser: argparse.ArgumentParser, *, worker: bool = False) -> None:
    """`worker` is for commands whose work a worker does."""
    group = parser.add_argument_group(
        "server", "With none named and none running, one is started for as long as the command needs it."
    )
    group.add_argument("--url", help="the server (default: RLDECK_URL, else the one on the data folder)")
    server_flags.add_data_dir(group)
    parser.set_defaults(plugin=[], allow_folder=[], slots=None, starts_guest=True)
    if worker:
        server_flags.add_worker(group)
        group.add_argument(
            "--gym-packages", dest="plugin", nargs="+", action="extend", metavar="MODULE", help="as --plugin"
        )


def connect(
    args: argparse.Namespace, *, worker: bool = False, lasting: bool = False
) -> AbstractContextManager[Session]:
    """`worker` says that the command will queue work, and `lasting` that the server must outlive it."""
    from rldeck.cli.session import open_session

    return open_session(args, worker=worker, lasting=lasting)
