"""Reading one event file, a block at a time."""

from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from google.protobuf.message import DecodeError

from rldeck.logs.events import messages, scan
from rldeck.logs.found import Reading
from rldeck.logs.hyperparams import plain_data, read_markdown_table
from rldeck.logs.limits import MIB, LogError, describe_size
from rldeck.logs.series import Series
from rldeck.points import make_points
from rldeck.text import counted

_BLOCK_BYTES = 8 * MIB
_BLOCK_ROWS = 262_144

_FORM_NAMES = {scan.HISTOGRAM: "histograms", scan.IMAGE: "images", scan.AUDIO: "audio clips"}
_PLUGIN_NAMES = {
    "histograms": "histograms",
    "images": "images",
    "audio": "audio clips",
    "text": "texts",
    "graph_keras_model": "graphs",
}
_HYPERPARAMETER_TAGS = ("hyperparameters", "hyperparameters/text_summary")
OTHER_SUMMARIES = "other summaries"


@dataclass
class EventLog:
    series: dict[str, Series] = field(default_factory=dict)
    hyperparams: dict[str, Any] = field(default_factory=dict)
    plugins: dict[str, str] = field(default_factory=dict)
    """Each tag's plugin, from its first metadata."""
    unlabelled: set[str] = field(default_factory=set)
    """Tags of tensors that are scalars only if some metadata of the run says so."""
    first_wall_time: float = 0.0
    restart_step: int | None = None
    """The lowest step of a SessionLog.START, which also reaches into the run's earlier files."""


def read_events(stream: IO[bytes], path: str, reading: Reading) -> EventLog:
    reader = _Reader(reading)
    reader.read(stream)
    state, limit = reader.states[0], describe_size(reading.limits.record_bytes)
    if state["damaged"] and not state["records"]:
        raise LogError("it is not an event file: no record in it has a valid checksum")
    for count, message in (
        (state["damaged"], f"skipped {counted(state['damaged'], 'damaged record')}"),
        (state["oversized"], f"skipped {counted(state['oversized'], 'record')} larger than {limit}"),
        (state["cut"], "skipped its last record, which is cut short (is it still being written?)"),
        (reader.removed, f"a session start in it replaced {counted(reader.removed, 'earlier point')}"),
    ):
        if count:
            reading.report.warn(path, message)
    if state["graphs"]:
        reading.report.skipped["graphs"] += int(state["graphs"])
    reader.log.first_wall_time = float(np.nan_to_num(state["first_wall_time"]))
    return reader.log


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.log = EventLog()
        self.states = np.zeros(1, scan.STATE)
        self.removed = 0
        self._tags: dict[int, str] = {}
        self._data = b""

    def read(self, stream: IO[bytes]) -> None:
        rows, state = np.empty(_BLOCK_ROWS, scan.ROW), self.states[0]
        position, last = 0, False
        while not last:
            block = stream.read(_BLOCK_BYTES)
            self._data, position, last = self._data[position:] + block, 0, not block
            data, scanned = np.frombuffer(self._data, np.uint8), -1
            while position != scanned:
                scanned = position
                position = scan.scan(
                    data, position, last, self.reading.limits.record_bytes, rows, self.states
                )
                self._sort_rows(rows[: state["rows"]])
                if state["restarted"]:
                    self._restart(int(state["restart_step"]))

    def _restart(self, step: int) -> None:
        self.removed += sum(series.drop_from(step) for series in self.log.series.values())
        self.log.restart_step = step if self.log.restart_step is None else min(step, self.log.restart_step)

    def _sort_rows(self, rows: scan.Records) -> None:
        if not len(rows):
            return
        hashes = rows["tag_hash"]
        order = np.argsort(hashes, kind="stable")
        for indices in np.split(order, np.flatnonzero(np.diff(hashes[order])) + 1):
            self._take_tag(rows.take(indices))

    def _take_tag(self, rows: scan.Records) -> None:
        tag, forms = self._tag(rows[0]), rows["form"]
        if tag not in self.log.plugins and rows["has_metadata"].any():
            metadata = self._parse(rows[rows["has_metadata"].argmax()]).metadata
            if name := metadata.plugin_data.plugin_name.decode(errors="replace"):
                self.log.plugins[tag] = name
        plugin = self.log.plugins.get(tag)
        if plugin == "hparams" or (plugin == "text" and tag.casefold() in _HYPERPARAMETER_TAGS):
            self._take_hyperparams(self._parse(rows[-1]))
            return
        if plugin in ("scalars", None):
            for index in np.flatnonzero(forms == scan.OTHER_TENSOR):
                if (number := messages.tensor_number(self._parse(rows[index]).tensor)) is not None:
                    rows["value"][index], forms[index] = number, scan.FLOAT_TENSOR
            kept = (forms == scan.SIMPLE) | (forms == scan.FLOAT_TENSOR)
            if tag and plugin is None and (forms == scan.FLOAT_TENSOR).any():
                self.log.unlabelled.add(tag)
        else:
            kept = forms == scan.SIMPLE
        if not tag:
            kept[:] = False
        if not kept.all():
            for form, count in zip(*np.unique(forms[~kept], return_counts=True), strict=True):
                name = _FORM_NAMES.get(form) or _PLUGIN_NAMES.get(plugin or "", OTHER_SUMMARIES)
                self.reading.report.skipped[name] += int(count)
            rows = rows[kept]
        if len(rows):
            if tag not in self.log.series:
                self.log.series[tag] = self.reading.series()
            self.log.series[tag].append(make_points(rows["step"], rows["value"], rows["wall_time"]))

    def _tag(self, row: np.void) -> str:
        tag_hash, limits = int(row["tag_hash"]), self.reading.limits
        if tag_hash not in self._tags:
            limits.check_tags(len(self._tags) + 1)
            self._tags[tag_hash] = limits.clean_tag(self._parse(row).tag.decode(errors="replace"))
        return self._tags[tag_hash]

    def _parse(self, row: np.void) -> Any:
        try:
            return messages.Value.FromString(self._data[row["start"] : row["end"]])
        except DecodeError:
            self.states["damaged"] += 1
            return messages.Value()

    def _take_hyperparams(self, value: Any) -> None:
        if value.ByteSize() > self.reading.limits.settings_bytes:
            self.reading.report.skipped["oversized hyperparameters"] += 1
            return
        try:
            found = messages.decode_hparams(value.metadata.plugin_data.content)
            for text in value.tensor.strings:
                found |= read_markdown_table(text.decode(errors="replace"))
            self.log.hyperparams = plain_data(self.log.hyperparams | found)
        except (DecodeError, LogError):
            self.states["damaged"] += 1
