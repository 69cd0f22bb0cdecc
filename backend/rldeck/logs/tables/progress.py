"""Progress files: a row for each logging step and a column for each tag, as SB3's `progress.csv`."""

import numpy as np

from rldeck.logs.found import Reading
from rldeck.logs.series import Series
from rldeck.logs.tables.table import Table, column_key
from rldeck.points import make_points

STEP_COLUMNS = (
    "time/total_timesteps",
    "total_timesteps",
    "misc/total_timesteps",
    "TimestepsSoFar",
    "timesteps_total",
    "num_env_steps_sampled_lifetime",
    "env_runners/num_env_steps_sampled_lifetime",
    "TotalEnvInteracts",
    "total/steps",
    "global_step",
    "timesteps",
    "steps",
    "step",
    "env_step",
    "env_steps",
    "num_timesteps",
    "timestep",
    "training_iteration",
)
_TIME_COLUMNS = ("Wall time", "timestamp", "time/time_elapsed", "time_elapsed", "misc/time_elapsed", "time")


def _find(names: tuple[str, ...], keys: list[str]) -> int | None:
    return next((keys.index(key) for key in map(column_key, names) if key in keys), None)


def is_progress_header(keys: list[str]) -> bool:
    return sum(map(bool, keys)) > 1 and _find(STEP_COLUMNS, keys) is not None


def read_progress(sheet: Table, path: str, reading: Reading) -> dict[str, Series]:
    step_at, time_at = _find(STEP_COLUMNS, sheet.keys), _find(_TIME_COLUMNS, sheet.keys)
    assert step_at is not None
    tags: dict[str, int] = {}
    for index, name in enumerate(sheet.header):
        if name and index != step_at and tags.setdefault(reading.limits.clean_tag(name), index) != index:
            reading.report.warn(path, f"two columns are named {name!r}; only the first was read")
    reading.limits.check_tags(len(tags))
    series = {tag: reading.series() for tag in tags}
    unreadable: dict[str, str] = {}
    last_step = 0
    for batch in sheet.batches():
        columns = {index: sheet.numbers.floats(batch.columns[index]) for index in tags.values()}
        step = sheet.numbers.integers(batch.columns[step_at])
        usable = sheet.usable(batch, {step_at: step.unreadable})
        # A row with no step of its own, such as one that a callback dumps, belongs to the step before it.
        latest = np.maximum.accumulate(np.where(usable & ~step.blank, np.arange(1, len(usable) + 1), 0))
        steps = np.concatenate([[last_step], step.values])[latest]
        last_step = steps[-1]
        times = columns[time_at].values if time_at in columns else np.full(len(steps), np.nan)
        for tag, index in tags.items():
            column = columns[index]
            kept = usable & ~column.blank & ~column.unreadable
            series[tag].append(make_points(steps[kept], column.values[kept], times[kept]))
            if (faults := np.flatnonzero(usable & column.unreadable)).size:
                cell = batch.excerpt(faults[0], index)
                unreadable.setdefault(tag, f"line {batch.lines[faults[0]]} has {cell!r} under {tag!r}")
    for tag, fault in unreadable.items():
        if series[tag]:
            reading.report.warn(path, f"skipped cells that are not numbers; {fault}")
        else:
            reading.report.skipped["text columns"] += 1
    return {tag: points for tag, points in series.items() if points}
