"""Writing the file that holds a Writer's undelivered points and media. `rldeck.logs.rescue` describes it."""

import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pydantic_core

from rldeck.client.outbox import Outbox, Parcel
from rldeck.logs.rescue import COLUMNS
from rldeck.logs.tables.layouts import shield

_NOTE_CELL_LENGTH = 30_000  # a spreadsheet's cell holds no more
_NO_POINT = "," * (len(COLUMNS) - 1)


class RescueFile:
    """It is only ever added to, so a save costs what is new, and a kill in the middle spoils nothing."""

    def __init__(self, outbox: Outbox, new_run: Mapping[str, Any], start_time: float) -> None:
        self.path: Path | None = None
        self._outbox, self._new_run, self._start_time = outbox, new_run, start_time
        self._saved = 0
        """The number of the first parcel that is not in the file."""
        self._notes: dict[str, Any] = {}

    def save(self, ending: Mapping[str, str] | None) -> None:
        """Adds the outbox's parcels. Raises OSError if no folder takes them."""
        notes = {"run": self._new_run, "ending": ending}
        if self.path:
            with suppress(OSError):  # the file was moved, or its disk is full: a new one starts
                news = {name: note for name, note in notes.items() if note != self._notes[name]}
                self._write(self.path, os.O_APPEND, self._outbox.waiting(self._saved), news)
                return
        if parcels := self._outbox.waiting():
            try:
                self._start(Path.cwd(), parcels, notes)
            except OSError:
                self._start(Path(tempfile.gettempdir()), parcels, notes)

    def remove_if_delivered(self) -> None:
        if self.path and self._outbox.delivered >= self._saved:
            with suppress(OSError):
                self.path.unlink()
            self.path = None

    def _start(self, folder: Path, parcels: Sequence[Parcel], notes: dict[str, Any]) -> None:
        path = folder / f"rldeck-undelivered-{secrets.token_hex(4)}.csv"
        try:
            self._write(path, os.O_CREAT | os.O_EXCL, parcels, notes)
        except OSError:
            with suppress(OSError):
                path.unlink()
            raise
        self.path = path

    def _write(self, path: Path, flags: int, parcels: Sequence[Parcel], notes: dict[str, Any]) -> None:
        with os.fdopen(
            os.open(path, os.O_WRONLY | flags, 0o600), "w", encoding="utf-8", newline=""
        ) as stream:
            if flags & os.O_CREAT:
                stream.write(",".join(COLUMNS.values()) + "\n")
            for point, note in zip_longest(self._rows(parcels), _note_cells(notes), fillvalue=""):
                stream.write(f"{point or _NO_POINT}{note}\n")
            for parcel in parcels:
                pieces = _cells(self._outbox.media_of(parcel).decode()) if parcel.media else []
                for number, piece in enumerate(pieces, 1):
                    stream.write(f"{_NO_POINT[:-1]}{len(pieces) - number},{piece}\n")
        self._notes |= notes
        if parcels:
            self._saved = parcels[-1].number + 1

    def _rows(self, parcels: Sequence[Parcel]) -> Iterator[str]:
        """Each up to its last cell. The csv module would take twice as long, and a kill may be near."""
        name, seed = _cell(str(self._new_run["experiment"])), self._new_run["seed"] or 0
        for parcel in parcels:
            every_series = pydantic_core.from_json(b"[%b]" % parcel.series)
            for series, first in zip(every_series, parcel.positions, strict=True):
                start = f"{name},{_cell(series['tag'])}"
                points = zip(series["step"], series["value"], series["wall_time"], strict=True)
                for position, (step, value, wall_time) in enumerate(points, first):
                    elapsed = float(wall_time) - self._start_time
                    yield f"{start},{value},{elapsed:.6f},{step},{seed},{wall_time},{position},"


def _note_cells(notes: Mapping[str, Any]) -> list[str]:
    return _cells(json.dumps(notes, separators=(",", ":")) if notes else "")


def _cells(text: str) -> list[str]:
    return [
        _cell(text[start : start + _NOTE_CELL_LENGTH]) for start in range(0, len(text), _NOTE_CELL_LENGTH)
    ]


def _cell(text: str) -> str:
    return '"' + shield(text).replace('"', '""') + '"'
