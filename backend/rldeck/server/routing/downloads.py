"""Files as answers."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from starlette.datastructures import Headers
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from rldeck.store.artifacts import Artifacts

_BLOCK_BYTES = 1 << 20
_ONE_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_MEDIA_TYPES = {
    "csv": "text/csv",
    "md": "text/markdown",
    "tex": "text/x-tex",
    "html": "text/html",
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "png": "image/png",
}


def saved_as(name: str, *, inline: bool = False) -> dict[str, str]:
    """The header that names a download. `name` comes from `file_name`."""
    return {"Content-Disposition": f'{"inline" if inline else "attachment"}; filename="{name}"'}


def files_of(*suffixes: str) -> dict[str, Any]:
    """The options of a route that answers with an `attachment`."""
    content: dict[str, Any] = {_MEDIA_TYPES[suffix]: {} for suffix in suffixes}
    return {"response_class": Response, "responses": {200: {"content": content}}}


def attachment(content: str | bytes, name: str, suffix: str) -> Response:
    return Response(content, headers=saved_as(f"{name}.{suffix}"), media_type=_MEDIA_TYPES[suffix])


def artifact_response(
    artifacts: Artifacts,
    key: str,
    *,
    name: str,
    media_type: str,
    sha256: str | None = None,
    inline: bool = False,
) -> Response:
    """`name` comes from `file_name`. Ranges are honoured, which a video needs to seek."""
    size = artifacts.size(key)
    headers = saved_as(name, inline=inline)
    if sha256:
        headers["ETag"] = f'"{sha256}"'
        headers["Repr-Digest"] = f"sha-256=:{base64.b64encode(bytes.fromhex(sha256)).decode()}:"
    if path := artifacts.local_path(key):
        return FileResponse(path, headers=headers, media_type=media_type)
    return _RemoteFile(artifacts, key, size, headers, media_type)


class _RemoteFile(Response):
    """Streams a file that is not on this machine, or one range of it."""

    def __init__(
        self, artifacts: Artifacts, key: str, size: int, headers: dict[str, str], media_type: str
    ) -> None:
        super().__init__(headers=headers | {"Accept-Ranges": "bytes"}, media_type=media_type)
        self._artifacts, self._key, self._size = artifacts, key, size

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asked, start, stop = Headers(scope=scope), 0, self._size
        wanted = _ONE_RANGE.fullmatch(asked.get("range", ""))
        if wanted and asked.get("if-range") in (None, self.headers.get("etag")):
            first, last = wanted.groups()
            start = int(first) if first else max(self._size - int(last or 0), 0)
            stop = min(int(last) + 1, self._size) if first and last else self._size
            if start >= stop:
                start = stop = 0
                self.status_code, self.headers["Content-Range"] = 416, f"bytes */{self._size}"
            else:
                self.status_code, self.headers["Content-Range"] = (
                    206,
                    f"bytes {start}-{stop - 1}/{self._size}",
                )
        self.headers["Content-Length"] = str(stop - start)
        await StreamingResponse(self._blocks(start, stop), self.status_code, self.headers)(
            scope, receive, send
        )

    def _blocks(self, start: int, stop: int) -> Iterator[bytes]:
        with self._artifacts.open(self._key) as file:
            file.seek(start)
            for position in range(start, stop, _BLOCK_BYTES):
                yield file.read(min(_BLOCK_BYTES, stop - position))
