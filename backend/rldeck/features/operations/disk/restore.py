"""Puts a backup into the configured database and artifact store, of whatever kind they are."""

import gzip
import json
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Table, func, insert, select, text
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from rldeck import privacy
from rldeck.errors import UserError
from rldeck.features.operations.disk.backup import (
    ARTIFACTS,
    DATABASE,
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    SUMS,
    sum_line,
)
from rldeck.settings import Settings
from rldeck.store import jobs
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.migrate import migrate
from rldeck.store.tables import Base, Event, Job, Notice, Question, Worker, WorkerCatalogue

_OF_THE_MOMENT = {table.__tablename__ for table in (Event, Notice, Question, Worker, WorkerCatalogue)}
_ROWS_AT_A_TIME = 200


def restore(settings: Settings, backup: Path) -> None:
    """The rows come last, in one transaction, so a restore that fails can simply be run again."""
    privacy.make_folder(settings.scratch_dir)
    with (
        closing(Database(settings.database)) as target,
        tempfile.TemporaryDirectory(dir=settings.scratch_dir) as name,
    ):
        with target.read() as session:
            if any(session.scalar(select(func.count()).select_from(table)) for table in _tables()):
                raise UserError("The database is not empty. Restore into a new data folder or database.")
        try:
            _unpack(backup, Path(name), Artifacts(settings.artifacts))
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, json.JSONDecodeError) as error:
            raise UserError(f"{backup} is not a whole rldeck backup: {str(error).splitlines()[0]}") from None
        with closing(Database(f"sqlite:///{Path(name, DATABASE)}")) as source:
            try:
                migrate(source)
            except DatabaseError as error:
                raise UserError(f"The database in {backup} is damaged: {error.orig}") from None
            with source.read() as reading, target.write() as writing:
                _copy_rows(reading, writing)
                for job in jobs.lock(writing, Job.status == "running"):
                    jobs.release(writing, job)


def _unpack(backup: Path, scratch: Path, artifacts: Artifacts) -> None:
    manifest: dict[str, Any] = {}
    found: dict[str, str] = {}
    expected: set[str] = set()
    for name, content in _files(backup):
        if not manifest:
            manifest = _checked_manifest(json.loads(content.read(4096)) if name == MANIFEST else None)
            continue
        if name == SUMS:
            expected = {line.decode(errors="replace") for line in content}
            continue
        key = _artifact_key(name)
        if name != DATABASE and not key:
            raise tarfile.TarError(f"it holds {name!r}")
        path = scratch / ("artifact" if key else DATABASE)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        found[name] = sum_line(path, name)
        if key:
            artifacts.move_in(path, key)
    if not expected or DATABASE not in found or len(found) - 1 != manifest.get("artifacts"):
        raise tarfile.TarError("it ends early")
    for name, line in found.items():
        if line not in expected:
            raise tarfile.TarError(f"{name} does not match its checksum")


def _artifact_key(name: str) -> str | None:
    """Any that stays inside the store: a backup also holds what people have left there, by any name."""
    folder, *parts = name.split("/")
    is_inside = folder == ARTIFACTS and "\0" not in name and {"", ".", ".."}.isdisjoint(parts)
    return "/".join(parts) if is_inside else None


def _files(backup: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(backup, "r:*") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content
        # tarfile stops short of the end, where gzip checks its sum.
        while archive.fileobj.read(tarfile.RECORDSIZE):
            pass


def _checked_manifest(manifest: object) -> dict[str, Any]:
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise tarfile.TarError(f"it does not begin with {MANIFEST}")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise UserError(
            f"This backup was made by rldeck {manifest.get('rldeck')}. Upgrade rldeck to restore it."
        )
    return manifest


def _tables() -> list[Table]:
    return [table for table in Base.metadata.sorted_tables if table.name not in _OF_THE_MOMENT]


def _copy_rows(reading: Session, writing: Session) -> None:
    for table in _tables():
        rows = reading.execute(select(table).execution_options(yield_per=_ROWS_AT_A_TIME))
        for batch in rows.mappings().partitions():
            writing.execute(insert(table), [dict(row) for row in batch])
        serial = table.autoincrement_column
        if serial is not None and writing.get_bind().dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            writing.execute(
                select(func.setval(sequence, func.coalesce(func.max(serial), 0) + 1, text("false")))
            )
