"""Stored files as answers."""

import base64
import re
from collections.abc import Iterator

from starlette.responses import FileResponse, Response, StreamingResponse

from rldeck.store.artifacts import Artifacts

_BLOCK_BYTES = 1 << 20


def file_name(*parts: object, suffix: str) -> str:
    """A name that is safe in a header, a shell and any file system, from users' text."""
    words = (re.sub(r"[^A-Za-z0-9._]+", "-", str(part)).strip("-.")[:80] for part in parts)
    return ("-".join(word for word in words if word) or "rldeck") + suffix


def artifact_response(
    artifacts: Artifacts,
    key: str,
    *,
    name: str,
    media_type: str,
    sha256: str | None = None,
    inline: bool = False,
) -> Response:
    """`name` comes from `file_name`. Files in a folder are served with ranges."""
    size = artifacts.size(key)
    headers = {"Content-Disposition": f'{"inline" if inline else "attachment"}; filename="{name}"'}
    if sha256:
        headers["ETag"] = f'"{sha256}"'
        headers["Repr-Digest"] = f"sha-256=:{base64.b64encode(bytes.fromhex(sha256)).decode()}:"
    if path := artifacts.local_path(key):
        return FileResponse(path, headers=headers, media_type=media_type)
    headers["Content-Length"] = str(size)
    return StreamingResponse(_blocks(artifacts, key), headers=headers, media_type=media_type)


def _blocks(artifacts: Artifacts, key: str) -> Iterator[bytes]:
    with artifacts.open(key) as file:
        while block := file.read(_BLOCK_BYTES):
            yield block
