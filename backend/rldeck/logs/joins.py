"""Making one run of several files. The files' own points stay whole, so that it can be taken apart again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rldeck.logs.found import FoundFile, FoundRun, Part, metric_tag
from rldeck.logs.series import Series

_BEGINNING = 0.1
"""Trainings log at other steps, so "the beginning" is this share of the earlier steps."""


class Training:
    """Event files in the order they were started. Each takes the place of what it overlaps, tag by tag."""

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self.parts: list[Part] = []
        self.replaced: list[int] = []
        """How many earlier points each part took the place of."""
        self.series: dict[str, Series] = {}
        for part in parts:
            self.add(part)

    def add(self, part: Part) -> None:
        left = self._left_by(part)
        self.parts.append(part)
        self.replaced.append(_size(self.series) - _size(left))
        self.series = left | {
            tag: left[tag].followed_by(series) if tag in left else series
            for tag, series in part.series.items()
        }

    def objection(self, part: Part) -> str | None:
        """Why this later file is of another training, if it is."""
        if not self.series:
            return None
        restart = part.restart_step
        wipes_all = restart is not None and all(restart <= each.first_step for each in self.series.values())
        if wipes_all or self._starts_again(part):
            return "it starts again from the beginning"
        if 2 * _size(self._left_by(part)) < _size(self.series):
            return "it would replace more than half of the earlier points"
        return None

    def _left_by(self, part: Part) -> dict[str, Series]:
        left = {
            tag: series if (step := cut_step(part, tag)) is None else series.before(step)
            for tag, series in self.series.items()
        }
        return {tag: series for tag, series in left.items() if series}

    def _starts_again(self, part: Part) -> bool:
        shared = {
            tag: (series.first_step, series.highest_step)
            for tag, series in self.series.items()
            if tag in part.series
        }
        # A tag that stays at one step, such as Lightning's hp_metric, is written anew by a resume too.
        moving = {tag: (first, last) for tag, (first, last) in shared.items() if last > first} or shared
        again = [
            part.series[tag].first_step - first <= _BEGINNING * (last - first)
            for tag, (first, last) in moving.items()
        ]
        return 2 * sum(again) > len(again)


def cut_step(part: Part, tag: str) -> int | None:
    """The step from which this file takes the place of the earlier files' points."""
    first_step = part.series[tag].first_step if tag in part.series else None
    return min((step for step in (first_step, part.restart_step) if step is not None), default=None)


def with_parts(run: FoundRun, event_parts: list[Part], other_parts: list[Part]) -> FoundRun:
    """A run like this one, with its model, but of these files."""
    series = Training(event_parts).series
    for part in other_parts:
        series = series | {tag: points for tag, points in part.series.items() if tag not in series}
    files = [file for part in (*event_parts, *other_parts) for file in part.files]
    files += [file for file in run.files if file.kind == "model"]
    return replace(run, files=files, series=series, event_parts=event_parts, other_parts=other_parts)


def by_writer(writers: list[Part], calls: list[Part]) -> dict[Part, list[Part]]:
    """A call of `add_hparams` is of the last event file that was open by then."""
    made: defaultdict[Part, list[Part]] = defaultdict(list)
    for call in sorted(calls, key=lambda call: (call.first_wall_time, call.path)):
        open_by_then = [part for part in writers if part.first_wall_time <= call.first_wall_time]
        made[(open_by_then or writers[:1])[-1]].append(call)
    return made


def calls_of(writers: list[Part], made: dict[Part, list[Part]]) -> list[Part]:
    return [call for writer in writers for call in made.get(writer, ())]


def with_calls(run: FoundRun, made: dict[Part, list[Part]]) -> FoundRun:
    """A metric never takes the place of a curve: it is often a placeholder under the curve's tag."""
    if not (calls := calls_of(run.event_parts, made)):
        return run
    metrics: dict[str, Series] = {}
    for call in calls:
        for written, point in call.series.items():
            tag = metric_tag(written) if written in run.series else written
            metrics[tag] = metrics[tag].followed_by(point) if tag in metrics else point
    part = Part([_file_of(call) for call in calls], metrics, calls=calls)
    run = replace(run, hyperparams=run.hyperparams | hyperparams_of(calls))
    return with_parts(run, run.event_parts, [*run.other_parts, part])


def _file_of(call: Part) -> FoundFile:
    about = {"time": call.first_wall_time, "hyperparams": call.hyperparams, "tags": list(call.series)}
    return replace(call.files[0], kind="hparams", call=about)


def without_model(run: FoundRun) -> FoundRun:
    files = [file for file in run.files if file.kind != "model"]
    return replace(run, files=files, model=None, checkpoints=[], model_settings={})


def hyperparams_of(
    parts: Sequence[Part], config: Mapping[str, Any] | None = None, gone: Sequence[Part] = ()
) -> dict[str, Any]:
    """Those of these event files, over what is left of `config` without the files that are `gone`.

    A file with no points changes no value: it may be another training that has only just begun, or crashed.
    """
    parts = sorted(parts, key=lambda part: bool(part.series))
    theirs = {key for part in gone for key in part.hyperparams}
    left = {key: value for key, value in (config or {}).items() if key not in theirs}
    return left | {key: value for part in parts for key, value in part.hyperparams.items()}


def _size(series: Mapping[str, Series]) -> int:
    return sum(map(len, series.values()))
