"""A Writer's images, videos, histograms and texts, as bodies of `POST /runs/{id}/media`."""

import base64
import secrets
import tempfile
from collections.abc import Sequence

import pydantic_core

from rldeck.media.items import Item

_IN_MEMORY_BYTES = 64 * 2**20

Span = tuple[int, int]


class MediaBodies:
    """Those that wait. While the server is away they may grow past what memory holds."""

    def __init__(self) -> None:
        self._file: tempfile.SpooledTemporaryFile[bytes] | None = None

    def add(self, items: Sequence[Item]) -> Span:
        """Raises OSError if the disk is full."""
        sent = [item._asdict() | {"content": _content(item)} for item in items]
        body = pydantic_core.to_json({"key": secrets.token_hex(16), "items": sent})
        # It is closed by `clear`. Flushed, it leaves a forked copy nothing to write.
        self._file = self._file or tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        start = self._file.seek(0, 2)
        self._file.write(body)
        self._file.flush()
        return start, len(body)

    def read(self, span: Span) -> bytes:
        assert self._file is not None
        self._file.seek(span[0])
        return self._file.read(span[1])

    def clear(self) -> None:
        if self._file:
            self._file.close()
        self._file = None


def _content(item: Item) -> object:
    if item.kind == "histogram":
        return pydantic_core.from_json(item.content)
    return (item.content if item.kind == "text" else base64.b64encode(item.content)).decode()
