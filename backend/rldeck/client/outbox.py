"""The points that a Writer has not delivered yet."""

import csv
import json
import secrets
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import pydantic_core

from rldeck.logs.tables.layouts import LAYOUTS, shield

_BATCH_POINTS = 20_000
_BATCH_TAGS = 5_000


class Batch(NamedTuple):
    key: str
    """The same on every try, so that the server stores the batch once."""
    body: bytes
    points: int


def make_batch(series: list[dict[str, Any]]) -> Batch:
    body = pydantic_core.to_json({"series": series}, inf_nan_mode="strings")
    return Batch(secrets.token_hex(16), body, sum(len(each["step"]) for each in series))


class Outbox:
    """Any thread adds to `points`, with no lock; one thread packs them into `batches` and sends those."""

    def __init__(self) -> None:
        self.points: deque[tuple[str, int, float, float]] = deque()
        self.batches: deque[Batch] = deque()

    def pack(self) -> None:
        left = len(self.points)
        while left:
            series: dict[str, dict[str, Any]] = {}
            stop = max(0, left - _BATCH_POINTS)
            while left > stop and len(series) < _BATCH_TAGS:
                tag, step, value, wall_time = self.points.popleft()
                left -= 1
                if tag not in series:
                    series[tag] = {"tag": tag, "step": [], "value": [], "wall_time": []}
                columns = series[tag]
                columns["step"].append(step)
                columns["value"].append(value)
                columns["wall_time"].append(wall_time)
            self.batches.append(make_batch(list(series.values())))

    def save(self, file: Path, name: str, seed: int, start_time: float) -> int:
        """Writes the batches as a table that `rldeck import` reads, and returns the number of points."""
        batches = list(self.batches)
        with file.open("w", encoding="utf-8", newline="") as stream:
            table = csv.writer(stream)
            table.writerow(LAYOUTS["writer"].values())
            for each in (series for batch in batches for series in json.loads(batch.body)["series"]):
                table.writerows(
                    (shield(name), shield(each["tag"]), value, float(wall_time) - start_time, step, seed)
                    for step, value, wall_time in zip(
                        each["step"], each["value"], each["wall_time"], strict=True
                    )
                )
        return sum(batch.points for batch in batches)
