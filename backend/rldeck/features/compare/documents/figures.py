"""A comparison's figures. Matplotlib is slow to load, so import this module only when a figure is wanted."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from rldeck.features.compare.documents import paper
from rldeck.features.compare.documents.paper import LARGEST, WIDTH, add_legend, drawable
from rldeck.features.compare.documents.pens import Pen, label, pens_by_experiment, pens_of_agents
from rldeck.features.compare.sentences import curve_name, on_curves, score_title
from rldeck.features.compare.wording import number, printable
from rldeck.features.curves.statistics import band_label
from rldeck.schemas.answers.compare import Across, Comparison, Group
from rldeck.schemas.answers.curves import Curve
from rldeck.schemas.base import Interval
from rldeck.schemas.requests.compare import FigureFormat, FigureKind
from rldeck.schemas.requests.curves import Drawing
from rldeck.text import listed

_REMARK: dict[str, Any] = {"color": "#777777", "size": 7, "va": "bottom"}
_TAG_TITLES = {"rollout/ep_rew_mean": "Training return", "eval/mean_reward": "Evaluation return"}
_X_TITLES = {"step": "Environment steps", "time": "Seconds of training", "index": "Point index"}
_STATISTICS = {"mean": "Mean", "median": "Median", "iqm": "Interquartile mean"}
_CAPTION_CHARACTERS = 105
_BAND_ROOM = 0.3  # the share of the lines' span by which a band may widen the axis, on each side


def render(
    comparison: Comparison,
    curves: Mapping[str, Curve],
    kind: FigureKind,
    file_format: FigureFormat,
    drawing: Drawing,
) -> bytes:
    """`curves` are by experiment id, made for `drawing`. The last two kinds need `comparison.across`."""

    def draw(figure: Figure) -> None:
        if kind == "curves":
            _draw_curves(figure, comparison, curves, drawing)
        elif kind == "scores":
            _draw_scores(figure, comparison)
        elif comparison.across:
            (_draw_profiles if kind == "profiles" else _draw_aggregates)(figure, comparison.across)

    return paper.render(draw, file_format)


def _by_environment(comparison: Comparison) -> dict[str, list[Group]]:
    """Each gets a panel. Experiments of an unknown environment join the only known one."""
    groups = comparison.groups
    if comparison.metric and not comparison.across:
        return {comparison.metric: groups}  # which is on one scale in all of them
    known = list(dict.fromkeys(group.environment for group in groups if group.environment))
    members: dict[str, list[Group]] = {}
    for group in groups:
        members.setdefault(group.environment or (known[0] if len(known) == 1 else ""), []).append(group)
    return members


def _draw_curves(
    figure: Figure, comparison: Comparison, curves: Mapping[str, Curve], drawing: Drawing
) -> None:
    pens, panels = pens_by_experiment(comparison), _by_environment(comparison)
    columns = min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    for place, (title, groups) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=label(title))
        drawn = [(curves[key], pens[key]) for group in groups if (key := group.experiment_id) in curves]
        own = _set_scale(axes, [curve for curve, _ in drawn], drawing)
        for curve, pen in drawn:
            _draw_lines(axes, curve, pen, own)
        _draw_bands(axes, drawn, own)
        _draw_thresholds(axes, {each.threshold for group in groups if (each := group.steps_to_threshold)})
        axes.margins(x=0)
        axes.set_xlim(
            *(
                None if end is None else np.clip(end, -LARGEST, LARGEST)
                for end in (drawing.x_min, drawing.x_max)
            )
        )
        axes.xaxis.set_major_locator(MaxNLocator(8 // columns + 2, steps=[1, 2, 5, 10]))
        if drawing.x != "time":  # where "500m" would be read as minutes
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    tags = list(dict.fromkeys(curve.tag for curve in curves.values()))
    figure.supylabel(label(_title_of(tags)), size=8)
    figure.supxlabel(f"{_X_TITLES[drawing.x]}\n{_caption(curves, drawing)}".strip(), size=8, linespacing=1.7)
    height = 3.6 if len(panels) == 1 else 0.9 + 1.8 * rows
    add_legend(figure, list(dict.fromkeys(pens.values())), height)


def _title_of(tags: Sequence[str]) -> str:
    if tags[1:] and len(kinds := set(map(curve_name, tags))) == 1:
        return kinds.pop().capitalize()
    return listed([_TAG_TITLES.get(tag, tag) for tag in tags])


def _set_scale(axes: Axes, curves: Sequence[Curve], drawing: Drawing) -> Drawing:
    """A log scale gives way where it would leave the panel blank, and says what it hides."""
    if not drawing.log:
        return drawing
    centers = [value for curve in curves for value in curve.center]
    seeds = [value for curve in curves for run in curve.runs or () for value in run.value if drawing.seeds]
    is_log = any(value > 0 for value in centers)
    axes.set_yscale("log" if is_log else "linear")
    if any(value <= 0 for value in (*centers, *seeds)):
        remark = "values ≤ 0 are not shown" if is_log else "linear, as no value is above 0"
        axes.annotate(remark, (0.99, 0.01), xycoords="axes fraction", ha="right", **_REMARK)
    return replace(drawing, log=is_log)


def _caption(curves: Mapping[str, Curve], drawing: Drawing) -> str:
    """What the lines and the bands are."""
    notes = []
    if any(map(_has_band, curves.values())):
        notes += [
            f"{_STATISTICS[drawing.stat]} across seeds.",
            f"Band: {band_label(drawing.stat, drawing.band)}.",
        ]
        notes += ["A thin line for each seed."] * drawing.seeds
    if mixed := on_curves(curve.tag for curve in curves.values()):
        notes.append(printable(mixed))
    if drawing.smoothing:
        notes.append(f"Smoothed at {drawing.smoothing:g}; thin lines are not smoothed.")
    if any(map(_non_finite_at, curves.values())):
        notes.append("A cross marks NaN or an infinite value.")
    return textwrap.fill(" ".join(notes), _CAPTION_CHARACTERS)


def _has_band(curve: Curve) -> bool:
    return max(curve.n, default=0) > 1


def _non_finite_at(curve: Curve) -> list[float]:
    return [
        x
        for run in curve.runs or ()
        for x, value in zip(run.x, run.value, strict=True)
        if not math.isfinite(value)
    ]


def _heights(values: Sequence[float], drawing: Drawing) -> Any:
    numbers = drawable(values)
    return np.where(numbers > 0, numbers, np.nan) if drawing.log else numbers


def _draw_lines(axes: Axes, curve: Curve, pen: Pen, drawing: Drawing) -> None:
    faint = [(run.x, run.value) for run in curve.runs or () if drawing.seeds and len(curve.runs or ()) > 1]
    faint += [(curve.step, curve.unsmoothed)] if curve.unsmoothed else []
    for x, values in faint:
        axes.plot(x, _heights(values, drawing), color=pen.color, alpha=0.34, linewidth=0.5, zorder=1.5)
    center = _heights(curve.center, drawing)
    # A line cannot show a point that has no neighbour.
    known = np.pad(np.isfinite(center), 1)
    lone = known[1:-1] & ~known[:-2] & ~known[2:]
    axes.plot(curve.step, center, color=pen.color, ls=pen.dash, marker="o", ms=3, markevery=lone.tolist())
    if crosses := _non_finite_at(curve):
        axes.plot(
            crosses, [0.97] * len(crosses), "x", color="#c0392b", ms=4, transform=axes.get_xaxis_transform()
        )


def _draw_bands(axes: Axes, drawn: Sequence[tuple[Curve, Pen]], drawing: Drawing) -> None:
    """After the lines, which an interval from two or three seeds must not flatten."""
    least, most = axes.dataLim.intervaly
    for curve, pen in drawn:
        if _has_band(curve):
            band = _heights(curve.low, drawing), _heights(curve.high, drawing)
            axes.fill_between(curve.step, *band, color=pen.color, alpha=0.16, linewidth=0)
    if least < most and not drawing.log:
        (low, high), room = axes.get_ylim(), (most - least) * _BAND_ROOM
        axes.set_ylim(max(low, least - room), min(high, most + room))


def _draw_thresholds(axes: Axes, thresholds: set[float]) -> None:
    low, high = axes.get_ylim()
    for threshold in thresholds:
        bottom, top, place = axes.yaxis.get_transform().transform(np.array([low, high, threshold]))
        if not abs(place - (bottom + top) / 2) <= top - bottom:  # it would flatten the curves
            arrow, height = ("↑", 0.94) if threshold > high else ("↓", 0.01)
            remark = f"solved at {number(threshold)} {arrow}"
            axes.annotate(remark, (0.01, height), xycoords="axes fraction", **_REMARK)
        else:
            axes.axhline(threshold, color="#777777", linewidth=0.7, linestyle=(0, (4, 3)))
            axes.annotate("solved", (0.01, threshold), xycoords=("axes fraction", "data"), **_REMARK)
            axes.set_ylim(min(low, threshold), max(high, threshold + (high - low) / 20))


def _draw_scores(figure: Figure, comparison: Comparison) -> None:
    pens, panels = pens_by_experiment(comparison), _by_environment(comparison)
    grid = figure.add_gridspec(len(panels), height_ratios=[len(groups) for groups in panels.values()])
    for place, (title, groups) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[place], title=label(title))
        own = [pens[group.experiment_id] for group in groups]
        _draw_intervals(axes, own, [(group.mean, group.ci) for group in groups])
        for row, (group, pen) in enumerate(zip(groups, own, strict=True)):
            # Spread out a little, so that tied seeds can be counted.
            heights = row + np.linspace(0.2, 0.42, group.n)
            scores = drawable([seed.score for seed in group.scores])
            axes.scatter(scores, heights, s=7, color=pen.color, alpha=0.6, linewidths=0)
    caption = (
        f"Mean with its 95% confidence interval, and a dot for each seed. {printable(comparison.scoring)}"
    )
    title = label(score_title(comparison.groups, comparison.metric))
    figure.supxlabel(f"{title}\n{textwrap.fill(caption, _CAPTION_CHARACTERS)}", size=8, linespacing=1.7)
    figure.set_size_inches(WIDTH, 0.8 + 0.55 * len(panels) + 0.36 * len(comparison.groups))


def _draw_aggregates(figure: Figure, across: Across) -> None:
    measures = {"Median": "median", "IQM": "iqm", "Mean": "mean", "Optimality gap": "optimality_gap"}
    pens = pens_of_agents(across)
    for axes, (title, field) in zip(figure.subplots(1, 4, sharey=True), measures.items(), strict=True):
        estimates = [getattr(agent, field) for agent in across.agents]
        _draw_intervals(axes, pens, [(each.value, each.ci) for each in estimates])
        axes.set_title(title)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    figure.supxlabel("Normalised score (with its 95% stratified bootstrap interval)", size=8)
    figure.set_size_inches(WIDTH, 0.9 + 0.3 * len(pens))


def _draw_intervals(
    axes: Axes, pens: Sequence[Pen], estimates: Sequence[tuple[float | None, Interval | None]]
) -> None:
    for row, (pen, (value, ci)) in enumerate(zip(pens, estimates, strict=True)):
        if ci:
            axes.plot(drawable(ci), [row, row], color=pen.color, lw=6, alpha=0.4, solid_capstyle="butt")
        if value is not None:
            axes.plot(drawable(value), row, color=pen.color, marker="|", markersize=10, markeredgewidth=2)
    axes.set_yticks(range(len(pens)), [pen.label for pen in pens])
    axes.set_ylim(len(pens) - 0.4, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)


def _draw_profiles(figure: Figure, across: Across) -> None:
    axes, pens = figure.add_subplot(), pens_of_agents(across)
    thresholds = drawable(across.thresholds)
    for agent, pen in zip(across.agents, pens, strict=True):
        profile = agent.profile
        axes.step(thresholds, profile.share, where="post", color=pen.color, linestyle=pen.dash)
        if profile.low and profile.high:
            axes.fill_between(
                thresholds, profile.low, profile.high, step="post", color=pen.color, alpha=0.16, lw=0
            )
    axes.margins(x=0)
    axes.set_ylim(-0.02, 1.02)
    axes.set_xlabel("Normalised score τ (bands are pointwise 95% stratified bootstrap intervals)")
    axes.set_ylabel("Share of runs scoring above τ")
    add_legend(figure, pens, 3.0)
