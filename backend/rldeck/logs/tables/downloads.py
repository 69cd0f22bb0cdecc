"""The downloads of TensorBoard and of Weights & Biases: some curves of the runs that they name."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rldeck.logs.found import Reading
from rldeck.logs.limits import LogError
from rldeck.logs.return_tags import KNOWN_RETURN_TAGS
from rldeck.logs.series import Series
from rldeck.logs.tables.numbers import Column
from rldeck.logs.tables.progress import STEP_COLUMNS, is_progress_header
from rldeck.logs.tables.table import Batch, Table, column_key
from rldeck.points import make_points
from rldeck.text import listed

TENSORBOARD_HEADER = ("Wall time", "Step", "Value")
_TENSORBOARD_KEYS = [column_key(name) for name in TENSORBOARD_HEADER]
_TENSORBOARD_SAMPLE = 1000
_NAMES_ITS_TAG = re.compile(r"run[-_](?P<run>.*?)(?:-tag-|,tag_)(?P<tag>.+?)(?P<copy> ?\(\d+\))?")
_SECTION = re.compile(r"^(rollout|train|eval|charts|losses|time(?=_fps$))_")
_KNOWN_TAGS = {tag.replace("/", "_"): tag for tag in KNOWN_RETURN_TAGS}

_BOUNDS = {"__MIN": "/min", "__MAX": "/max"}
_COUNTER = "_step"
_CLOCK = re.compile(r"relativetime.*|walltime|runtime|timestamp")


class Download(NamedTuple):
    run: str
    series: dict[str, Series]


def find_tensorboard_header(table: Table, path: str) -> bool:
    """Further columns make it a progress file, unless its name shows that a user added them to a download."""
    if not table.find_header(lambda keys: set(keys) >= set(_TENSORBOARD_KEYS)):
        return False
    return not _further_columns(table) or bool(_NAMES_ITS_TAG.fullmatch(PurePosixPath(path).stem))


def _further_columns(table: Table) -> list[str]:
    return [name for name in table.header if name and column_key(name) not in _TENSORBOARD_KEYS]


def read_tensorboard(table: Table, path: str, reading: Reading) -> list[Download]:
    """One curve. The Scalars tab names it `run-RUN-tag-TAG.csv`, and the Time Series tab `RUN.csv`."""
    time_at, step_at, value_at = map(table.keys.index, _TENSORBOARD_KEYS)
    series = reading.series()
    for batch in table.batches():
        value, time = (table.numbers.floats(batch.columns[index]) for index in (value_at, time_at))
        step = table.numbers.integers(batch.columns[step_at])
        faults = {time_at: time.unreadable, step_at: step.blank | step.unreadable, value_at: value.unreadable}
        kept = table.usable(batch, faults)
        series.append(make_points(step.values, value.values, time.values)[kept])
    if not series:
        raise LogError("it holds no points")
    if further := _further_columns(table):
        reading.report.warn(path, f"skipped the columns that are not TensorBoard's: {listed(further)}")
    if len(series) == _TENSORBOARD_SAMPLE:
        cause = (
            f"it holds {_TENSORBOARD_SAMPLE:,} points, the sample that TensorBoard keeps of a longer curve"
        )
        reading.report.warn(path, f"{cause}. The event file has them all")
    name = PurePosixPath(path)
    if match := _NAMES_ITS_TAG.fullmatch(name.stem):
        tag = reading.limits.clean_tag(_with_slashes(match["tag"]))
        return [Download(match["run"] + (match["copy"] or ""), {tag: series})]
    remedy = f"Name the file run-{name.stem}-tag-TAG{name.suffix} to give it one"
    reading.report.warn(path, f"TensorBoard did not save its tag, so the curve is called 'value'. {remedy}")
    return [Download(name.stem, {"value": series})]


def _with_slashes(tag: str) -> str:
    """A browser saves each slash of a file's name as an underscore."""
    return _KNOWN_TAGS.get(tag) or _SECTION.sub(r"\1/", tag)


def find_wandb_header(table: Table, path: str) -> bool:
    """The x axis, and for each curve the columns `RUN - TAG`, `RUN - TAG__MIN` and `RUN - TAG__MAX`.

    Where a user has deleted the bounds, the file's name or a known tag must show what it is.
    """
    might_be = table.find_header(lambda keys: not {f"{key}min" for key in keys if key}.isdisjoint(keys))
    if might_be and any(" - " in name and name.upper().endswith("__MIN") for name in table.header):
        return True
    if not table.find_header(is_progress_header):
        return False
    curves = [name.rpartition(" - ") for name in table.header if name][1:]
    return all(run for run, _, _ in curves) and (
        PurePosixPath(path).name.startswith("wandb_export")
        or any(tag in (*KNOWN_RETURN_TAGS, _COUNTER) for _, _, tag in curves)
    )


def read_wandb(table: Table, path: str, reading: Reading) -> list[Download]:
    runs = _wandb_columns(table.header, reading)
    axis = next((index for index, name in enumerate(table.header) if name and " - " not in name), None)
    if axis is None:
        raise LogError("it lacks the column of its x axis")
    is_clock = bool(_CLOCK.fullmatch(table.keys[axis]))
    if is_clock and not all(_COUNTER in columns for columns in runs.values()):
        raise LogError(f"its x axis is {table.header[axis]!r}. Export the chart with steps on its x axis")
    series = {index: reading.series() for columns in runs.values() for index in columns.values()}
    for batch in table.batches():
        values = {index: table.numbers.floats(batch.columns[index]) for index in series}
        times = table.numbers.floats(batch.columns[axis]).values if is_clock else np.nan
        shared = None if is_clock else _steps(table, batch, axis, path, reading)
        for columns in runs.values():
            steps = shared or _steps(table, batch, columns[_COUNTER], path, reading)
            for index in columns.values():
                column = values[index]
                kept = ~(column.blank | column.unreadable | steps.blank | steps.unreadable)
                series[index].append(make_points(steps.values, column.values, times)[kept])
        faults: dict[int, NDArray[np.bool_]] = {index: each.unreadable for index, each in values.items()}
        table.usable(batch, ({axis: shared.blank | shared.unreadable} if shared else {}) | faults)
    if is_clock or table.keys[axis] == "step":
        counted = "which counts the calls of wandb.log unless the script gave it a step"
        reading.report.note(f"{path}: its steps are Weights & Biases' own, {counted}.")
    elif table.keys[axis] not in map(column_key, STEP_COLUMNS):
        reading.report.note(f"{path}: its steps are those of its x axis, {table.header[axis]!r}.")
    found = [
        Download(
            run, dict(_curves({tag: series[index] for tag, index in columns.items()}, run, path, reading))
        )
        for (run, _), columns in runs.items()
    ]
    if not any(each.series for each in found):
        raise LogError("it holds no points")
    return [each for each in found if each.series]


def _wandb_columns(header: list[str], reading: Reading) -> dict[tuple[str, int], dict[str, int]]:
    """For each run, the place of each tag. Runs of one name are told apart by a count."""
    runs: dict[tuple[str, int], dict[str, int]] = {}
    uses: Counter[str] = Counter()
    for index, name in enumerate(header):
        run, _, tag = name.rpartition(" - ")
        if run:
            uses[name] += 1
            tag = re.sub(r"(?i)__(min|max)$", lambda bound: bound[0].upper(), tag)
            columns = runs.setdefault((reading.limits.clean_tag(run), uses[name]), {})
            columns[reading.limits.clean_tag(tag)] = index
            reading.limits.check_tags(len(columns))
    return runs


def _steps(table: Table, batch: Batch, index: int, path: str, reading: Reading) -> Column:
    """Where a chart has averaged points, their steps have fractions."""
    steps = table.numbers.integers(batch.columns[index])
    if not steps.unreadable.any():
        return steps
    exact = table.numbers.floats(batch.columns[index]).values
    rounded = steps.unreadable & (np.abs(exact) < 2**62)
    if rounded.any():
        reading.report.warn(path, f"the fractions under {table.header[index]!r} were rounded to whole steps")
    values = np.where(rounded, np.rint(np.where(rounded, exact, 0)).astype(np.int64), steps.values)
    return Column(values, steps.blank, steps.unreadable & ~rounded)


def _curves(series: dict[str, Series], run: str, path: str, reading: Reading) -> Iterator[tuple[str, Series]]:
    """Without W&B's counter, and without the bounds that only repeat their curve."""
    for name, points in series.items():
        tag, bound = (name[:-5], name[-5:]) if name[-5:] in _BOUNDS else (name, "")
        if tag == _COUNTER or not points:
            continue
        if not bound:
            yield tag, points
        elif tag not in series or not np.array_equal(
            points.load()["value"], series[tag].load()["value"], equal_nan=True
        ):
            cause = f"{tag!r} of {run!r} is an average of several runs or points, and counts as one run"
            reading.report.warn(path, f"{cause}. Its bounds are kept as '{tag}/min' and '{tag}/max'")
            yield tag + _BOUNDS[bound], points
