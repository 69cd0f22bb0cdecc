"""A data folder as one tar file: `manifest.json`, `rldeck.db`, `artifacts/`, and last `SHA256SUMS`."""

import hashlib
import json
import os
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import make_url

import rldeck
from rldeck import privacy
from rldeck.errors import UserError
from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts
from rldeck.store.tables import utc_now

FORMAT = "rldeck backup"
FORMAT_VERSION = 1
MANIFEST, DATABASE, ARTIFACTS, SUMS = "manifest.json", "rldeck.db", "artifacts", "SHA256SUMS"


def back_up(settings: Settings, target: Path) -> None:
    """The server may be running. The backup is of one moment, and its runs resume from there."""
    url, folder = make_url(settings.database), Artifacts(settings.artifacts).local_path("")
    if url.get_backend_name() != "sqlite" or folder is None:
        raise UserError(
            "This backs up SQLite and a folder. For PostgreSQL use pg_dump, then copy the artifacts."
        )
    if not Path(url.database or "").is_file():
        raise UserError(f"There is no rldeck database at {url.database}. Name the folder with --data-dir.")
    if target.exists():
        raise UserError(f"{target} exists already. Choose another name.")

    draft = target.with_name(f".{target.name}.part")
    # Beside the artifacts, because links do not cross file systems.
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=folder.parent) as staging_name:
        staging = Path(staging_name)
        count = _snapshot(str(url.database), folder, staging)
        manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, "rldeck": rldeck.__version__}
        manifest |= {"created_at": utc_now().isoformat(), "artifacts": count}
        (staging / MANIFEST).write_text(json.dumps(manifest))
        files = [staging / DATABASE, *filter(Path.is_file, (staging / ARTIFACTS).rglob("*"))]
        (staging / SUMS).write_text("".join(sum_line(file, str(file.relative_to(staging))) for file in files))
        try:
            privacy.make_file(draft)
            with tarfile.open(
                draft, "w:gz" if target.suffix in (".gz", ".tgz") else "w", dereference=True
            ) as archive:
                for name in (MANIFEST, DATABASE, ARTIFACTS, SUMS):
                    archive.add(staging / name, name, filter=_private)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def sum_line(file: Path, name: str) -> str:
    """As `sha256sum` writes it."""
    with file.open("rb") as content:
        return f"{hashlib.file_digest(content, 'sha256').hexdigest()}  {name}\n"


def _private(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Also when it is unpacked by hand."""
    member.mode &= 0o700
    return member


def _snapshot(database_file: str, folder: Path, staging: Path) -> int:
    """A file is deleted only after the commit that drops it, so none in use goes while writers wait."""
    _link_files(folder, staging / ARTIFACTS)  # most of the work, before anyone has to wait
    with (
        closing(sqlite3.connect(database_file, timeout=60, isolation_level=None)) as writer,
        closing(sqlite3.connect(database_file, timeout=60, isolation_level=None)) as reader,
        closing(sqlite3.connect(staging / DATABASE)) as copy,
    ):
        writer.execute("BEGIN IMMEDIATE")
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM sqlite_master").fetchone()
        _link_files(folder, staging / ARTIFACTS)
        writer.execute("ROLLBACK")
        reader.backup(copy)
    return sum(len(names) for _, _, names in os.walk(staging / ARTIFACTS))


def _refuse_unreadable(error: OSError) -> None:
    """`os.walk` would pass over such a folder, and the backup would seem whole."""
    if not isinstance(error, FileNotFoundError) and Path(error.filename).name != "lost+found":
        raise UserError(f"Cannot back up {error.filename}: {error.strerror}.")


def _link_files(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for parent, _, names in os.walk(source, onerror=_refuse_unreadable, followlinks=True):
        place = target / Path(parent).relative_to(source)
        place.mkdir(exist_ok=True)
        for name in names:
            with suppress(FileNotFoundError):
                try:
                    os.link(Path(parent, name), place / name)
                except FileExistsError:
                    pass
                except OSError:
                    shutil.copyfile(Path(parent, name), place / name)
