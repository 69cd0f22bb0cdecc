"""Gives each experiment its panel, its line and its place on the axes.

No two share a point, and whatever else changes along a line is named.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from rldeck.features.compare.groups import Side
from rldeck.features.compare.wording import as_label
from rldeck.schemas.answers.ablations import Axis, Scale

_NOT_SET = "not set"
_OF_THE_ENVIRONMENT = ("env_kwargs", "eval_env_kwargs")
_CROWDED = 0.06  # of the axis, between two values


@dataclass
class Entry:
    side: Side
    algo: str
    settings: Mapping[str, Any]
    environment_code: Mapping[str, str]
    agent_code: Mapping[str, str]
    """Versions, by a name for what they are of. One that is absent differs from none."""
    panel: list[str] = field(default_factory=list)
    line: list[str] = field(default_factory=list)

    def text_of(self, key: str) -> str:
        return as_label(self.settings[key]) if key in self.settings else _NOT_SET


def varied_settings(entries: Sequence[Entry]) -> list[str]:
    """Those with most values first. What differs only between algorithms or environments is the presets'."""
    counts: dict[str, int] = {}
    for group in _grouped(entries, lambda each: (each.algo, each.side.experiment.env_id)):
        for key in _keys(each.settings for each in group):
            counts[key] = max(counts.get(key, 0), len({each.text_of(key) for each in group}))
    return sorted((key for key, count in counts.items() if count > 1), key=lambda key: -counts[key])


def crossed_with(entries: Sequence[Entry], x: str, settings: Sequence[str]) -> str | None:
    """The first setting that was varied at several values of `x`, and so fills a heat map."""
    places = _grouped(entries, lambda each: (each.algo, each.side.experiment.env_id, each.text_of(x)))
    for key in settings:
        if (
            len({group[0].text_of(x) for group in places if len({each.text_of(key) for each in group}) > 1})
            > 1
        ):
            return key
    return None


class Arrangement:
    """Fills in each entry's panel and line."""

    def __init__(
        self, entries: Sequence[Entry], axes: Sequence[str], *, is_grid: bool, one_scale: bool
    ) -> None:
        """With `one_scale`, all were scored in one environment, whatever they trained in."""
        self.along: list[str] = []
        """What changes together with the axes, and so cannot be told from them."""
        self.parts_versions = False
        self._axes, self._is_grid = axes, is_grid
        others = [key for key in _keys(each.settings for each in entries) if key not in axes]
        of_panels = [] if one_scale else list(filter(_of_the_environment, others))
        of_lines = [key for key in others if key not in of_panels]
        for group in _grouped(entries, lambda each: each.side.experiment.env_id):
            versions = [{} if one_scale else each.environment_code for each in group]
            for entry, marks in zip(group, self._marks(group, versions, of_panels), strict=True):
                entry.panel = [mark.removeprefix("env_kwargs.") for mark in marks]
        for group in _grouped(entries, lambda each: (each.side.experiment.env_id, *each.panel, each.algo)):
            versions = [{**each.agent_code, **(each.environment_code if one_scale else {})} for each in group]
            taken: Counter[tuple[str, ...]] = Counter()
            for entry, marks in zip(group, self._marks(group, versions, of_lines), strict=True):
                taken[place := (*marks, *map(entry.text_of, axes))] += 1
                entry.line = marks if taken[place] == 1 else [*marks, f"repeat {taken[place]}"]

    def _marks(
        self, group: Sequence[Entry], versions: Sequence[Mapping[str, str]], keys: Sequence[str]
    ) -> list[list[str]]:
        """For each entry, what tells it from the others of the group, beside the axes."""
        marks: list[tuple[str, ...]] = [() for _ in group]

        def mark(key: str, texts: list[str], *, may_follow_axes: bool) -> bool:
            places = [(*map(each.text_of, self._axes), *own) for each, own in zip(group, marks, strict=True)]
            if len(set(texts)) > 1 and (not may_follow_axes or _splits(places, texts)):
                marks[:] = [(*own, text) for own, text in zip(marks, texts, strict=True)]
                return True
            if _splits(marks, texts) and key not in self.along:
                self.along.append(key)
            return False

        # An environment's arguments may choose its modules and files, which then rightly differ along a line.
        chosen_by_axes = any(map(_of_the_environment, self._axes))
        for key in _keys(versions):
            if len({own[key] for own in versions if key in own}) > 1:
                texts = [f"{key} {own[key]}" if key in own else "" for own in versions]
                self.parts_versions |= mark(f"the {key}", texts, may_follow_axes=chosen_by_axes)
        for key in keys:
            mark(key, [f"{key}={each.text_of(key)}" for each in group], may_follow_axes=not self._is_grid)
        return [[text for text in own if text] for own in marks]


def axis_of(entries: Sequence[Entry], key: str) -> Axis:
    return axis_of_values(key, {each.text_of(key): each.settings.get(key) for each in entries})


def axis_of_values(key: str, values: Mapping[str, Any]) -> Axis:
    """`values` are by label. Numbers are sorted, and get the scale that crowds them least."""
    spreads: dict[Scale, list[float]] = {}
    if len(values) > 1 and all(type(each) in (int, float) and abs(each) < 1e100 for each in values.values()):
        values = dict(sorted(values.items(), key=lambda item: item[1]))
        numbers = list(values.values())
        if 0 < 4 * numbers[0] <= numbers[-1]:
            spreads["log"] = _spread([math.log(each) for each in numbers])
        spreads["linear"] = _spread(numbers)
    scale: Scale = max(spreads, key=lambda name: _least_gap(spreads[name]), default="even")
    if scale == "even" or _least_gap(spreads[scale]) < _CROWDED:
        scale, spreads["even"] = "even", _spread(range(len(values)))
    return Axis(
        setting=key, values=list(values.values()), labels=list(values), places=spreads[scale], scale=scale
    )


def _of_the_environment(key: str) -> bool:
    return key.partition(".")[0] in _OF_THE_ENVIRONMENT


def _splits(places: Sequence[Hashable], texts: Sequence[str]) -> bool:
    return len(set(zip(places, texts, strict=True))) > len(set(places))


def _grouped(entries: Sequence[Entry], key: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return list(groups.values())


def _keys(mappings: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for each in mappings for key in each))


def _spread(numbers: Sequence[float]) -> list[float]:
    span = numbers[-1] - numbers[0]
    return [(each - numbers[0]) / span if span else 0.5 for each in numbers]


def _least_gap(places: Sequence[float]) -> float:
    return min(later - earlier for earlier, later in pairwise(places))
