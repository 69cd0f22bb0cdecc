# PYTHON_ARGCOMPLETE_OK
"""Parses the command line, and turns a user's mistake into one line."""

import argparse
import importlib
import io
import json
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

import rldeck
from rldeck.cli import commands
from rldeck.cli.terminal import Exit, printable, say
from rldeck.errors import UserError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Without the usage, which for `train` would push the mistake off the screen."""
        self.exit(Exit.USAGE, f"{self.prog}: {printable(message)}\nSee `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rldeck", description=rldeck.__doc__)
    parser.add_argument("--version", action="version", version=f"rldeck {rldeck.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        description = module.__doc__ or ""
        # A command whose name is a Python keyword lives in a module with a trailing underscore.
        subparser = subparsers.add_parser(
            found.name.removesuffix("_"),
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.configure(subparser)
        subparser.set_defaults(run_command=module.run, parser=subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    args, unknown = parser.parse_known_args(arguments)
    if unknown:
        _refuse_unknown(getattr(args, "parser", parser), unknown)
    if "run_command" not in args:
        parser.print_help(sys.stderr)
        return Exit.USAGE
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    try:
        status = int(args.run_command(args) or Exit.OK)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `rldeck ls | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.BROKEN_PIPE
    except UnicodeEncodeError as error:  # bytes of another encoding among the arguments
        _report(UserError(f"{error.object[:200]!r} is not valid text."), as_json=getattr(args, "json", False))
        return Exit.FAILED
    except (UserError, OSError) as error:
        _report(error, as_json=getattr(args, "json", False))
        return Exit.FAILED
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return status


def _refuse_unknown(parser: argparse.ArgumentParser, unknown: list[str]) -> NoReturn:
    import difflib

    flags = [flag for action in parser._actions for flag in action.option_strings]
    near = difflib.get_close_matches(unknown[0].partition("=")[0], flags, n=1, cutoff=0.7)
    parser.error(f"unknown arguments: {' '.join(unknown)}." + (f" Did you mean {near[0]}?" if near else ""))


def _report(error: Exception, *, as_json: bool) -> None:
    fields: list[dict[str, str]] = getattr(error, "errors", [])
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}."
    for line in [": ".join(filter(None, (each["field"], each["message"]))) for each in fields] or [message]:
        say(f"rldeck: {line}")
    for line in getattr(error, "log", []):
        say(f"  {line}")
    if as_json:
        print(json.dumps({"error": message, "errors": fields}))
