"""The SQL tables. A change here needs a revision in `migrations/versions`."""

from rldeck.schemas.vocabulary import ACTIVE, Source, Status
from rldeck.store.tables.base import Base, UtcTime, new_id, utc_now
from rldeck.store.tables.clients import Event, IdempotencyKey, Token
from rldeck.store.tables.code import Question, Snapshot
from rldeck.store.tables.experiments import Checkpoint, Experiment, Run, RunFile
from rldeck.store.tables.grids import Grid
from rldeck.store.tables.jobs import Job, Worker, WorkerCatalogue
from rldeck.store.tables.media import MediaItem, MediaPack
from rldeck.store.tables.notices import Notice
from rldeck.store.tables.sequential import SequentialTest
from rldeck.store.tables.series import Chunk, Series
from rldeck.store.tables.studies import Confirmation, SavedPreset, Study, Trial
from rldeck.store.tables.transfer import (
    EventFile,
    ImportedRun,
    ImportLock,
    LiveRun,
    LoggedExperiment,
    ReplacedPoints,
)

__all__ = [
    "ACTIVE",
    "Base",
    "Checkpoint",
    "Chunk",
    "Confirmation",
    "Event",
    "EventFile",
    "Experiment",
    "Grid",
    "IdempotencyKey",
    "ImportLock",
    "ImportedRun",
    "Job",
    "LiveRun",
    "LoggedExperiment",
    "MediaItem",
    "MediaPack",
    "Notice",
    "Question",
    "ReplacedPoints",
    "Run",
    "RunFile",
    "SavedPreset",
    "SequentialTest",
    "Series",
    "Snapshot",
    "Source",
    "Status",
    "Study",
    "Token",
    "Trial",
    "UtcTime",
    "Worker",
    "WorkerCatalogue",
    "new_id",
    "utc_now",
]
