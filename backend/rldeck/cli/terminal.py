"""What commands print. Results go to standard output, and all else to standard error.

Every line passes through `printable`, since names and errors are users' text.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

from rldeck.text import rounded

if TYPE_CHECKING:
    from pydantic import BaseModel

    from rldeck.schemas.answers.experiments import ExperimentScore

_WIDEST_CELL = 40


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    STOPPED = 3
    """Paused or cancelled before its end."""
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def show(line: str = "") -> None:
    print(printable(line), flush=True)


def say(line: str = "") -> None:
    print(printable(line), file=sys.stderr, flush=True)


def warn(warnings: Collection[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")


def show_json(answer: BaseModel | Sequence[BaseModel], **added: object) -> None:
    """One line of ASCII, which no terminal obeys."""
    import json

    if isinstance(answer, Sequence):
        document: object = [json.loads(each.model_dump_json()) for each in answer]
    else:
        document = json.loads(answer.model_dump_json()) | added
    print(json.dumps(document), flush=True)


def show_table(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    *,
    right: Collection[str] = (),
    whole: Collection[str] = (),
) -> None:
    """Columns in `right` are aligned to the right. On a terminal, long cells are cut unless in `whole`."""
    from rich.cells import cell_len, set_cell_size

    def fit(title: str, cell: str) -> str:
        too_wide = title not in whole and sys.stdout.isatty() and cell_len(cell) > _WIDEST_CELL
        return set_cell_size(cell, _WIDEST_CELL - 1) + "…" if too_wide else cell

    lines = [list(map(fit, header, map(printable, row))) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for title, cell, width in zip(header, line, widths, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if title in right else cell + padding)
        show("  ".join(cells).rstrip())


def number(value: float | None) -> str:
    """About four significant digits."""
    if value is None:
        return "-"
    if not math.isfinite(value) or not 1e-3 <= abs(value) < 1e9:
        return rounded(value, ".3g")
    return rounded(value, f",.{min(max(3 - math.floor(math.log10(abs(value))), 0), 4)}f")


def interval(low: float | None, high: float | None) -> str:
    return "-" if low is None or high is None else f"{number(low)} to {number(high)}"


def mean_score(score: ExperimentScore) -> str:
    if score.n == 1:
        return f"{number(score.mean)} (one seed)"
    return f"{number(score.mean)} (95% interval {interval(score.low, score.high)}, {score.n} seeds)"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"
