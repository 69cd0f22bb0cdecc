"""Say which experiment is better, and how sure that is."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rldeck.cli import connection_flags, values
from rldeck.cli.terminal import interval, number, say, show, show_json, show_table, warn

if TYPE_CHECKING:
    from rldeck.schemas.answers.compare import Comparison

_DOCUMENTS = {
    ".html": ("report", {}),
    ".md": ("table", {"format": "markdown"}),
    ".tex": ("table", {"format": "latex"}),
    ".pdf": ("figure", {"format": "pdf"}),
    ".svg": ("figure", {"format": "svg"}),
    ".png": ("figure", {"format": "png"}),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiments", nargs="+", metavar="EXPERIMENT", help="two or more, by id or name")
    add("--tag", help="score runs by the last tenth of this tag (default: by a return that all have)")
    add("--metric", metavar="KEY", help="score runs by this key of info in their closing evaluations")
    add(
        "--own-tags",
        action="store_true",
        help="score each experiment by its own return tag, where these hold the same thing",
    )
    add(
        "--as-they-are",
        action="store_true",
        help="give a verdict despite unequal budgets, mixed settings or gaps in the metric",
    )
    add("--lower-is-better", action="store_true", help="for a cost or a loss")
    add(
        "--level", type=values.real, help="the most that the chance of a false verdict may be (default: 0.05)"
    )
    add(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="write a report (.html), table (.md, .tex) or figure (.pdf, .svg, .png); may be repeated",
    )
    add("--figure", choices=["curves", "scores", "aggregates", "profiles"], default="curves", help="for -o")
    connection_flags.add_json(parser)
    connection_flags.add_server(parser)


def run(args: argparse.Namespace) -> None:
    if len(args.experiments) < 2:
        args.parser.error("name two or more experiments.")
    for file in args.output:
        if file.suffix.lower() not in _DOCUMENTS:
            args.parser.error(f"{file} must end in one of {', '.join(_DOCUMENTS)}.")
    question = values.given(
        tag=args.tag, metric=args.metric, level=args.level, higher_is_better=not args.lower_is_better
    )
    question |= {"own_tags": args.own_tags, "as_they_are": args.as_they_are}
    with connection_flags.connect(args) as session:
        comparison = session.compare(args.experiments, **question)
        for file in args.output:
            kind, params = _DOCUMENTS[file.suffix.lower()]
            body = session.comparison_body(args.experiments, **question)
            params = params | ({"kind": args.figure} if kind == "figure" else {})
            session.download(f"/comparisons/{kind}", file, method="POST", json=body, params=params)
            say(f"Wrote {file}")
    if args.json:
        show_json(comparison)
    else:
        _show(comparison)
    warn([caution.message for caution in comparison.warnings])


def _show(comparison: Comparison) -> None:
    rows = [
        (group.name, str(group.n), number(group.mean), interval(*group.ci or (None, None)), number(group.iqm))
        for group in comparison.groups
    ]
    show_table(("EXPERIMENT", "SEEDS", "MEAN", "95% INTERVAL", "IQM"), rows, right=("SEEDS", "MEAN", "IQM"))
    show(comparison.scoring)
    show()
    for sentence in dict.fromkeys([*(pair.sentence for pair in comparison.pairs), comparison.summary]):
        show(sentence)
