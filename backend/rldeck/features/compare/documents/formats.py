"""What can be asked for."""

from typing import Literal

TableFormat = Literal["markdown", "latex"]
FigureKind = Literal["curves", "scores", "aggregates", "profiles"]
FigureFormat = Literal["pdf", "svg", "png"]

ACROSS_ENVIRONMENTS: tuple[FigureKind, ...] = ("aggregates", "profiles")
