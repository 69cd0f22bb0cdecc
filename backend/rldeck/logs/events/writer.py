"""Writing event files: whole arrays of points at a time, and media one by one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rldeck.logs.events import media, messages
from rldeck.logs.events.framing import EXACT_VALUE_FIELD, frame, frame_rows
from rldeck.media.items import MAX_PICTURE_BYTES, Item
from rldeck.points import Points, join_points

_POINTS_AT_ONCE = 16_384


def opening_records(wall_time: float, hyperparams: dict[str, Any]) -> bytes:
    """The version record that starts a file, and the hyperparameters for TensorBoard's HParams tab."""
    events = [messages.Event(wall_time=wall_time, file_version=b"brain.Event:2")]
    if hyperparams:
        events.append(messages.Event(wall_time=wall_time))
        plugin = events[-1].summary.value.add(tag=b"_hparams_/session_start_info").metadata.plugin_data
        plugin.plugin_name, plugin.content = b"hparams", messages.encode_hparams(hyperparams)
    return b"".join(frame(event.SerializeToString()) for event in events)


def media_records(items: Iterable[Item]) -> Iterator[bytes]:
    """Images that were logged together share a record, since TensorBoard shows one record a step."""
    together: list[Item] = []
    size = 0
    for item in items:
        size += len(item.content)
        is_alike = together and item[:-1] == together[0][:-1] and item.kind in ("image", "video")
        if together and (not is_alike or size > MAX_PICTURE_BYTES):
            yield _media_record(together)
            together, size = [], len(item.content)
        together.append(item)
    if together:
        yield _media_record(together)


def _media_record(items: list[Item]) -> bytes:
    event = messages.Event(wall_time=items[0].wall_time, step=items[0].step)
    event.summary.value.append(media.value_of(items))
    return frame(event.SerializeToString())


def scalar_records(pieces: Iterable[tuple[str, Points]]) -> Iterator[bytes]:
    """A record for each point, in order. Those of tags of one length have one size, and are made together."""
    named = [(tag.encode(), points) for tag, points in pieces if len(points)]
    by_length = defaultdict(list)
    for name, points in named:
        by_length[len(name)].append((name, points))
    records = {length: _records_of_each(alike) for length, alike in by_length.items()}
    for name, _ in named:
        yield next(records[len(name)])


def _records_of_each(alike: list[tuple[bytes, Points]]) -> Iterator[bytes]:
    names, pieces = zip(*alike, strict=True)
    counts = list(map(len, pieces))
    letters = np.frombuffer(b"".join(names), np.uint8).reshape(len(names), len(names[0]))
    records = _records(np.repeat(letters, counts, axis=0), join_points(pieces))
    start, size = 0, len(records) // sum(counts)
    for count in counts:
        yield records[start : start + count * size]
        start += count * size


def _records(names: NDArray[np.uint8], points: Points) -> bytes:
    """Each has a `simple_value`, which every reader knows, and the exact value beside it."""
    before_name = b"\x0a" + _varint(names.shape[1])
    before_exact = _varint(EXACT_VALUE_FIELD << 3 | 1)
    value_size = len(before_name) + names.shape[1] + 1 + 4 + len(before_exact) + 8
    value_head = b"\x0a" + _varint(value_size)
    summary_head = b"\x2a" + _varint(len(value_head) + value_size) + value_head + before_name
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = points["value"].astype("<f4")
    wall_time = np.nan_to_num(points["wall_time"])  # TensorBoard drops points that have none
    event = (b"\x09", wall_time, b"\x10", _varints(points["step"]), summary_head)
    parts = (*event, names, b"\x15", rounded, before_exact, points["value"])
    blocks = [_as_rows(part, len(points)) for part in parts]
    return b"".join(
        frame_rows(np.hstack([block[start : start + _POINTS_AT_ONCE] for block in blocks]))
        for start in range(0, len(points), _POINTS_AT_ONCE)
    )


def _as_rows(part: bytes | NDArray[Any], count: int) -> NDArray[np.uint8]:
    if isinstance(part, bytes):
        return np.broadcast_to(np.frombuffer(part, np.uint8), (count, len(part)))
    return np.ascontiguousarray(part).view(np.uint8).reshape(count, -1)


def _varints(numbers: NDArray[np.int64]) -> NDArray[np.uint8]:
    """All as wide as the widest, which protobuf allows, so that the records have one length."""
    unsigned = numbers.astype(np.uint64)
    shifts = np.arange(0, max(1, int(unsigned.max()).bit_length()), 7, dtype=np.uint64)
    digits = (unsigned[:, None] >> shifts) & 127
    digits[:, :-1] |= 128
    return digits.astype(np.uint8)


def _varint(number: int) -> bytes:
    return _varints(np.array([number])).tobytes()
