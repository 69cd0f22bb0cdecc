"""Streaming a multipart form to disk. Files are saved by number, not by name."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from rldeck.errors import InvalidFieldError
from rldeck.logs.limits import MIB, Limits, describe_size
from rldeck.logs.paths import clean_path
from rldeck.settings import UPLOAD_SCRATCH_PREFIX

_FIELD_BYTES = 4 * MIB
_ABANDONED_SECONDS = 86_400


class FormReader:
    """Starlette's own form reader would hold a megabyte of each file in memory, and every file open."""

    def __init__(self, folder: Path) -> None:
        self.fields: dict[str, str] = {}
        self.paths: list[str] = []
        self.sizes: list[int] = []
        self._folder = folder
        self._header = bytearray()
        self._disposition = b""
        self._file: BinaryIO | None = None
        self._field, self._value, self._field_bytes = "", bytearray(), 0
        self._complete = False

    async def receive(self, request: Request, max_bytes: int) -> None:
        kind, options = parse_options_header(request.headers.get("content-type"))
        if kind != b"multipart/form-data" or not options.get(b"boundary"):
            raise InvalidFieldError("files", "Send one or more `files` as multipart/form-data.")
        too_large = HTTPException(
            413, f"An upload holds at most {describe_size(max_bytes)}. Send it in parts, or as a zip."
        )
        if int(request.headers.get("content-length", 0)) > max_bytes:
            raise too_large
        received, held = 0, bytearray()
        try:
            parser = self._parser(options[b"boundary"])
            async for chunk in request.stream():
                received += len(chunk)
                if received > max_bytes:
                    raise too_large
                held += chunk
                if len(held) >= MIB or not chunk:  # the stream ends with an empty chunk
                    await run_in_threadpool(parser.write, bytes(held))
                    held.clear()
        except FormParserError as error:
            raise InvalidFieldError("files", f"The body is not valid multipart/form-data: {error}") from None
        finally:
            if self._file:
                self._file.close()
        if not self._complete:
            raise InvalidFieldError("files", "The upload ends in the middle of a part.")
        if not self.paths:
            raise InvalidFieldError(
                "files", "Send at least one file, with a file name, in the field `files`."
            )

    def _parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header,
                "on_header_value": self._on_header,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_part_begin,
                "on_part_data": self._on_data,
                "on_part_end": self._on_part_end,
                "on_end": lambda: setattr(self, "_complete", True),
            },
        )

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower().startswith(b"content-disposition"):
            self._disposition = bytes(self._header[len(b"content-disposition") :])
        self._header.clear()

    def _on_part_begin(self) -> None:
        _, options = parse_options_header(self._disposition)
        self._disposition = b""
        self._field = options.get(b"name", b"").decode(errors="replace")
        if self._field == "files" and b"filename" in options:
            if len(self.paths) >= Limits.members:
                raise HTTPException(413, f"An upload holds at most {Limits.members:,} files.")
            self._file = (self._folder / str(len(self.paths))).open("wb")
            self.paths.append(clean_path(options[b"filename"].decode(errors="replace").replace("%22", '"')))

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(data[start:end])
            return
        self._value += data[start:end]
        self._field_bytes += end - start + len(self._field)
        if self._field_bytes > _FIELD_BYTES:
            limit = describe_size(_FIELD_BYTES)
            raise InvalidFieldError(self._field, f"Fields hold at most {limit}. Files go in `files`.")

    def _on_part_end(self) -> None:
        if self._file:
            self.sizes.append(self._file.tell())
            self._file.close()
        elif self._value.strip():
            self.fields[self._field] = self._value.decode(errors="replace")
        self._file, self._value = None, bytearray()


def receiving_folder(parent: Path) -> "tempfile.TemporaryDirectory[str]":
    """A folder for one upload. Those that a killed server left behind are removed."""
    parent.mkdir(parents=True, exist_ok=True)
    for other in parent.glob(f"{UPLOAD_SCRATCH_PREFIX}*"):
        with suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(other)
    return tempfile.TemporaryDirectory(prefix=UPLOAD_SCRATCH_PREFIX, dir=parent)
