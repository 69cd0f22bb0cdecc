"""What reading logs yields: runs, models and a report."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal

from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.media_log import MediaLog
from rldeck.logs.paths import start_time
from rldeck.logs.rescue import Rescue
from rldeck.logs.series import Series
from rldeck.points import Points
from rldeck.text import storable

FileKind = Literal["events", "hparams", "monitor", "progress", "evaluations", "table", "download", "model"]

MAX_WARNINGS = 200


@dataclass
class Report:
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """How the runs were grouped."""
    skipped: Counter[str] = field(default_factory=Counter)
    """What was seen and not kept, such as "graphs", with its count."""

    def warn(self, path: str, message: str) -> None:
        if (warning := storable(f"{path}: {message}")[:2000]) in self.warnings:
            return
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(warning)
        else:
            self.skipped["further warnings"] += 1

    def note(self, message: str) -> None:
        if len(self.notes) < MAX_WARNINGS:
            self.notes.append(storable(message)[:2000])
        else:
            self.skipped["further notes"] += 1


@dataclass
class Reading:
    """What every reader is handed."""

    spool: IO[bytes]
    limits: Limits = field(default_factory=Limits)
    report: Report = field(default_factory=Report)
    keeps_media: bool = True
    _series_made: int = 0
    _media_seen: int = 0

    def count_media(self) -> None:
        self._media_seen += 1
        if self._media_seen > self.limits.media_items:
            raise UploadError(
                f"The upload holds more than {self.limits.media_items:,} media items, the limit."
            )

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
    began: float | None = None
    """When a monitor file's training began."""
    call: dict[str, Any] | None = None
    """The time, hyperparameters and tags of a call of `add_hparams`, by which a split shares it out."""

    def has_digest(self, digest: str | None) -> bool:
        """A model's digest goes on, after a colon, with what it was read with, which 0.1.0 left out."""
        return digest in (self.digest, self.digest.partition(":")[0])

    def extends(self, size: int, digest: str) -> bool:
        return self.has_digest(digest) if size == self.size else digest == self.prefix_digests.get(size)


@dataclass
class FoundModel:
    file: Path
    path: str
    """Its name in the upload."""
    normalizer: Path | None = None
    config: dict[str, Any] = field(default_factory=dict)
    args: dict[str, Any] = field(default_factory=dict)
    env_id: str | None = None


@dataclass(eq=False)
class Part:
    """All the points of one file. A run's monitor files, which are merged, make one part."""

    files: list[FoundFile]
    series: dict[str, Series]
    hyperparams: dict[str, Any] = field(default_factory=dict)
    first_wall_time: float = 0.0
    restart_step: int | None = None
    """The lowest step of a SessionLog.START, which also reaches into the run's earlier files."""
    media: MediaLog | None = None
    """Of an event file that was just read."""
    calls: list["Part"] = field(default_factory=list)
    """The calls of `add_hparams` that it was merged from."""

    @property
    def path(self) -> str:
        return self.files[0].path

    @property
    def started(self) -> tuple[float, float, str]:
        return start_time(self.path) or self.first_wall_time, self.first_wall_time, self.path


@dataclass(eq=False)
class FoundRun:
    source: str
    """The run's folder inside the upload, "." for its root."""
    files: list[FoundFile] = field(default_factory=list)
    series: dict[str, Series] = field(default_factory=dict)
    event_parts: list[Part] = field(default_factory=list)
    """In the order they were started."""
    other_parts: list[Part] = field(default_factory=list)
    """Of two that give one tag, the first wins."""
    hyperparams: dict[str, Any] = field(default_factory=dict)
    model: FoundModel | None = None
    checkpoints: list[FoundModel] = field(default_factory=list)
    """What callbacks saved on the way to `model`. Their files follow its own in `files`."""
    model_settings: dict[str, Any] = field(default_factory=dict)
    """What the model says of its training, once it is converted."""
    env_id: str | None = None
    algo: str | None = None
    archive: str = ""
    """The name of the archive that held it, without the suffix."""
    part: str = ""
    """Tells apart runs that share a file's name, such as those of a table."""
    file_name: str = ""
    """Names the run of a table that holds no name, where its folder would name another run."""
    experiment: str = ""
    group: str = ""
    """Its folder without the seed. It stays the same from upload to upload, where the short name may not."""
    is_mapped: bool = False
    """Whether the caller's mapping gave its experiment, which then stands."""
    seed: int | None = None
    is_true_seed: bool = False
    """Whether it was trained with that seed, which otherwise only numbers it."""
    head: "FoundRun | None" = None
    """The run in whose folder it lies, and whose settings it shares."""
    family: str | None = None
    """Shared by a run and the runs in its child folders."""
    rescue: Rescue | None = None
    """Where a Writer saved these points, for a run that the file names."""

    @property
    def has_media(self) -> bool:
        return any(part.media for part in self.event_parts) or bool(self.rescue and self.rescue.media)

    @property
    def is_empty(self) -> bool:
        return not (self.series or self.has_media or self.hyperparams or self.model)


def metric_tag(written: str) -> str:
    """For a metric of `add_hparams` whose own tag is a curve's."""
    return f"hparam/{written}"
