"""A multipart body of files that may be growing while they are sent."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence

from rldeck.errors import UserError
from rldeck.logs.limits import MIB
from rldeck.logs.paths import LocalFile, Piece

OnProgress = Callable[[int, int], object]
"""Called with the bytes that have been sent, and their total."""

_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


class FileShrankError(UserError):
    """A file was rewritten while it was being sent."""


class MultipartBody:
    """httpx would hold every file open, and fail on one that has grown since it was measured."""

    def __init__(
        self,
        fields: Mapping[str, str],
        files: Sequence[LocalFile],
        pieces: Mapping[str, Piece],
        on_progress: OnProgress,
    ) -> None:
        boundary = secrets.token_hex(16)
        head = f"--{boundary}\r\nContent-Disposition: form-data; name="
        self._start = "".join(f'{head}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items()).encode()
        self._parts = [
            (
                f'{head}"files"; filename="{path.translate(_ESCAPES)}"\r\n\r\n'.encode(),
                file,
                range(pieces[path].start, pieces[path].stop) if pieces else range(file.stat().st_size),
            )
            for path, file in files
        ]
        self._end = f"--{boundary}--\r\n".encode()
        self._total = len(self._start + self._end) + sum(
            len(head) + len(span) + 2 for head, _, span in self._parts
        )
        self._on_progress = on_progress
        self.headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Content-Length": str(self._total),
        }

    def __iter__(self) -> Iterator[bytes]:
        sent = 0
        for block in self._blocks():
            yield block
            sent += len(block)
            self._on_progress(sent, self._total)

    def _blocks(self) -> Iterator[bytes]:
        yield self._start
        for head, file, span in self._parts:
            yield head
            with file.open("rb") as stream:
                left = span.stop - stream.seek(span.start)
                while left:
                    if not (block := stream.read(min(left, MIB))):
                        raise FileShrankError(f"{file} became shorter while it was being sent. Try again.")
                    left -= len(block)
                    yield block
            yield b"\r\n"
        yield self._end
