# PYTHON_ARGCOMPLETE_OK
"""Parses the command line, and turns a user's mistake into one line."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

import argcomplete

import rldeck
from rldeck.cli import commands
from rldeck.errors import UserError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rldeck", description=rldeck.__doc__)
    parser.add_argument("--version", action="version", version=f"rldeck {rldeck.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        description = module.__doc__ or ""
        # A command whose name is a Python keyword lives in a module with a trailing underscore.
        name = found.name.removesuffix("_")
        subparser = subparsers.add_parser(name, help=description.partition("\n")[0], description=description)
        module.configure(subparser)
        subparser.set_defaults(run_command=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    argcomplete.autocomplete(parser)
    args = parser.parse_args(arguments)
    try:
        return int(args.run_command(args) or 0)
    except (UserError, OSError) as error:
        print(f"rldeck: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
