"""Stable-Baselines3's monitor files: a row for each episode, with its return, length and time."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rldeck.logs.found import Reading
from rldeck.logs.limits import LogError
from rldeck.logs.series import Series
from rldeck.logs.tables.table import Table
from rldeck.points import join_points, make_points

COLUMNS = ["r", "l", "t"]
_WINDOW = 100
"""Episodes in the running means, as in SB3."""


@dataclass
class MonitorLog:
    columns: dict[str, Series]
    """The return under "r", and any further column. Steps hold the episodes' lengths."""
    env_id: str | None
    began: float | None


def is_monitor_header(keys: list[str]) -> bool:
    return set(COLUMNS) <= set(keys)


def is_monitor_row(keys: list[str]) -> bool:
    return len(keys) == len(COLUMNS) and all(re.fullmatch(r"[\d.,e+]+|nan|inf", key) for key in keys)


def read_monitor(sheet: Table, reading: Reading) -> MonitorLog:
    reward_at, length_at, time_at = (sheet.keys.index(key) for key in COLUMNS)
    extras = {
        reading.limits.clean_tag(name): index
        for index, name in enumerate(sheet.header)
        if name and sheet.keys[index] not in COLUMNS
    }
    reading.limits.check_tags(len(extras))
    start = re.search(r"t_start\W+(\d+(?:\.\d+)?)", sheet.preamble)
    env_id = re.search(r'env_id"+:\s*"+([\w/:.-]{1,200})', sheet.preamble)
    columns = {name: reading.series() for name in ("r", *extras)}
    began = float(start[1]) if start else None
    offset, previous, episodes = began or 0.0, 0.0, 0
    for batch in sheet.batches():
        reward, time = (sheet.numbers.floats(batch.columns[index]) for index in (reward_at, time_at))
        length = sheet.numbers.integers(batch.columns[length_at])
        faults = {
            reward_at: reward.blank | reward.unreadable,
            length_at: length.blank | length.unreadable | (length.values < 0),
            time_at: ~np.isfinite(time.values),
        }
        usable = sheet.usable(batch, faults)
        episodes += int(usable.sum())
        _check_episodes(episodes, reading)
        if not usable.any():
            continue
        # The clock restarts where a resumed training appends to the file. Its episodes still came later.
        elapsed = time.values[usable]
        before = np.concatenate([[previous], elapsed[:-1]])
        offsets = offset + np.cumsum(np.where(elapsed < before, before, 0.0))
        offset, previous = offsets[-1], elapsed[-1]
        for name, series in columns.items():
            values = (
                reward.values if name == "r" else sheet.numbers.floats(batch.columns[extras[name]]).values
            )
            series.append(make_points(length.values[usable], values[usable], offsets + elapsed))
    return MonitorLog(columns, env_id[1] if env_id and env_id[1] != "None" else None, began)


def merge_monitors(logs: list[MonitorLog], reading: Reading) -> dict[str, Series]:
    """The episodes of all of a run's environments in the order they ended, on the sum of their lengths."""
    _check_episodes(sum(len(log.columns["r"]) for log in logs), reading)
    episodes = join_points(log.columns["r"].load() for log in logs)
    order = np.argsort(episodes["wall_time"], kind="stable")
    episodes = episodes[order]
    steps, lengths = np.cumsum(episodes["step"]), episodes["step"].astype(np.float64)
    series: dict[str, Series] = {}

    def add(tag: str, values: NDArray[np.float64]) -> None:
        series[tag] = reading.series(make_points(steps, values, episodes["wall_time"]))

    if not len(episodes):
        return series
    add("episode/return", episodes["value"])
    add("episode/length", lengths)
    add("rollout/ep_rew_mean", _running_mean(episodes["value"]))
    add("rollout/ep_len_mean", _running_mean(lengths))
    for name in logs[0].columns:
        if name != "r" and f"episode/{name}" not in series and all(name in log.columns for log in logs):
            values = join_points(log.columns[name].load() for log in logs)["value"][order]
            if np.isnan(values).all():
                reading.report.skipped["text columns"] += 1
                continue
            add(f"episode/{name}", values)
            if name == "is_success":
                add("rollout/success_rate", _running_mean(values))
    return series


def _running_mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
    sums = np.convolve(values, np.ones(_WINDOW))[: len(values)]
    return np.asarray(sums / np.minimum(np.arange(1, len(values) + 1), _WINDOW), np.float64)


def _check_episodes(count: int, reading: Reading) -> None:
    if count > reading.limits.episodes_per_run:
        raise LogError(f"it has more than {reading.limits.episodes_per_run:,} episodes, the limit for a run")
