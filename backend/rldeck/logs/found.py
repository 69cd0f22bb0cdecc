"""What reading logs yields: runs, models and a report."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal

from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.points import Series
from rldeck.points import Points
from rldeck.text import storable

FileKind = Literal["events", "monitor", "progress", "evaluations", "table", "model"]

MAX_WARNINGS = 200


@dataclass
class Report:
    warnings: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    """What was seen and not kept, such as "images", with its count."""

    def warn(self, path: str, message: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(storable(f"{path}: {message}")[:2000])
        else:
            self.skipped["further warnings"] += 1


@dataclass
class Reading:
    """What every reader is handed."""

    spool: IO[bytes]
    limits: Limits = field(default_factory=Limits)
    report: Report = field(default_factory=Report)
    _series_made: int = 0

    def series(self, points: Points | None = None) -> Series:
        self._series_made += 1
        if self._series_made > self.limits.series:
            raise UploadError(f"The upload holds more than {self.limits.series:,} series, the limit.")
        return Series(self.spool, points)


@dataclass
class FoundFile:
    """A file that gave data, with what it takes to know it again."""

    path: str
    kind: FileKind
    size: int
    digest: str
    prefix_digests: dict[int, str]
    """The digests of its first N bytes, for each size at which it was imported before."""

    def extends(self, size: int, digest: str) -> bool:
        return digest == (self.digest if size == self.size else self.prefix_digests.get(size))


@dataclass
class FoundModel:
    file: Path
    path: str
    """Its name in the upload."""
    normalizer: Path | None = None
    config: dict[str, Any] = field(default_factory=dict)
    args: dict[str, Any] = field(default_factory=dict)
    env_id: str | None = None


@dataclass
class FoundRun:
    source: str
    """The run's folder inside the upload, "." for its root."""
    files: list[FoundFile] = field(default_factory=list)
    series: dict[str, Series] = field(default_factory=dict)
    event_tags: set[str] = field(default_factory=set)
    """The tags that came from event files."""
    hyperparams: dict[str, Any] = field(default_factory=dict)
    model: FoundModel | None = None
    env_id: str | None = None
    algo: str | None = None
    archive: str = ""
    """The name of the archive that held it, without the suffix."""
    part: str = ""
    """Tells apart the runs of a table, which share a file."""
    experiment: str = ""
    group: str = ""
    """Stays the same for the runs of one experiment from upload to upload, where the short name may not."""
    seed: int | None = None
    family: str | None = None
    """Shared by a run and the runs in its child folders."""
