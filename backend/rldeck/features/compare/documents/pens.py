"""An experiment's colour in a figure, which is the one that it has on the dashboard (`charts/palette.ts`)."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from rldeck.features.compare.wording import printable
from rldeck.schemas.answers.compare import Across, Comparison

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#c5659b", "#d99400", "#3fa6e0", "#3d4150")
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_LONGEST_LABEL = 48


class Pen(NamedTuple):
    label: str
    color: str
    dash: str


def label(text: str) -> str:
    """Cut in the middle, as the names of a grid differ at their ends."""
    text, half = printable(text), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def pens_for(names_by_id: Mapping[str, str]) -> dict[str, Pen]:
    """Each id has its own colour, unless an earlier one has taken it."""
    pens, taken = {}, set[int]()
    for index, (key, name) in enumerate(names_by_id.items()):
        if len(taken) == len(_COLORS):
            taken.clear()
        slot = reduce(lambda total, character: (total * 31 + ord(character)) % 1_000_003, key, 0) % len(
            _COLORS
        )
        while slot in taken:
            slot = (slot + 1) % len(_COLORS)
        taken.add(slot)
        pens[key] = Pen(label(name), _COLORS[slot], _DASHES[index // len(_COLORS) % len(_DASHES)])
    return pens


def pens_in_order(names: Sequence[str]) -> list[Pen]:
    """For lines that stand for no one experiment."""
    return [
        Pen(label(name), _COLORS[index % len(_COLORS)], _DASHES[index // len(_COLORS) % len(_DASHES)])
        for index, name in enumerate(names)
    ]


def pens_of_agents(across: Across) -> list[Pen]:
    return list(pens_for({agent.experiments[0]: agent.name for agent in across.agents}).values())


def pens_by_experiment(comparison: Comparison) -> dict[str, Pen]:
    """An agent has one pen in all environments: that of its first experiment."""
    agents = comparison.across.agents if comparison.across else []
    first = {key: agent.experiments[0] for agent in agents for key in agent.experiments}
    names = {agent.experiments[0]: agent.name for agent in agents}
    names |= {
        group.experiment_id: group.name for group in comparison.groups if group.experiment_id not in first
    }
    pens = pens_for(names)
    return {key: pens[first.get(key, key)] for key in (group.experiment_id for group in comparison.groups)}
