"""An ablation as a table: with a column for each value for a paper, and with a row for each point as CSV."""

from collections import defaultdict

from rldeck.features.compare.documents import markup
from rldeck.features.compare.documents.tables import MISSING, Table, estimate
from rldeck.results import as_csv
from rldeck.schemas.answers.ablations import Ablation, Axis, Point
from rldeck.schemas.requests.compare import AblationTableFormat
from rldeck.text import counted, listed

SUFFIXES = {"markdown": "md", "latex": "tex", "csv": "csv"}


def write(ablation: Ablation, table_format: AblationTableFormat) -> str:
    axes = list(filter(None, [ablation.x, ablation.y]))
    if table_format == "csv":
        return _csv(ablation, axes)
    tables = [_table(ablation, axes)]
    if table_format == "latex":
        return markup.latex(tables, ablation.warnings)
    return markup.markdown("", tables, ablation.warnings)


def usual_seeds(ablation: Ablation) -> int | None:
    """The number that every experiment has, if they all have the same."""
    counts = {point.seeds for panel in ablation.panels for point in panel.points}
    return counts.pop() if len(counts) == 1 else None


def over_seeds(ablation: Ablation) -> str:
    if (seeds := usual_seeds(ablation)) == 1:
        return "One seed each, so there are no intervals."
    return f"Mean of {counted(seeds, 'seed') if seeds else 'the seeds'}, with its 95% confidence interval."


def _table(ablation: Ablation, axes: list[Axis]) -> Table:
    x, *second = axes
    rows = []
    usual = usual_seeds(ablation)
    for panel in ablation.panels:
        cells: defaultdict[tuple[int, int], dict[int, str]] = defaultdict(dict)
        for point in panel.points:
            cells[point.line, point.y or 0][point.x] = _cell(point, usual)
        for (line, y), texts in sorted(cells.items()):
            names = [panel.environment, ablation.lines[line], *(axis.labels[y] for axis in second)]
            rows.append([*names, *(texts.get(index, MISSING) for index in range(len(x.labels)))])
    names = ["Environment", "Algorithm", *(axis.setting for axis in second)]
    return Table(
        f"{ablation.measure} by {listed([axis.setting for axis in axes])}",
        f"Columns are values of {x.setting}. {over_seeds(ablation)} {ablation.scoring}",
        [*names, *x.labels],
        rows,
        len(names),
    )


def _cell(point: Point, usual_seeds: int | None) -> str:
    text = estimate(point.mean, point.ci)
    if point.n < point.seeds:
        return f"{text} ({point.n} of {counted(point.seeds, 'seed')})"
    return text if usual_seeds else f"{text} ({counted(point.n, 'seed')})"


def _csv(ablation: Ablation, axes: list[Axis]) -> str:
    def value(axis: Axis, index: int | None) -> object:
        given = axis.values[index or 0]
        return given if type(given) in (int, float) else axis.labels[index or 0]

    rows = (
        [
            *(panel.environment, ablation.lines[point.line], *map(value, axes, (point.x, point.y))),
            *(point.mean, *(point.ci or (None, None)), point.n, point.seeds, point.failed),
            *(point.name, point.experiment_id),
        ]
        for panel in ablation.panels
        for point in panel.points
    )
    names = ["environment", "algorithm", *(axis.setting for axis in axes)]
    numbers = ["mean", "ci95_low", "ci95_high", "n", "seeds", "failed"]
    return as_csv([*names, *numbers, "experiment", "experiment_id"], rows)
