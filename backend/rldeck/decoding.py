"""Turning the bytes of users' files into text."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, islice
from typing import IO

READABLE = "UTF-8, UTF-16 or Windows-1252"
# With more code pages to choose from, a few names are too little, and Windows-1252 too is often misread.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
_BLOCK_BYTES = 2**16


def encoding_of(sample: bytes) -> str:
    import chardet  # it takes a tenth of a second, which a command that reads no file is spared

    return (
        chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    )


def doubt_about(encoding: str) -> str | None:
    """Unicode shows in the bytes, but the text of any other code page may pass for Windows-1252."""
    if codecs.lookup(encoding).name != "cp1252":
        return None
    return "it is not UTF-8, so it was read as Windows-1252. If its names look wrong, save it as UTF-8"


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content))


def open_text(file: IO[bytes]) -> io.TextIOWrapper:
    """For a file of any size: its sample begins with the first block that is not plain ASCII."""

    def blocks() -> Iterator[bytes]:
        file.seek(0)
        return iter(partial(file.read, _BLOCK_BYTES), b"")

    telling = dropwhile(bytes.isascii, blocks())
    sample = b"".join(list(islice(telling, 2))) or next(blocks(), b"")
    file.seek(0)
    return io.TextIOWrapper(file, encoding_of(sample), newline="")
