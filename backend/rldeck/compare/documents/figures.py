"""Figures for a paper. Matplotlib is slow to load, so import this module only when a figure is wanted."""

import io
import math
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from rldeck.compare.documents.formats import FigureFormat, FigureKind
from rldeck.compare.documents.pens import Pen, label, pens_by_experiment, pens_of_agents
from rldeck.compare.views import Across, Comparison, Group
from rldeck.compare.wording import listed
from rldeck.curves.curve import Curve
from rldeck.store.views import Interval

_WIDTH = 6.75  # inches: the text width of a two-column paper
_DPI = 300
_TALLEST_PIXELS = 8000  # a figure of many environments is coarser, or it would take gigabytes
_LARGEST = 1e100  # past this, an axis's own arithmetic may overflow
_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "font.size": 8,
    "grid.color": "#e6e7eb",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "rldeck",
    "text.parse_math": False,
}
_REMARK: dict[str, Any] = {"color": "#777777", "size": 7, "va": "bottom"}
_TAG_TITLES = {"rollout/ep_rew_mean": "Training return", "eval/mean_reward": "Evaluation return"}
_UNDATED: dict[FigureFormat, dict[str, Any]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {},
}
# Matplotlib's style is global.
_DRAWING = threading.Lock()


def render(
    comparison: Comparison, curves: Mapping[str, Curve], kind: FigureKind, file_format: FigureFormat
) -> bytes:
    """`curves` are by experiment id. The last two kinds need `comparison.across`."""
    with _paper_style():
        figure = Figure(layout="constrained")
        if kind == "curves":
            _draw_curves(figure, comparison, curves)
        elif kind == "scores":
            _draw_scores(figure, comparison)
        elif comparison.across:
            (_draw_profiles if kind == "profiles" else _draw_aggregates)(figure, comparison.across)
        file = io.BytesIO()
        dpi = min(_DPI, _TALLEST_PIXELS / figure.get_figheight())
        figure.savefig(file, format=file_format, dpi=dpi, metadata=_UNDATED[file_format])
        return file.getvalue()


@contextmanager
def _paper_style() -> Iterator[None]:
    with _DRAWING, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _drawable(values: Any) -> Any:
    numbers = np.asarray(values, np.float64)
    return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan)


def _by_environment(groups: Sequence[Group]) -> dict[str, list[Group]]:
    """Each gets a panel. Experiments of an unknown environment join the only known one."""
    known = list(dict.fromkeys(group.environment for group in groups if group.environment))
    members: dict[str, list[Group]] = {}
    for group in groups:
        members.setdefault(group.environment or (known[0] if len(known) == 1 else ""), []).append(group)
    return members


def _add_legend(figure: Figure, pens: Sequence[Pen], height: float) -> None:
    columns = max(1, min(len(pens), 100 // (max(len(pen.label) for pen in pens) + 8)))
    handles = [Line2D([], [], color=pen.color, linestyle=pen.dash) for pen in pens]  # type: ignore[arg-type]
    figure.legend(handles, [pen.label for pen in pens], loc="outside upper center", ncols=columns)
    figure.set_size_inches(_WIDTH, height + 0.18 * math.ceil(len(pens) / columns))


def _draw_curves(figure: Figure, comparison: Comparison, curves: Mapping[str, Curve]) -> None:
    pens, panels = pens_by_experiment(comparison), _by_environment(comparison.groups)
    columns = min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    for place, (title, groups) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=label(title))
        for group in groups:
            if curve := curves.get(group.experiment_id):
                pen, lone = pens[group.experiment_id], "o" if len(curve.step) == 1 else ""
                axes.plot(curve.step, _drawable(curve.center), color=pen.color, ls=pen.dash, marker=lone)
                band = (_drawable(curve.low), _drawable(curve.high))
                axes.fill_between(curve.step, *band, color=pen.color, alpha=0.16, linewidth=0)
        low, high = axes.get_ylim()
        for threshold in {each.threshold for group in groups if (each := group.steps_to_threshold)}:
            if abs(threshold - (low + high) / 2) <= high - low:  # or it would flatten the curves
                axes.axhline(threshold, color="#777777", linewidth=0.7, linestyle=(0, (4, 3)))
                axes.annotate("solved", (0.01, threshold), xycoords=("axes fraction", "data"), **_REMARK)
        axes.margins(x=0)
        axes.xaxis.set(
            major_formatter=EngFormatter(sep=""),
            major_locator=MaxNLocator(8 // columns + 2, steps=[1, 2, 5, 10]),
        )
    tags = list(dict.fromkeys(curve.tag for curve in curves.values()))
    measure = label(listed([_TAG_TITLES.get(tag, tag) for tag in tags]))
    figure.supylabel(f"{measure}\n(mean and 95% confidence interval)", size=8, ma="center")
    figure.supxlabel("Environment steps", size=8)
    height = 3.2 if len(panels) == 1 else 0.5 + 1.8 * rows
    _add_legend(figure, list(dict.fromkeys(pens.values())), height)


def _draw_scores(figure: Figure, comparison: Comparison) -> None:
    pens, panels = pens_by_experiment(comparison), _by_environment(comparison.groups)
    grid = figure.add_gridspec(len(panels), height_ratios=[len(groups) for groups in panels.values()])
    for place, (title, groups) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[place], title=label(title))
        own = [pens[group.experiment_id] for group in groups]
        _draw_intervals(axes, own, [(group.mean, group.ci) for group in groups])
        for row, (group, pen) in enumerate(zip(groups, own, strict=True)):
            # Spread out a little, so that tied seeds can be counted.
            heights = row + np.linspace(0.2, 0.42, group.n)
            scores = _drawable([seed.score for seed in group.scores])
            axes.scatter(scores, heights, s=7, color=pen.color, alpha=0.6, linewidths=0)
    figure.supxlabel("Score (mean with its 95% confidence interval; a dot for each seed)", size=8)
    figure.set_size_inches(_WIDTH, 0.4 + 0.55 * len(panels) + 0.36 * len(comparison.groups))


def _draw_aggregates(figure: Figure, across: Across) -> None:
    measures = {"Median": "median", "IQM": "iqm", "Mean": "mean", "Optimality gap": "optimality_gap"}
    pens = pens_of_agents(across)
    for axes, (title, field) in zip(figure.subplots(1, 4, sharey=True), measures.items(), strict=True):
        estimates = [getattr(agent, field) for agent in across.agents]
        _draw_intervals(axes, pens, [(each.value, each.ci) for each in estimates])
        axes.set_title(title)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    figure.supxlabel("Normalised score (with its 95% stratified bootstrap interval)", size=8)
    figure.set_size_inches(_WIDTH, 0.9 + 0.3 * len(pens))


def _draw_intervals(
    axes: Axes, pens: Sequence[Pen], estimates: Sequence[tuple[float | None, Interval | None]]
) -> None:
    for row, (pen, (value, ci)) in enumerate(zip(pens, estimates, strict=True)):
        if ci:
            axes.plot(_drawable(ci), [row, row], color=pen.color, lw=6, alpha=0.4, solid_capstyle="butt")
        if value is not None:
            axes.plot(_drawable(value), row, color=pen.color, marker="|", markersize=10, markeredgewidth=2)
    axes.set_yticks(range(len(pens)), [pen.label for pen in pens])
    axes.set_ylim(len(pens) - 0.4, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)


def _draw_profiles(figure: Figure, across: Across) -> None:
    axes, pens = figure.add_subplot(), pens_of_agents(across)
    thresholds = _drawable(across.thresholds)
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
    _add_legend(figure, pens, 3.0)
