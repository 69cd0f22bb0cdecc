"""An ablation's figure for a paper. Import this only when one is wanted, as Matplotlib is slow to load."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from rldeck.features.compare.ablations.tables import over_seeds
from rldeck.features.compare.documents import paper
from rldeck.features.compare.documents.pens import Pen, label, pens_in_order
from rldeck.features.compare.wording import aligned, printable
from rldeck.schemas.answers.ablations import Ablation, Axis, Point
from rldeck.schemas.requests.compare import FigureFormat

_MARKERS = "os^Dv"
_SCALES = {"log": " (log scale)"}
_SPREAD = 0.07  # of the axis: lines stand side by side within it, so that their intervals do not hide another
_CHARACTERS_ACROSS = 100
_LINE_INCHES = 0.19


def render(ablation: Ablation, file_format: FigureFormat) -> bytes:
    def draw(figure: Figure) -> None:
        if ablation.x and ablation.y:
            _draw_heat_maps(figure, ablation, ablation.x, ablation.y)
        elif ablation.x:
            _draw_lines(figure, ablation, ablation.x)

    return paper.render(draw, file_format)


def _by_line(points: Sequence[Point]) -> dict[int, list[Point]]:
    lines = defaultdict(list)
    for point in points:
        lines[point.line].append(point)
    return dict(sorted(lines.items()))


def _is_partial(point: Point) -> bool:
    return 0 < point.n < point.seeds


def _add_caption(figure: Figure, ablation: Ablation, title: str, first: str, partial: str) -> float:
    """Returns the inches by which a long one must make the figure taller, lest it squeeze the plot."""
    points = (point for panel in ablation.panels for point in panel.points)
    notes = [
        first,
        over_seeds(ablation),
        *[f"{partial} some seeds have no score."] * any(map(_is_partial, points)),
        printable(ablation.scoring),
    ]
    caption = textwrap.fill(" ".join(filter(None, notes)), _CHARACTERS_ACROSS)
    figure.supxlabel(f"{title}\n{caption}", size=8, linespacing=1.7)
    return _LINE_INCHES * max(caption.count("\n") - 1, 0)


def _label_values(axes: Axes, axis: Axis, places: Sequence[float], columns: int) -> None:
    texts = [label(each) for each in axis.labels]
    gap = min(np.diff(places), default=1) / max(places[-1], 1)
    fits = (max(map(len, texts)) + 1) <= gap * _CHARACTERS_ACROSS * 0.8 / columns
    slant: dict[str, Any] = {} if fits else {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(places, texts, **slant)


def _draw_lines(figure: Figure, ablation: Ablation, x: Axis) -> None:
    pens, columns = pens_in_order(ablation.lines), min(len(ablation.panels), 3)
    rows = math.ceil(len(ablation.panels) / columns)
    spread = min(_SPREAD, min(np.diff(x.places), default=1) / 2)
    for place, panel in enumerate(ablation.panels, 1):
        axes = figure.add_subplot(
            rows, columns, place, title=textwrap.fill(label(panel.environment), 28 * 3 // columns)
        )
        lines = _by_line(panel.points)
        for order, (line, points) in enumerate(lines.items()):
            shift = spread * ((order + 0.5) / len(lines) - 0.5)
            _draw_line(
                axes, [each + shift for each in x.places], points, pens[line], _MARKERS[line % len(_MARKERS)]
            )
        _label_values(axes, x, x.places, columns)
        axes.set_xlim(-0.1, 1.1)
        axes.grid(axis="x", visible=False)
    # The figure's own label stands at the middle of the plot and the caption together.
    (axes.set_ylabel if len(ablation.panels) == 1 else figure.supylabel)(label(ablation.measure), size=8)
    more = _add_caption(figure, ablation, label(x.setting) + _SCALES.get(x.scale, ""), "", "Hollow:")
    paper.add_legend(figure, pens, more + (3.4 if len(ablation.panels) == 1 else 0.9 + 1.8 * rows), _MARKERS)


def _draw_line(axes: Axes, places: Sequence[float], points: Sequence[Point], pen: Pen, marker: str) -> None:
    means = np.full(len(places), np.nan)  # so that a line breaks at a value that it lacks
    for point in points:
        if point.mean is not None:
            means[point.x] = paper.drawable(point.mean)
            fill = "white" if _is_partial(point) else pen.color
            axes.plot(places[point.x], means[point.x], marker, color=pen.color, mfc=fill, ms=4, zorder=3)
        if point.ci:
            ends = paper.drawable(point.ci)
            axes.plot([places[point.x]] * 2, ends, color=pen.color, lw=0.9, alpha=0.7, marker="_", ms=4)
    axes.plot(places, means, color=pen.color, ls=pen.dash)


def _draw_heat_maps(figure: Figure, ablation: Ablation, x: Axis, y: Axis) -> None:
    """A map for each line. Those of one environment share their colours."""
    maps = [_by_line(panel.points) for panel in ablation.panels]
    columns = min(max(map(len, maps)), max(14 // len(x.labels), 1), 3)
    heights = [math.ceil(len(lines) / columns) for lines in maps]
    bands = figure.subfigures(len(maps), squeeze=False, height_ratios=heights)[:, 0]
    for band, panel, lines, rows in zip(bands, ablation.panels, maps, heights, strict=True):
        means = paper.drawable([math.nan if each.mean is None else each.mean for each in panel.points])
        known = means[np.isfinite(means)]
        scale = Normalize(known.min(), known.max()) if len(known) else Normalize(0, 1)
        for place, (line, points) in enumerate(lines.items()):
            title = f"{label(panel.environment)}: {label(ablation.lines[line])}"
            axes = band.add_subplot(rows, columns, place + 1, title=textwrap.fill(title, 90 // columns))
            _draw_heat_map(axes, points, x, y, scale)
            _label_values(axes, x, range(len(x.labels)), columns)
            if place % columns == 0:
                axes.set_ylabel(label(y.setting))
        if len(known):
            band.colorbar(axes.collections[0], ax=band.axes, aspect=14 * rows).outline.set_visible(False)
    more = _add_caption(figure, ablation, label(x.setting), f"{label(ablation.measure)}.", "Starred:")
    figure.set_size_inches(paper.WIDTH, more + 0.7 + sum(heights) * (0.75 + 0.36 * len(y.labels)))


def _draw_heat_map(axes: Axes, points: Sequence[Point], x: Axis, y: Axis, scale: Normalize) -> None:
    means = np.full((len(y.labels), len(x.labels)), np.nan)
    for point in points:
        if point.mean is not None:
            means[point.y, point.x] = paper.drawable(point.mean)
    edges = (np.arange(len(axis.labels) + 1) - 0.5 for axis in (x, y))
    axes.pcolormesh(*edges, means, norm=scale, cmap="viridis", edgecolors="white", linewidth=1)
    span = float(scale.vmax or 0) - float(scale.vmin or 0)  # so that all maps of a panel are rounded alike
    for point in points:
        text, ink = "–", "black"
        if point.mean is not None:
            half = point.ci and (point.ci[1] - point.ci[0]) / 2
            mean, *rest = aligned([point.mean, *filter(None, [half])], span or half)
            text = (
                mean.replace("-", "−")
                + "*" * _is_partial(point)
                + (f"\n± {rest[0] if rest else 0}" if point.ci else "")
            )
            ink = "white" if scale(means[point.y, point.x]) < 0.55 else "black"
        axes.text(point.x, point.y or 0, text, color=ink, size=7, ha="center", va="center")
    axes.set_yticks(range(len(y.labels)), [label(each) for each in y.labels])
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
