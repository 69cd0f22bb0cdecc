"""Say which experiment is better, and how sure that is."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from rldeck.cli import connection_flags, output_flags, values
from rldeck.cli.terminal import interval, number, say, show, show_json, show_table, warn
from rldeck.errors import NotFoundError

if TYPE_CHECKING:
    from rldeck.cli.session import Session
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
    add("experiments", nargs="+", metavar="EXPERIMENT", help="two or more, by id or name; or one grid")
    add("--tag", help="score runs by the last tenth of this tag (default: by a return that all have)")
    add("--metric", metavar="KEY", help="score runs by this key of info in their closing evaluations")
    add(
        "--under",
        metavar="EXPERIMENT",
        help="score all by evaluating their final models under this one's code, data and env_kwargs",
    )
    add(
        "--ignore-code",
        action="store_true",
        help="take differences in code and data to leave the environment the same",
    )
    add(
        "--own-tags",
        action="store_true",
        help="score each experiment by its own return tag, where these hold the same thing",
    )
    add(
        "--as-they-are",
        action="store_true",
        help="give a verdict despite unequal budgets or lag, mixed settings or gaps in the metric",
    )
    add("--lower-is-better", action="store_true", help="for a cost or a loss")
    add(
        "--level", type=values.real, help="the most that the chance of a false verdict may be (default: 0.05)"
    )
    output_flags.add_documents(parser, "a report (.html), table (.md, .tex) or figure (.pdf, .svg, .png)")
    add("--figure", choices=["curves", "scores", "aggregates", "profiles"], default="curves", help="for -o")
    connection_flags.add_json(parser)
    connection_flags.add_server(parser, worker=True)


def run(args: argparse.Namespace) -> None:
    from rldeck.cli import grids
    from rldeck.cli.session import activity

    documents = output_flags.documents(args, _DOCUMENTS)
    question = values.given(
        tag=args.tag, metric=args.metric, level=args.level, higher_is_better=not args.lower_is_better
    )
    question |= {"own_tags": args.own_tags, "as_they_are": args.as_they_are}
    question |= values.given(under=args.under, ignore_code=args.ignore_code or None)
    with connection_flags.connect(args, worker=bool(args.under)) as session:
        if len(args.experiments) == 1:
            try:
                args.experiments = grids.find(session, args.experiments[0]).experiments
            except NotFoundError as error:
                args.parser.error(f"name two or more experiments, or a grid. {error}")
        with activity("Evaluating" if args.under else "Comparing"):
            comparison = session.compare(args.experiments, **question)
        offers = [] if args.under or args.ignore_code else _offers(session, comparison, args)
        for file, (kind, params) in documents:
            body = session.comparison_body(args.experiments, **question)
            options = params | ({"kind": args.figure} if kind == "figure" else {})
            session.download(f"/comparisons/{kind}", file, method="POST", json=body, params=options)
            say(f"Wrote {file}")
    if args.json:
        show_json(comparison)
    else:
        _show(comparison)
    warn([caution.message for caution in comparison.warnings])
    for offer in offers:
        say(offer)


def _offers(session: Session, comparison: Comparison, args: argparse.Namespace) -> list[str]:
    """Commands for where the environment's code differs."""
    if not comparison.may_evaluate_under:
        return []
    given = dict(zip((group.experiment_id for group in comparison.groups), args.experiments, strict=True))
    newest, *older = (given[key] for key in comparison.may_evaluate_under)
    question = [
        *(["--metric", args.metric] if args.metric else []),
        *["--lower-is-better"] * args.lower_is_better,
    ]
    evaluate = session.command("compare", *args.experiments, *question, "--under", newest)
    see = [
        f"To see the difference: {session.command('code', newest, '--against', each)}" for each in older[:1]
    ]
    withheld = any(pair.reason == "different_code" for pair in comparison.pairs)
    waive = ["If the change leaves the environment as it was, add --ignore-code."] * withheld
    return [*see, f"To evaluate all under the newest version: {evaluate}", *waive]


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
