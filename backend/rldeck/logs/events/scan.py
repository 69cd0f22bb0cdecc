"""The compiled scan of event files: checks every record, and gives a row for each summary value.

It walks protobuf's wire format itself, because one library call per record would cost more than all the
rest of an import. Values that are no plain scalar are only located, and left to `messages`.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rldeck.logs.events.framing import CRC_TABLES, EXACT_VALUE_FIELD, FOOTER_BYTES, HEADER_BYTES, MASK_DELTA

Bytes = NDArray[np.uint8]
Records = NDArray[np.void]

ROW = np.dtype(
    [
        ("tag_hash", "i8"),
        ("step", "i8"),
        ("wall_time", "f8"),
        ("value", "f8"),
        ("start", "i4"),
        ("end", "i4"),
        ("form", "i4"),
        ("has_metadata", "i4"),
    ]
)
BARE, SIMPLE, FLOAT_TENSOR, OTHER_TENSOR, HISTOGRAM, IMAGE, AUDIO = range(7)

STATE = np.dtype(
    [
        (name, "i8")
        for name in (
            "rows",
            "records",
            "damaged",
            "oversized",
            "graphs",
            "searching",  # for the next whole record, after damage
            "cut",  # the file ends inside a record
            "wasted_bytes",
            "restarted",  # the last record read was a SessionLog.START
            "restart_step",
        )
    ]
    + [("first_wall_time", "f8")]
)

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_MALFORMED, _FULL = -1, -2
_DT_FLOAT, _DT_DOUBLE = 1, 2
_MAX_WASTED_BYTES = 2**28

_Function = TypeVar("_Function", bound=Callable[..., object])


def _compiled(function: _Function) -> _Function:
    # Nothing here allocates, and counting references to the arrays would take half the time.
    return cast(_Function, njit(cache=True, nogil=True, forceinline=True, _nrt=False)(function))


@_compiled
def _byte(data: Bytes, position: int) -> int:
    return int(np.int64(data[np.uint64(position)]))  # unsigned, which spares the test for a negative index


@_compiled
def _fixed(data: Bytes, start: int, size: int) -> int:
    number = 0
    for index in range(size):
        number |= _byte(data, start + index) << (8 * index)
    return number


@_compiled
def _float(data: Bytes, start: int, size: int) -> float:
    if size == 4:
        return float(np.float64(np.uint32(_fixed(data, start, 4)).view(np.float32)))
    return float(np.int64(_fixed(data, start, 8)).view(np.float64))


@_compiled
def _is_intact(data: Bytes, start: int, end: int) -> bool:
    """Whether the checksum that follows `data[start:end]` is right."""
    crc = 0xFFFFFFFF
    while end - start >= 8:
        word = _fixed(data, start, 8) ^ crc
        crc = 0
        for index in range(8):
            crc ^= int(np.int64(CRC_TABLES[7 - index, (word >> (8 * index)) & 255]))
        start += 8
    for position in range(start, end):
        crc = int(np.int64(CRC_TABLES[0, (crc ^ _byte(data, position)) & 255])) ^ (crc >> 8)
    crc ^= 0xFFFFFFFF
    return bool((((crc >> 15) | (crc << 17)) + MASK_DELTA) & 0xFFFFFFFF == _fixed(data, end, 4))


@_compiled
def _varint(data: Bytes, position: int, end: int) -> tuple[int, int]:
    """The number and the position after it, which is past `end` if the number is cut."""
    number = 0
    for index in range(min(10, end - position)):
        byte = _byte(data, position + index)
        number |= (byte & 127) << (7 * index)
        if byte < 128:
            return number, position + index + 1
    return 0, end + 1


@_compiled
def _field(data: Bytes, position: int, end: int) -> tuple[int, int, int, int]:
    """The field's number, its wire type, its varint or else where its content starts, and where it ends."""
    key, position = _varint(data, position, end)
    wire_type, content, after = key & 7, position, end + 1
    if wire_type == _VARINT:
        content, after = _varint(data, position, end)
    elif wire_type == _FIXED64:
        after = position + 8
    elif wire_type == _FIXED32:
        after = position + 4
    elif wire_type == _BYTES:
        size, content = _varint(data, position, end)
        if 0 <= size <= end:
            after = content + size
    if after > end or key < 8:
        return _MALFORMED, 0, 0, end
    return key >> 3, wire_type, content, after


@_compiled
def _scan_tensor(data: Bytes, position: int, end: int) -> tuple[int, float]:
    """The value of a float tensor with no dimensions."""
    width, start, size = -1, 0, 0
    while position < end:
        number, wire_type, content, position = _field(data, position, end)
        if number == 1 and wire_type == _VARINT:
            width = 4 if content == _DT_FLOAT else 8 if content == _DT_DOUBLE else -1
        elif 4 <= number <= 6 and wire_type != _VARINT and size == 0:  # content, float_val, double_val
            start, size = content, position - content
        elif number != 2 or position != content:  # anything but an empty shape
            return OTHER_TENSOR, 0.0
    if size != width:
        return OTHER_TENSOR, 0.0
    return FLOAT_TENSOR, _float(data, start, size)


@_compiled
def _scan_value(data: Bytes, position: int, end: int, row: np.void) -> bool:
    row["start"], row["end"] = position, end
    row["tag_hash"], row["form"], row["has_metadata"] = 0, BARE, 0
    while position < end:
        number, wire_type, content, position = _field(data, position, end)
        if number == _MALFORMED:
            return False
        if number == 2 and wire_type == _FIXED32:
            row["form"], row["value"] = SIMPLE, _float(data, content, 4)
        elif number == EXACT_VALUE_FIELD and wire_type == _FIXED64 and row["form"] == SIMPLE:
            row["value"] = _float(data, content, 8)
        elif wire_type != _BYTES:
            continue
        elif number == 1:
            tag_hash = np.uint64(0xCBF29CE484222325)  # FNV-1a
            for index in range(content, position):
                tag_hash = (tag_hash ^ np.uint64(_byte(data, index))) * np.uint64(0x100000001B3)
            row["tag_hash"] = np.int64(tag_hash)
        elif number == 8:
            row["form"], row["value"] = _scan_tensor(data, content, position)
        elif number == 9:
            row["has_metadata"] = 1
        elif 3 <= number <= 6:
            row["form"] = IMAGE if number == 4 else AUDIO if number == 6 else HISTOGRAM
    return True


@_compiled
def _scan_summary(data: Bytes, position: int, end: int, rows: Records, count: int) -> int:
    while position < end:
        number, wire_type, content, position = _field(data, position, end)
        if number == _MALFORMED:
            return _MALFORMED
        if number == 1 and wire_type == _BYTES:
            if count == len(rows):
                return _FULL
            if not _scan_value(data, content, position, rows[count]):
                return _MALFORMED
            count += 1
    return count


@_compiled
def _scan_event(data: Bytes, position: int, end: int, rows: Records, state: np.void) -> int:
    """Add the event's rows, all or none, and return their new count."""
    step, wall_time, count, restarted = 0, np.nan, int(state["rows"]), False
    while position < end:
        number, wire_type, content, position = _field(data, position, end)
        if number == _MALFORMED:
            return _MALFORMED
        if number == 1 and wire_type == _FIXED64:
            wall_time = _float(data, content, 8)
        elif number == 2 and wire_type == _VARINT:
            step = content
        elif number == 5 and wire_type == _BYTES:
            count = _scan_summary(data, content, position, rows, count)
            if count < 0:
                return count
        elif number == 7 and wire_type == _BYTES:
            inner, inner_type, status, _ = _field(data, content, position)
            restarted = inner == 1 and inner_type == _VARINT and status == 1
        elif number == 4 or number == 9:
            state["graphs"] += 1
    for index in range(state["rows"], count):
        rows[index]["step"], rows[index]["wall_time"] = step, wall_time
    if state["records"] == 0:
        state["first_wall_time"] = wall_time
    state["records"] += 1
    state["rows"], state["restarted"], state["restart_step"] = count, restarted, step
    return count


@_compiled
def scan(data: Bytes, position: int, last: bool, max_record: int, rows: Records, states: Records) -> int:
    """Read records until the data or the rows run out, or a START is met. Returns where it stopped.

    `last` tells that no more data will follow. After damage the search for the next record goes byte by byte,
    so that it also finds its way when bytes were lost or added.
    """
    state = states[0]
    state["rows"], state["restarted"] = 0, 0
    while position + HEADER_BYTES <= len(data) and not state["restarted"]:
        if not _is_intact(data, position, position + 8):
            state["damaged"] += 1 - state["searching"]
            state["searching"] = 1
            position += 1
            continue
        size, start = _fixed(data, position, 8), position + HEADER_BYTES
        after = start + size + FOOTER_BYTES
        if not 0 <= size <= max_record:
            state["oversized"] += 1
            state["searching"], position = 1, start
        elif after > len(data):
            if not last:
                return position
            state["cut"], state["searching"], position = 1, 1, start
        elif not _is_intact(data, start, start + size):
            state["damaged"] += 1
            state["wasted_bytes"] += size
            # Past a budget, trust the length: overlapping records would take quadratic time.
            state["searching"], position = 1, (start if state["wasted_bytes"] < _MAX_WASTED_BYTES else after)
        else:
            outcome = _scan_event(data, start, start + size, rows, state)
            if outcome == _FULL and state["rows"] > 0:
                return position
            state["oversized"] += outcome == _FULL
            state["damaged"] += (outcome == _MALFORMED) + state["cut"]  # what seemed the end was not
            state["cut"], state["searching"], position = 0, 0, after
    if last and not state["restarted"]:
        state["cut"] |= position < len(data) and not state["searching"]
        return len(data)
    return position


def warm_up() -> None:
    """Compile the scan, or load it from the cache."""
    scan(np.frombuffer(b"", np.uint8), 0, True, 0, np.empty(0, ROW), np.zeros(1, STATE))
