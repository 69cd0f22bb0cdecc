"""The copies of followed files, with which an upload that brings only their new ends is made whole."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from rldeck.errors import NotFoundError
from rldeck.logs.limits import MIB, Limits, UploadError, describe_size
from rldeck.logs.paths import LocalFile, Piece
from rldeck.schemas.requests.transfer import ImportOptions
from rldeck.store.artifacts import Artifacts

_FOLDER = "uploads/followed"


def whole_files(
    uploaded: Iterable[LocalFile], options: ImportOptions, artifacts: Artifacts, scratch: Path, limits: Limits
) -> Iterator[LocalFile]:
    """Each is on this machine until the next is asked for, and is then kept for the next upload."""
    if not options.follower:
        yield from uploaded
        return
    if sum(piece.stop for piece in options.pieces) > limits.unpacked_bytes:
        raise UploadError(
            f"The followed files hold more than {describe_size(limits.unpacked_bytes)}, the limit."
        )
    for (path, end), piece in zip(uploaded, options.pieces, strict=True):
        key, whole = f"{_folder(options.follower)}/{_key(path)}", scratch / "followed"
        try:
            if 0 < piece.start == piece.stop == artifacts.size(key):
                with artifacts.fetch(key) as kept:
                    yield _checked(LocalFile(path, kept), piece)
                continue
            with whole.open("wb") as target, end.open("rb") as new:
                if piece.start:
                    with artifacts.open(key) as beginning:
                        while block := beginning.read(min(piece.start - target.tell(), MIB)):
                            target.write(block)
                shutil.copyfileobj(new, target, MIB)
        except NotFoundError:
            raise UploadError(f"The server no longer has the beginning of {path}. Send all of it.") from None
        yield _checked(LocalFile(path, whole), piece)
        artifacts.move_in(whole, key)


def _checked(file: LocalFile, piece: Piece) -> LocalFile:
    with file.file.open("rb") as stream:
        if piece.start and hashlib.file_digest(stream, "sha256").hexdigest() != piece.digest:
            raise UploadError(f"The server has another beginning of {file.path}. Send all of it.")
    return file


def kept_folders(artifacts: Artifacts) -> set[str]:
    return {key.rpartition("/")[0] for key in artifacts.sizes(_FOLDER)}


def folders_of(followers: Iterable[str]) -> set[str]:
    return set(map(_folder, followers))


def _folder(follower: str) -> str:
    return f"{_FOLDER}/{_key(follower)}"


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
