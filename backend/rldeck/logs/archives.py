"""Archives, read member by member. Nothing is extracted under its own name, and links are skipped."""

import gzip
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from rldeck.logs.limits import MIB, Limits, LogError, UploadError, describe_size
from rldeck.logs.paths import format_of

DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OverflowError,
    RecursionError,
    ValueError,
)
"""What the standard library raises for a damaged archive."""

_INDEX_BYTES = 32 * MIB
_ZIP_HEADER_BYTES = 30


class Member(NamedTuple):
    name: str
    open: Callable[[], IO[bytes]] | None
    """None for a link or a device."""


class Budget:
    """Counts files and bytes by what their headers declare, before any of them is unpacked."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._members = self._bytes = 0

    def spend(self, members: int, size: int) -> None:
        self._members += members
        self._bytes += size
        if self._members > self._limits.members:
            raise UploadError(f"The upload holds more than {self._limits.members:,} files, the limit.")
        if self._bytes > self._limits.unpacked_bytes:
            limit = describe_size(self._limits.unpacked_bytes)
            raise UploadError(f"The upload unpacks to more than {limit}, the limit.")


class _Guarded:
    """zipfile and tarfile read a header at once, whatever size it claims, and seek where it says."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._stream = stream
        self.tell, self.seekable = stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        if size > _INDEX_BYTES:
            raise LogError(f"its index or a header is larger than {describe_size(_INDEX_BYTES)}, the limit")
        return self._stream.read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence == 0 and not 0 <= offset < 2**40:
            raise LogError("it is damaged: it points outside itself")
        return self._stream.seek(offset, whence)


def is_model(file: Path) -> bool:
    """Whether this is an SB3 zip or an rldeck bundle, whole or not, rather than an archive of logs."""
    with file.open("rb") as stream:
        # A model that is cut short has lost its index, but still starts with the name of its first member.
        header = stream.read(_ZIP_HEADER_BYTES)
        first_name = stream.read(int.from_bytes(header[26:28], "little")) if header.startswith(b"PK") else b""
        try:
            names = zipfile.ZipFile(cast(IO[bytes], _Guarded(stream))).namelist()
        except DAMAGE:
            names = []
    if any(format_of(name) in ("events", "sheet", "archive") for name in names):
        return False
    has_weights = any(
        name.endswith(("policy.pth", ".safetensors")) and name.count("/") <= 1 for name in names
    )
    return has_weights or first_name in (b"data", b"manifest.json")


def members(file: Path, budget: Budget) -> Iterator[Member]:
    """The archive's files; each can be read until the next is asked for. Goes by content, not by suffix."""
    with file.open("rb") as stream:
        magic = stream.peek(2)[:2]
        if magic == b"PK":
            yield from _zip_members(cast(IO[bytes], _Guarded(stream)), budget)
        else:
            unpacked = gzip.GzipFile(fileobj=stream) if magic == b"\x1f\x8b" else stream
            yield from _tar_members(cast(IO[bytes], _Guarded(unpacked)), budget)


def open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & 1:
        raise LogError("it is encrypted")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile puts no bound on what one read of the other methods unpacks.
        raise LogError("it is not compressed with Deflate. Make the zip with the default method")
    return archive.open(info)


def _zip_members(stream: IO[bytes], budget: Budget) -> Iterator[Member]:
    with zipfile.ZipFile(stream) as archive:
        entries = archive.infolist()
        budget.spend(len(entries), sum(info.file_size for info in entries))
        for info in entries:
            if not info.filename.endswith(("/", "\\")):
                link = stat.S_ISLNK(info.external_attr >> 16)
                yield Member(info.filename, None if link else partial(open_member, archive, info))


def _tar_members(stream: IO[bytes], budget: Budget) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        counted = 0
        while info := archive.next():
            budget.spend(1, max(archive.offset - counted, info.size))
            counted = archive.offset
            name, info.pax_headers = info.name, {}  # tarfile keeps every header
            info.name = info.linkname = ""
            if info.isfile():
                yield Member(name, cast(Callable[[], IO[bytes]], partial(archive.extractfile, info)))
            elif not info.isdir():
                yield Member(name, None)
        # tarfile takes a damaged header for the end of the archive, and stops short of gzip's checksum.
        if stream.tell() != archive.offset + tarfile.BLOCKSIZE or stream.read(MIB).strip(b"\0"):
            raise LogError("it is cut short or damaged; the files up to that place were read")
