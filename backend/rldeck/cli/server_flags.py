"""Flags that the commands of the server's parts share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rldeck.errors import UserError

if TYPE_CHECKING:
    from rldeck.settings import Settings


def add_data_dir(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="where all is kept (default: ~/.rldeck)")


def add_address(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument(
        "--port", type=whole_number(0, 65535), default=8000, help="0 takes a free one (default: %(default)s)"
    )


def add_worker(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--slots", type=whole_number(1, 1024), metavar="N", help="trainings at a time (default: the cores)"
    )
    add_plugin(parser)


def add_plugin(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="MODULE_OR_FILE",
        help="code that registers environments, wrappers, callbacks or feature extractors; may be repeated",
    )
    parser.add_argument(
        "--allow-folder",
        action="append",
        default=[],
        type=_folder,
        metavar="DIR",
        help="environments' arguments may name files here, as in the plugin's own folder; may be repeated",
    )


def _folder(text: str) -> str:
    if not (folder := Path(text).expanduser().absolute()).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder")
    return str(folder)


def worker_arguments(args: argparse.Namespace) -> list[str]:
    """With whole paths, since the worker may be started from another command's folder."""
    plugins = [str(Path(name).expanduser().absolute()) if is_path(name) else name for name in args.plugin]
    return plugin_arguments(plugins, args.allow_folder) + ([f"--slots={args.slots}"] if args.slots else [])


def plugin_arguments(plugins: list[str], folders: list[str]) -> list[str]:
    return [*(f"--plugin={each}" for each in plugins), *(f"--allow-folder={each}" for each in folders)]


def is_path(plugin: str) -> bool:
    return plugin.endswith(".py") or Path(plugin).name != plugin


def load_settings(args: argparse.Namespace) -> Settings:
    from pydantic import ValidationError

    from rldeck.settings import Settings

    try:
        return Settings(data_dir=args.data_dir) if args.data_dir else Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"RLDECK_{str(first['loc'][0]).upper()}: {first['msg']}.") from None


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return parse
