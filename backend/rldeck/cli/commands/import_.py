"""Bring in the logs of TensorBoard and of RL libraries, tables and models.

Importing the same logs again adds only what is new.
"""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from rldeck.cli import connection_flags
from rldeck.cli.terminal import say, show, show_json
from rldeck.errors import UserError
from rldeck.text import counted

if TYPE_CHECKING:
    from rldeck.cli.session import Session
    from rldeck.logs.paths import LogPaths
    from rldeck.schemas.answers.transfer import ImportView

_FOLLOW_SECONDS = 2.0
_REST_RATIO = 3
"""Following rests this many times as long as its last upload took, so that large logs do not hog a worker."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a folder, a file or an archive")
    parser.add_argument("--project", default="default", help="default: %(default)s")
    parser.add_argument("--name", help="make the paths one experiment of this name, each path a seed")
    parser.add_argument(
        "--env-id", "--env", metavar="ID", help="the environment of models that do not name theirs"
    )
    parser.add_argument("--follow", action="store_true", help="go on importing what is added, until Ctrl-C")
    connection_flags.add_json(parser)
    connection_flags.add_server(parser, worker=True)
    parser.set_defaults(starts_guest=False)  # an upload cannot be routed by the plugin that it needs


def run(args: argparse.Namespace) -> None:
    for path in args.paths:
        if not path.exists():
            raise UserError(f"{path} does not exist.")
    logs: LogPaths = {args.name: args.paths} if args.name else args.paths if args.paths[1:] else args.paths[0]
    with connection_flags.connect(args, worker=True) as client:
        if args.follow:
            _follow(client, logs, args)
        else:
            _report(client, _import_with_progress(client, logs, args), args, set())


def _import_with_progress(client: Session, logs: LogPaths, args: argparse.Namespace) -> ImportView:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    columns = ("{task.description}", BarColumn(), DownloadColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Uploading", total=None)

        def advance(sent: int, total: int) -> None:
            bar.update(
                task, completed=sent, total=total, description="Uploading" if sent < total else "Reading"
            )

        return client.import_logs(logs, project=args.project, env_id=args.env_id, on_progress=advance)


def _follow(client: Session, logs: LogPaths, args: argparse.Namespace) -> None:
    from rldeck.client import ApiError, NoServerError
    from rldeck.client.folder_watcher import LogWatcher
    from rldeck.client.multipart import FileShrankError

    watcher, is_live = LogWatcher(logs), False
    said: set[str] = set()
    say(f"Following. Ctrl-C stops that; the training goes on.  {client.page('/', sys.stderr)}")
    while True:
        started = time.monotonic()
        try:
            if (changes := watcher.changes()).files:
                report = client.import_logs(changes, project=args.project, env_id=args.env_id, live=is_live)
                if is_live:
                    report.runs = [each for each in report.runs if each.change != "unchanged"]
                    # While a file is being written its last record is often cut, and whole the next time.
                    report.warnings = [warning for warning in report.warnings if "cut short" not in warning]
                _report(client, report, args, said)
            watcher.mark_sent()
            is_live = True
        except (UserError, FileNotFoundError) as error:
            if isinstance(error, ApiError) and error.status < 500:
                raise
            has_failed = not isinstance(error, ApiError | NoServerError | FileShrankError | FileNotFoundError)
            if not (has_failed and watcher.start_again()):
                _say_once(f"rldeck: {error}", said)
                if has_failed:
                    watcher.mark_sent()  # nothing usable yet: wait for a change
        time.sleep(max(_FOLLOW_SECONDS, min(60, _REST_RATIO * (time.monotonic() - started))))


def _report(client: Session, report: ImportView, args: argparse.Namespace, said: set[str]) -> None:
    if args.json:
        show_json(report)
        return
    for experiment_id, name in {each.experiment_id: each.experiment_name for each in report.runs}.items():
        runs = [each for each in report.runs if each.experiment_id == experiment_id]
        facts = [("run", len(runs)), ("new point", sum(each.points_added for each in runs))]
        facts += [("new media item", media)] if (media := sum(each.media_added for each in runs)) else []
        facts += [("model", models)] if (models := sum(each.model for each in runs)) else []
        told = ", ".join(counted(count, noun) for noun, count in facts)
        page = client.lasting_page(f"/experiments/{experiment_id}")
        show(f"{name}: {told}  {page}")
    for note in report.notes:
        _say_once(note, said)
    if report.skipped:
        _say_once(
            f"Not kept: {', '.join(f'{name}: {count:,}' for name, count in report.skipped.items())}", said
        )
    for warning in report.warnings:
        _say_once(f"Warning: {warning}", said)


def _say_once(message: str, said: set[str]) -> None:
    if message not in said:
        said.add(message)
        say(message)
