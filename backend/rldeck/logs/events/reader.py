"""Reading one event file, a block at a time."""

import math
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from google.protobuf.message import DecodeError

from rldeck.logs.events import media, messages, scan
from rldeck.logs.found import Reading
from rldeck.logs.hyperparams import SETTINGS_TAGS, plain_data, read_logged_settings
from rldeck.logs.limits import MIB, LogError, describe_size
from rldeck.logs.media_log import MediaLog
from rldeck.logs.series import Series
from rldeck.media.items import MAX_RUN_ITEMS, RUN_IS_FULL, Item, MediaError
from rldeck.points import make_points
from rldeck.text import counted

_BLOCK_BYTES = 8 * MIB
_BLOCK_ROWS = 262_144

_PLUGIN_NAMES = {"audio": "audio clips", "graph_keras_model": "graphs"}
OTHER_SUMMARIES = "other summaries"
_REFUSED_MEDIA = "media that are damaged or past a limit"


@dataclass
class EventLog:
    media: MediaLog
    series: dict[str, Series] = field(default_factory=dict)
    hyperparams: dict[str, Any] = field(default_factory=dict)
    declared_metrics: int = 0
    """How many metrics the hparams plugin was told of."""
    plugins: dict[str, str] = field(default_factory=dict)
    """Each tag's plugin, from its first metadata."""
    unlabelled: set[str] = field(default_factory=set)
    """Tags of tensors that are scalars only if some metadata of the run says so."""
    first_wall_time: float = 0.0
    restart_step: int | None = None
    """The lowest step of a SessionLog.START, which also reaches into the run's earlier files."""


def read_events(stream: IO[bytes], path: str, reading: Reading) -> EventLog:
    reader = _Reader(reading, path)
    reader.read(stream)
    state, limit = reader.states[0], describe_size(reading.limits.record_bytes)
    if state["damaged"] and not state["records"]:
        raise LogError("it is not an event file: no record in it has a valid checksum")
    for count, message in (
        (state["damaged"], f"skipped {counted(state['damaged'], 'damaged record')}"),
        (state["oversized"], f"skipped {counted(state['oversized'], 'record')} larger than {limit}"),
        (state["cut"], "skipped its last record, which is cut short (is it still being written?)"),
        (reader.removed, f"a session start in it replaced {counted(reader.removed, 'earlier point')}"),
        (reader.dropped, f"a session start in it replaced {counted(reader.dropped, 'earlier media item')}"),
    ):
        if count:
            reading.report.warn(path, message)
    if state["graphs"]:
        reading.report.skipped["graphs"] += int(state["graphs"])
    reader.log.first_wall_time = float(np.nan_to_num(state["first_wall_time"]))
    return reader.log


class _Reader:
    def __init__(self, reading: Reading, path: str) -> None:
        self.reading, self.path = reading, path
        self.log = EventLog(MediaLog(reading.spool))
        self.states = np.zeros(1, scan.STATE)
        self.removed = self.dropped = 0
        self._tags: dict[int, str] = {}
        self._data = b""
        self._media_rows: list[scan.Records] = []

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
        self.dropped += self.log.media.drop_from(step)
        self.log.restart_step = step if self.log.restart_step is None else min(step, self.log.restart_step)

    def _sort_rows(self, rows: scan.Records) -> None:
        if not len(rows):
            return
        hashes = rows["tag_hash"]
        order = np.argsort(hashes, kind="stable")
        for indices in np.split(order, np.flatnonzero(np.diff(hashes[order])) + 1):
            self._take_tag(rows.take(indices))
        if self._media_rows and self.reading.keeps_media:
            for row in np.sort(np.concatenate(self._media_rows), order="start"):
                self._take_media(row)
        self._media_rows.clear()

    def _take_tag(self, rows: scan.Records) -> None:
        tag, forms = self._tag(rows[0]), rows["form"]
        if tag not in self.log.plugins and rows["has_metadata"].any():
            metadata = self._parse(rows[rows["has_metadata"].argmax()]).metadata
            if name := metadata.plugin_data.plugin_name.decode(errors="replace"):
                self.log.plugins[tag] = name
        plugin = self.log.plugins.get(tag)
        if plugin == "hparams" or (plugin == "text" and tag.casefold() in SETTINGS_TAGS):
            self._take_hyperparams(self._parse(rows[-1]))
        if plugin == "hparams":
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
            self._sort_others(rows[~kept], bool(tag), plugin)
            rows = rows[kept]
        if len(rows):
            if tag not in self.log.series:
                self.log.series[tag] = self.reading.series()
            self.log.series[tag].append(make_points(rows["step"], rows["value"], rows["wall_time"]))

    def _sort_others(self, rows: scan.Records, has_tag: bool, plugin: str | None) -> None:
        media_forms = [scan.HISTOGRAM, scan.IMAGE] + [scan.OTHER_TENSOR] * (plugin in media.PLUGINS)
        is_media = np.isin(rows["form"], media_forms) & has_tag
        self._media_rows.append(rows[is_media])
        for form, count in zip(*np.unique(rows["form"][~is_media], return_counts=True), strict=True):
            name = _PLUGIN_NAMES.get("audio" if form == scan.AUDIO else plugin or "", OTHER_SUMMARIES)
            self.reading.report.skipped[name] += int(count)

    def _take_media(self, row: np.void) -> None:
        tag, log, report = self._tag(row), self.log.media, self.reading.report
        if len(log) >= MAX_RUN_ITEMS:
            report.warn(self.path, RUN_IS_FULL)
            report.skipped[_REFUSED_MEDIA] += 1
            return
        step, wall_time = int(row["step"]), float(row["wall_time"])
        for found in media.contents_of(self._parse(row), self.log.plugins.get(tag)):
            if isinstance(found, MediaError):
                report.warn(self.path, f"skipped an item of {tag!r}: {found}")
                report.skipped[_REFUSED_MEDIA] += 1
            else:
                kind, content = found
                self.reading.count_media()
                date = wall_time if math.isfinite(wall_time) else 0.0
                log.append(Item(media.tag_of(tag, kind), kind, step, date, content))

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
            content = value.metadata.plugin_data.content
            found = messages.decode_hparams(content)
            self.log.declared_metrics = messages.count_metrics(content) or self.log.declared_metrics
            for text in value.tensor.strings:
                found |= read_logged_settings(text.decode(errors="replace"))
            self.log.hyperparams = plain_data(self.log.hyperparams | found)
        except (DecodeError, LogError):
            self.states["damaged"] += 1
