"""A comparison as one HTML file, with no script and nothing to fetch."""

import base64
from collections.abc import Mapping, Sequence
from importlib.resources import files

import jinja2

import rldeck
from rldeck.features.compare.documents.figures import render
from rldeck.features.compare.documents.tables import Table, differences_table, result_tables
from rldeck.schemas.answers.compare import Comparison, SequentialView
from rldeck.schemas.answers.curves import Curve
from rldeck.schemas.requests.compare import ACROSS_ENVIRONMENTS, FigureKind
from rldeck.schemas.requests.curves import Drawing
from rldeck.store.tables import utc_now
from rldeck.text import listed

_TITLES: dict[FigureKind, str] = {
    "curves": "Learning curves",
    "scores": "Each seed's score",
    "aggregates": "Aggregates across environments",
    "profiles": "Performance profiles",
}
_TEMPLATE = jinja2.Environment(
    autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
).from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))


def html_report(
    comparison: Comparison, curves: Mapping[str, Curve], drawing: Drawing, tests: Sequence[SequentialView]
) -> str:
    kinds = [kind for kind in _TITLES if comparison.across or kind not in ACROSS_ENVIRONMENTS]
    figures = {
        _TITLES[kind]: base64.b64encode(render(comparison, curves, kind, "svg", drawing)).decode()
        for kind in kinds
        if curves or kind != "curves"
    }
    return _TEMPLATE.render(
        title=listed(
            [each.name for each in (comparison.across.agents if comparison.across else comparison.groups)]
        ),
        comparison=comparison,
        tests=tests,
        figures=figures,
        tables=[*result_tables(comparison), differences_table(comparison), _seeds(comparison)],
        version=rldeck.__version__,
        date=f"{utc_now():%Y-%m-%d}",
    )


def _seeds(comparison: Comparison) -> Table:
    """So that a reader can redo the statistics."""
    rows = [
        [group.name, ", ".join(f"{seed.seed}: {seed.score:.8g}" for seed in group.scores)]
        for group in comparison.groups
    ]
    return Table("Data", "", ["Experiment", "Seed: score"], rows, 2)
