"""Flags that the commands which talk to a server share."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from rldeck.cli import server_flags

if TYPE_CHECKING:
    from rldeck.client import Client


def add_server(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="the server (default: RLDECK_URL, else the one on the data folder)")
    server_flags.add_data_dir(parser)


def connect(args: argparse.Namespace) -> Client:
    from rldeck.client import Client

    return Client(args.url, data_dir=server_flags.load_settings(args).data_dir)


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
