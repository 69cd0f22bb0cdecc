"""Splitting a run whose later event file was taken for a resume, and is of another training."""

from datetime import UTC, datetime
from typing import IO, Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, InvalidFieldError
from rldeck.features.curves.clocks import seconds_between_ends
from rldeck.features.transfer.imports import event_files, updates
from rldeck.features.transfer.imports.media import mark_replaced
from rldeck.features.transfer.imports.moves import INHERITED
from rldeck.features.transfer.imports.updates import Update, common_length, plan_new
from rldeck.logs.configs import labelled, labels_of, settings_of
from rldeck.logs.found import FoundRun, Part, metric_tag
from rldeck.logs.joins import Training, by_writer, calls_of, hyperparams_of, with_calls, with_parts
from rldeck.store import media, runs, series
from rldeck.store.artifacts import Artifacts
from rldeck.store.tables import EventFile, Experiment, ImportedRun, ImportLock, Job, Run
from rldeck.text import listed


def resumes(session: Session, run_id: str) -> list[EventFile]:
    """The event files that go on with a tag of an earlier one, or took the place of its points."""
    found, tags = [], set[object]()
    rows = event_files.of_run(session, run_id)
    of_media = media.first_steps(session, run_id) if rows[1:] else {}
    for row in rows:
        own = {*row.counts, *(name for path in row.paths for name in of_media.get(path, ()))}
        if row.replaced or not tags.isdisjoint(own) or (tags and of_media and row.restart_step is not None):
            found.append(row)
        tags |= own
    return found


def split(
    session: Session, artifacts: Artifacts, spool: IO[bytes], run: Run, file: str | None
) -> tuple[Run, Run]:
    """The earlier training and the later one, each whole. One is `run`; the other gets a new experiment."""
    known = _lock(session, run)
    position = _position(resumes(session, run.id), file)
    assert known is not None  # or it had no resumes
    parts = event_files.load(session, spool, known)
    before, after = parts[:position], parts[position:]
    is_later = _came_with(known, after)
    staying, leaving = (after, before) if is_later else (before, after)
    made = by_writer(parts, event_files.load_calls(session, spool, known))
    kept, found = (
        with_calls(with_parts(FoundRun(run.source or ".", hyperparams=hyperparams_of(half)), half, []), made)
        for half in (staying, leaving)
    )

    counts, training = series.counts(session, run.id), Training(staying)
    change = Update(gone={each.path for each in found.files}, training=training)
    for tag, points in kept.series.items():
        change.set_series(tag, points, common_length(session, run.id, tag, points), counts.get(tag, 0))
    # A metric takes its own tag again where the curve of that tag has gone to the other half.
    renamed = {metric_tag(tag) for call in calls_of(parts, made) for tag in call.series}
    change.kept |= dict.fromkeys(((found.series.keys() | renamed) & counts.keys()) - kept.series.keys(), 0)
    left = hyperparams_of(staying, run.config, leaving + calls_of(leaving, made))
    run.config = left | hyperparams_of(calls_of(staying, made)) or None
    known.settings = {origin: each for origin, each in (known.settings or {}).items() if origin != "logged"}
    known.settings.pop("config", None)
    known.settings |= {"config": config} if (config := settings_of(run.config)) else {}
    if len(run.experiment.runs) == 1:
        run.experiment.config = run.config

    other = _new_run(session, run, known, found)
    for each, update in ((run, change), (other, plan_new(found))):
        series.truncate(session, each, update.kept)
        for batch in updates.batches(update):
            series.append(session, each, batch)
        updates.record(session, each, update)
        assert update.training is not None
        dates = [date for points in update.training.series.values() for date in updates.dates_of(points)]
        each.last_tenth = None
        runs.set_status(session, each, "finished")
        each.started_at, each.finished_at = min(dates, default=None), max(dates, default=datetime.now(UTC))
        each.training_seconds = seconds_between_ends(session, each)
    if run.media_count:
        media.move(session, artifacts, run, other, change.gone)
        for each in (run, other):
            mark_replaced(session, each)
    return (other, run) if is_later else (run, other)


def _lock(session: Session, run: Run) -> ImportedRun | None:
    """An import plans from what it has read, so none may be storing meanwhile."""
    known = session.get(ImportedRun, run.id, with_for_update=True)
    lock = known and session.get(ImportLock, known.project, with_for_update=True)
    if lock and session.scalar(select(Job.status).filter_by(id=lock.job_id)) == "running":
        raise ConflictError("An import into this run's project is under way. Try again when it has ended.")
    return known


def _position(choices: list[EventFile], file: str | None) -> int:
    if not choices:
        raise ConflictError("No event file of this run was taken for a resume, so there is nothing to split.")
    if file is None:
        return max(choices, key=lambda row: (row.replaced, row.position)).position
    for row in choices:
        if row.paths[0] == file:
            return row.position
    raise InvalidFieldError(
        "file", f"The run can be split at {listed([row.paths[0] for row in choices], 20)}."
    )


def _came_with(known: ImportedRun, parts: list[Part]) -> bool:
    """Whether the run's model, or else its other logs, first came beside one of these event files."""
    others = [file for file in known.files.values() if file["kind"] not in ("events", "hparams")]
    deciding: dict[str, Any] = max(others, key=lambda file: file["kind"] == "model", default={})
    return any(file.path == deciding.get("beside") for part in parts for file in part.files)


def _new_run(session: Session, run: Run, known: ImportedRun, found: FoundRun) -> Run:
    """In an experiment of its own, since nothing says that it is another seed of the same thing."""
    origin = run.experiment
    name = labelled(origin.name, labels_of([run.config, found.hyperparams])[1] or "(2)")
    experiment = Experiment(name=name, project=origin.project, source="imported", labels=origin.labels)
    for field in INHERITED:
        setattr(experiment, field, getattr(origin, field))
    experiment.config = found.hyperparams or None
    other = Run(experiment=experiment, seed=run.seed, source=run.source, config=experiment.config)
    session.add(other)
    session.flush()
    session.add(
        ImportedRun(
            run_id=other.id, project=known.project, group_key=known.group_key, part=known.part, files={}
        )
    )
    session.flush()
    return other
