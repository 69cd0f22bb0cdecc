"""Show the code that an experiment is pinned to, or how it differs from another's."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rldeck.cli import connection_flags
from rldeck.cli.terminal import say, show, show_json, show_table, warn
from rldeck.errors import NotFoundError, UserError
from rldeck.text import listed, write_source

if TYPE_CHECKING:
    from rldeck.schemas.answers.code import CodeDifference, PinnedCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiment", metavar="EXPERIMENT", help="by id or name")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--against", metavar="EXPERIMENT", help="print a diff from that experiment's code")
    which.add_argument("--file", metavar="PATH", help="print this source file")
    which.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="save the sources in a new folder")
    connection_flags.add_json(parser)
    connection_flags.add_server(parser)


def run(args: argparse.Namespace) -> None:
    with connection_flags.connect(args) as session:
        code = session.code(args.experiment, args.against)
    if args.output:
        _save(code, args.output)
    if args.json:
        show_json(code)
    elif code.difference:
        _show_difference(code.difference)
    elif args.file is None:
        _show(code)
    elif args.file in code.files:
        sys.stdout.write(code.files[args.file])
    else:
        raise NotFoundError(
            f"Its code has no {args.file}. It has: {listed(list(code.files), 10) or 'no files'}."
        )


def _save(code: PinnedCode, folder: Path) -> None:
    """It overwrites nothing, least of all today's version."""
    if not code.files:
        raise UserError("It has no source files to save.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists already. Name a new or an empty folder.")
    for name, text in code.files.items():
        if Path(name).is_absolute() or ".." in Path(name).parts:
            warn([f"{name} lies outside the plugin's folder, and is left out. --file prints it."])
            continue
        write_source(folder / name, text)
    say(f"Saved the sources in {folder}. Data files are not copied.")


def _show(code: PinnedCode) -> None:
    if code.digest is None:
        show("It uses no plugin." if code.recorded else "No code is recorded for it.")
        return
    commit = f", at git commit {code.git_commit[:7]}" if code.git_commit else ""
    show(f"Code {code.digest[:7]}{commit}{' with uncommitted changes' if code.git_dirty else ''}")
    if not code.recorded:
        show("It was pinned after it had begun to train, so its earlier results may be of other code.")
    if changed := [plugin.name for plugin in code.plugins if plugin.changed_since]:
        show(f"Changed since: {listed(changed)}")
    rows = [
        *(("source", path, "") for path in code.files),
        *(("data", path, digest[:7]) for path, digest in code.data.items()),
        *(("package", name, version) for name, version in code.packages.items()),
    ]
    show_table(("KIND", "NAME", "VERSION"), rows)


def _show_difference(difference: CodeDifference) -> None:
    """Standard output is a patch, and holds nothing else."""
    sys.stdout.write("".join(file.diff for file in difference.files))
    if not difference.files:
        say("The source files are the same.")
    for each in difference.data:
        say(f"Data {each.name}: {(each.before or 'none')[:7]} → {(each.after or 'none')[:7]}")
    for each in difference.packages:
        say(f"Package {each.name}: {each.before or 'none'} → {each.after or 'none'}")
