"""One logged image, video, histogram or text, and how many and how large they may be."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeVar

from rldeck.text import storable

Kind = Literal["image", "video", "histogram", "text"]

MAX_TAG_LENGTH = 500
MAX_PICTURE_BYTES = 32 * 2**20
MAX_TEXT_BYTES = 2**20
MAX_RUN_ITEMS = 1_000_000
MAX_RUN_BYTES = 8 * 2**30
RUN_IS_FULL = (
    f"A run keeps up to {MAX_RUN_ITEMS:,} media items and {MAX_RUN_BYTES // 2**30} GiB of them. "
    "This one is full, so its later ones were not kept."
)

BATCH_BYTES = 8 * 2**20
BATCH_ITEMS = 2_000


class MediaError(ValueError):
    """The message names the cause, for the user."""


class TooLargeError(MediaError):
    pass


class Item(NamedTuple):
    tag: str
    kind: Kind
    step: int
    wall_time: float
    content: bytes
    """A PNG or a JPEG, a GIF, a histogram's JSON, or UTF-8."""


Entry = TypeVar("Entry", Item, Item | None)


def batches(items: Iterable[Entry]) -> Iterator[list[Entry]]:
    """As many as are sent, or stored, at once."""
    batch: list[Entry] = []
    size = 0
    for item in items:
        length = len(item.content) if item else 0
        if batch and (size + length > BATCH_BYTES or len(batch) == BATCH_ITEMS):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += length
    if batch:
        yield batch


def check_tag(tag: str) -> None:
    if not isinstance(tag, str) or not 0 < len(tag) <= MAX_TAG_LENGTH or storable(tag) != tag:
        raise ValueError(f"A tag is text of 1 to {MAX_TAG_LENGTH} characters, with no NUL: {tag!r:.80}")


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"it is larger than {limit // 2**20} MiB, the limit")


def encode_text(text: str) -> bytes:
    content = text.encode(errors="replace")
    check_size(len(content), MAX_TEXT_BYTES)
    return content
