"""The media of one event file, kept in the scratch file so that reading them needs little memory."""

import struct
from array import array
from collections.abc import Iterator
from typing import IO, get_args

import numpy as np

from rldeck.media.items import Item, Kind

_KINDS: tuple[Kind, ...] = get_args(Kind)
_HEAD = struct.Struct("<BdII")


class MediaLog:
    """Items in the file's order. As the file grows, each keeps its position, by which it is known again."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.tags: set[str] = set()
        self._spool = spool
        self._offsets, self._steps, self._dropped = array("q"), array("q"), bytearray()
        self._highest_step = -(2**63)

    def __len__(self) -> int:
        return len(self._offsets)

    def append(self, item: Item) -> None:
        tag = item.tag.encode()
        self._offsets.append(self._spool.seek(0, 2))
        head = _HEAD.pack(_KINDS.index(item.kind), item.wall_time, len(tag), len(item.content))
        self._spool.writelines([head, tag, item.content])
        self._steps.append(item.step)
        self._dropped.append(False)
        self._highest_step = max(self._highest_step, item.step)
        self.tags.add(item.tag)

    def drop_from(self, step: int) -> int:
        """Drops the items so far that are at or after `step`, and returns how many."""
        if self._highest_step < step or not self:
            return 0
        dropped = np.frombuffer(self._dropped, np.bool_)
        newly = (np.frombuffer(self._steps, np.int64) >= step) & ~dropped
        dropped |= newly
        self._highest_step = step - 1
        return int(newly.sum())

    def dropped_before(self, position: int) -> list[int]:
        return list(np.flatnonzero(np.frombuffer(self._dropped[:position], np.bool_)).tolist())

    def items(self, start: int = 0) -> Iterator[Item | None]:
        """From this position on, with None for each that was dropped."""
        for position in range(start, len(self)):
            yield None if self._dropped[position] else self._read(position)

    def _read(self, position: int) -> Item:
        self._spool.seek(self._offsets[position])
        kind, wall_time, tag_size, size = _HEAD.unpack(self._spool.read(_HEAD.size))
        tag = self._spool.read(tag_size).decode()
        return Item(tag, _KINDS[kind], self._steps[position], wall_time, self._spool.read(size))
