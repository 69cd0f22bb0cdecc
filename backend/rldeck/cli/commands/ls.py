"""List experiments, grids or studies, newest first."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from rldeck.cli import connection_flags, server_flags
from rldeck.cli.terminal import number, say, show_json, show_table
from rldeck.cli.values import given

if TYPE_CHECKING:
    from rldeck.schemas.answers.experiments import ExperimentView
    from rldeck.schemas.answers.grids import GridSummary
    from rldeck.schemas.answers.studies import StudySummary

    Listed = ExperimentView | GridSummary | StudySummary

_STATUSES = ("queued", "running", "paused", "finished", "failed", "cancelled")
_SORTS = {"newest": "-created_at", "oldest": "created_at", "name": "name", "score": "-score"}
_DEFAULT_LIMIT = 50


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD", help="each in the name, notes, labels, algorithm or environment")
    add("--project")
    add("--status", action="append", choices=_STATUSES, help="may be repeated, as may the next three")
    add("--algo", action="append", type=str.lower)
    add("--env", action="append", metavar="ID")
    add("--label", action="append")
    add("--sort", choices=list(_SORTS), help="default: newest")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--studies", action="store_true", help="list studies instead")
    instead.add_argument("--grids", action="store_true", help="list grids instead")
    add(
        "-n",
        "--limit",
        type=server_flags.whole_number(0, 10**9),
        metavar="N",
        help=f"0 for all (default: {_DEFAULT_LIMIT}, or all with --json)",
    )
    connection_flags.add_json(parser)
    connection_flags.add_server(parser)


def run(args: argparse.Namespace) -> None:
    limit = args.limit or (None if args.json or args.limit == 0 else _DEFAULT_LIMIT)
    filters = given(
        q=" ".join(args.words) or None,
        project=args.project,
        status=args.status,
        algo=args.algo,
        env_id=args.env,
        label=args.label,
        sort=_SORTS.get(args.sort),
    )
    if (args.studies or args.grids) and filters.keys() - {"project"}:
        args.parser.error("--studies and --grids can be filtered by --project alone.")
    with connection_flags.connect(args) as session:
        page = 1000 if limit is None else min(limit + 1, 1000)
        others = session.studies if args.studies else session.grids if args.grids else None
        every: Iterator[Listed] = others(**filters) if others else session.experiments(limit=page, **filters)
        found = list(islice(every, limit))
        has_more = next(every, None) is not None
    if args.json:
        show_json(found)
    elif found:
        counted, score = (
            ("TRIALS", "TOP TRIAL") if args.studies else ("RUNS" if args.grids else "SEEDS", "SCORE")
        )
        header = ("ID", "NAME", "PROJECT", "ALGO", "ENVIRONMENT", counted, "STATUS", score, "CREATED")
        show_table(header, list(map(_row, found)), right=(counted, score))
    else:
        say(
            "Nothing matches."
            if filters
            else "There is nothing yet. `rldeck train` and `rldeck tune` start work."
        )
    if has_more:
        say(f"These are the first {limit:,}. `--limit 0` lists all.")


def _row(thing: Listed) -> tuple[str, ...]:
    from rldeck.schemas.answers.experiments import ExperimentView
    from rldeck.schemas.answers.grids import GridSummary

    score: float | None = None
    if isinstance(thing, GridSummary):
        count, progress = sum(thing.runs.values()), thing.progress
    elif isinstance(thing, ExperimentView):
        count, progress, score = len(thing.runs), thing.progress, thing.score.mean if thing.score else None
    else:
        count, progress, score = thing.n_trials, thing.n_ended / max(thing.n_trials, 1), thing.top_value
    of = (thing.algos, thing.env_ids) if isinstance(thing, GridSummary) else ([thing.algo], [thing.env_id])
    under_way = thing.status in ("running", "paused") and progress
    return (
        thing.id,
        thing.name,
        thing.project,
        *(",".join(filter(None, each)) or "-" for each in of),
        str(count),
        f"{thing.status} {int(progress * 100)}%" if under_way else thing.status,
        number(score),
        f"{thing.created_at.astimezone():%Y-%m-%d %H:%M}",
    )
