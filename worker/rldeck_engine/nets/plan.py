"""The names and shapes of a family's weights, from which both learners build its networks.

Names are those of SB3's `policy.state_dict()`, and matrices are (outputs, inputs).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

Shapes: TypeAlias = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Perceptron:
    """Activated layers of `widths[1:]` on `widths[0]` inputs, and linear heads on the last of them."""

    name: str
    widths: Sequence[int]
    heads: Mapping[str, int]

    @classmethod
    def plain(cls, name: str, widths: Sequence[int], outputs: int, **more_heads: int) -> Self:
        """One whose head is numbered on from its hidden layers."""
        return cls(name, widths, {f"{name}.{2 * (len(widths) - 1)}": outputs, **more_heads})

    @property
    def layers(self) -> list[tuple[int, Mapping[str, int]]]:
        """Each depth's inputs, and outputs by name. As in a torch Sequential, activations count as odd."""
        hidden = [{f"{self.name}.{2 * depth}": width} for depth, width in enumerate(self.widths[1:])]
        return list(zip(self.widths, [*hidden, self.heads], strict=True))


@dataclass(frozen=True)
class Group:
    """Weights that one optimiser trains. With `has_target`, a copy of them is named `<group>_target`."""

    perceptrons: Sequence[Perceptron] = ()
    arrays: Shapes = field(default_factory=dict)
    has_target: bool = False

    @property
    def shapes(self) -> Shapes:
        shapes = dict(self.arrays)
        for perceptron in self.perceptrons:
            for inputs, parts in perceptron.layers:
                for name, outputs in parts.items():
                    shapes |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
        return shapes


Plan: TypeAlias = dict[str, Group]
"""Every weight after the features extractors. A group's name is the start of its weights' names."""


def full_name(group: str, name: str) -> str:
    return f"{group}.{name}" if group and name else group or name


def target_of(group: str) -> str:
    return f"{group}_target"


def is_target(name: str) -> bool:
    return name.partition(".")[0].endswith("_target")


def shapes_of(plan: Plan) -> Shapes:
    return {
        full_name(owner, name): shape
        for key, group in plan.items()
        for owner in ((key, target_of(key)) if group.has_target else (key,))
        for name, shape in group.shapes.items()
    }
