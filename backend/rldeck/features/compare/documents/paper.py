"""What all figures for a paper share: their width, style and legend, and how they are saved."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rldeck.features.compare.documents.pens import Pen
from rldeck.schemas.requests.compare import FigureFormat

WIDTH = 6.75  # inches: the text width of a two-column paper
_DPI = 300
_TALLEST_PIXELS = 8000  # a figure of many environments is coarser, or it would take gigabytes
LARGEST = 1e100  # past this, an axis's own arithmetic may overflow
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
_UNDATED: dict[FigureFormat, dict[str, Any]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {},
}
# Matplotlib's style is global.
_DRAWING = threading.Lock()


def render(draw: Callable[[Figure], None], file_format: FigureFormat) -> bytes:
    with _DRAWING, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        draw(figure := Figure(layout="constrained"))
        file = io.BytesIO()
        dpi = min(_DPI, _TALLEST_PIXELS / figure.get_figheight())
        figure.savefig(file, format=file_format, dpi=dpi, metadata=_UNDATED[file_format])
        return file.getvalue()


def drawable(values: Any) -> Any:
    numbers = np.asarray(values, np.float64)
    return np.where(np.abs(numbers) < LARGEST, numbers, np.nan)


def add_legend(figure: Figure, pens: Sequence[Pen], height: float, markers: str = " ") -> None:
    columns = max(1, min(len(pens), 100 // (max(len(pen.label) for pen in pens) + 8)))
    handles = [
        Line2D([], [], color=pen.color, linestyle=pen.dash, marker=marker, markersize=4)  # type: ignore[arg-type]
        for pen, marker in zip(pens, cycle(markers))
    ]
    figure.legend(handles, [pen.label for pen in pens], loc="outside upper center", ncols=columns)
    figure.set_size_inches(WIDTH, height + 0.18 * math.ceil(len(pens) / columns))
