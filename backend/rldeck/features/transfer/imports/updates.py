"""Finding what is new in a run that was imported before, and the steps that store it."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import IO, Any

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.features.transfer.imports import event_files
from rldeck.logs.found import FoundFile, FoundRun, Part, metric_tag
from rldeck.logs.joins import Training
from rldeck.logs.paths import start_time
from rldeck.logs.series import EARLIEST_DATE, Series
from rldeck.points import Points
from rldeck.store import series
from rldeck.store.tables import Checkpoint, ImportedRun, Run
from rldeck.store.tables import Series as StoredSeries
from rldeck.text import counted

_POINTS_PER_TRANSACTION = 200_000
_LATEST_DATE = 1e10
_OLDER = "a longer copy of these logs was imported before, and stays"
_INCOMPLETE = "some of its earlier files are missing, so not all of the new ones were read. Upload them all"


@dataclass
class Update:
    """What brings a stored run up to date."""

    files: list[FoundFile] = field(default_factory=list)
    """Those that are new or have changed."""
    gone: set[str] = field(default_factory=set)
    """The paths of event files that turned out to be of another training."""
    training: Training | None = None
    """Its event files, where they have changed."""
    kept: dict[str, int] = field(default_factory=dict)
    """How many stored points of a tag stay, where that is not all."""
    added: dict[str, tuple[Series, int]] = field(default_factory=dict)
    """For each tag to add to, its points, and how many of them are stored already."""
    warnings: list[str] = field(default_factory=list)

    def set_series(self, tag: str, wanted: Series, common: int, stored: int) -> None:
        self.added[tag] = (wanted, common)
        if common < stored:
            self.kept[tag] = common


def plan_new(run: FoundRun) -> Update:
    training = Training(run.event_parts) if run.event_parts else None
    return Update(run.files, training=training, added={tag: (each, 0) for tag, each in run.series.items()})


def plan_update(
    session: Session, spool: IO[bytes], run: FoundRun, known: ImportedRun, elsewhere: Mapping[str, Part]
) -> Update:
    """`elsewhere` are its event files that the upload holds for other runs."""
    update = Update([file for file in run.files if file.kind == "model" and is_changed(file, known)])
    counts = series.counts(session, known.run_id)
    event_tags = _plan_events(session, spool, run, known, elsewhere, counts, update)
    calls = [part for path, part in elsewhere.items() if known.files[path]["kind"] == "hparams"]
    metrics = {tag for call in calls for own in call.series for tag in (own, metric_tag(own))}
    update.kept |= dict.fromkeys((metrics & counts.keys()) - event_tags - run.series.keys(), 0)
    # A series that is made of several files cannot be made again from some of them.
    uploaded = {file.path for file in run.files} | update.gone
    missing = {file["kind"] for path, file in known.files.items() if path not in uploaded} - {"model"}
    if event_tags:
        missing.discard("events")
    for part in run.other_parts:
        # A metric of `add_hparams` gets another tag once the run has a curve under its own.
        is_renamed = part.files[0].kind == "hparams" and not part.series.keys() <= counts.keys()
        if not (changed := [file for file in part.files if is_renamed or is_changed(file, known)]):
            continue
        if all(_is_shorter(file, known) for file in changed):
            update.warnings.append(_OLDER)
            continue
        common = {
            tag: common_length(session, known.run_id, tag, points)
            for tag, points in part.series.items()
            if run.series[tag] is points and tag not in event_tags
        }
        new = {tag: length for tag, length in common.items() if length < len(part.series[tag])}
        replaces = any(length < counts.get(tag, 0) for tag, length in new.items())
        if (replaces and missing) or (changed[0].kind == "monitor" and "monitor" in missing):
            update.warnings.append(_INCOMPLETE)
            continue
        for tag, length in new.items():
            update.set_series(tag, part.series[tag], length, counts.get(tag, 0))
        update.files += changed
    return update


def _plan_events(
    session: Session,
    spool: IO[bytes],
    run: FoundRun,
    known: ImportedRun,
    elsewhere: Collection[str],
    counts: dict[str, int],
    update: Update,
) -> set[str]:
    """Joins the uploaded event files with the stored ones anew. Returns the tags that they give."""
    rows = event_files.of_run(session, known.run_id)
    tags = {tag for row in rows for tag in row.counts}
    fresh = [part for part in run.event_parts if not _is_shorter(part.files[0], known)]
    if len(fresh) < len(run.event_parts):
        update.warnings.append(_OLDER)
    gone = known.files.keys() & elsewhere
    is_unrecorded = bool(fresh) and not rows
    if not (gone or is_unrecorded or any(is_changed(part.files[0], known) for part in fresh)):
        return tags
    if not rows and not _has_other_logs(known):
        tags = set(counts)
    stored = stored_parts(session, spool, known, fresh, gone)
    covered = {file.path for part in stored for file in part.files}
    if any(part.path in covered and is_changed(part.files[0], known) for part in fresh):
        update.warnings.append(_INCOMPLETE)
    fresh = [part for part in fresh if part.path not in covered]
    update.files += [part.files[0] for part in fresh if is_changed(part.files[0], known)]
    update.gone = gone - covered
    update.training = Training(sorted(stored + fresh, key=lambda part: part.started))
    wanted = update.training.series
    for tag, points in wanted.items():
        update.set_series(tag, points, common_length(session, known.run_id, tag, points), counts.get(tag, 0))
    update.kept |= dict.fromkeys((tags & counts.keys()) - wanted.keys(), 0)
    cut = [tag for tag in update.kept if tag in tags or metric_tag(tag) not in run.series]
    if (replaced := sum(counts[tag] - update.kept[tag] for tag in cut)) and not update.gone:
        warning = f"replaced {counted(replaced, 'point')} imported before"
        if any(update.training.replaced):
            warning += ". They are kept aside: if this is another training, split the run on its page"
        update.warnings.append(warning)
    return set(wanted)


def stored_parts(
    session: Session, spool: IO[bytes], known: ImportedRun, fresh: list[Part], gone: Collection[str] = ()
) -> list[Part]:
    """The run's event files that the upload lacks."""
    at_hand = {part.path for part in fresh}.union(gone)
    if event_files.of_run(session, known.run_id):
        return event_files.load(session, spool, known, at_hand)
    # 0.1.0 did not record which file gave which points. The absent files gave those that the others did not.
    paths = sorted((p for p, file in known.files.items() if file["kind"] == "events"), key=_start)
    absent = [index for index, path in enumerate(paths) if path not in at_hand]
    if not absent:
        return []
    between = paths[absent[0] : absent[-1] + 1]
    before, after = (
        Training(part for part in fresh if part.path in some).series
        for some in (paths[: absent[0]], paths[absent[-1] + 1 :])
    )
    rest = {}
    for tag, count in series.counts(session, known.run_id).items():
        if not _has_other_logs(known) or any(tag in part.series for part in fresh):
            start = common_length(session, known.run_id, tag, before[tag]) if tag in before else 0
            points = event_files.read_stored(session, spool, known.run_id, tag, start, count)
            rest[tag] = points.before(after[tag].first_step) if tag in after else points
    return [Part(event_files.known_files(known, between), {tag: each for tag, each in rest.items() if each})]


def _has_other_logs(known: ImportedRun) -> bool:
    return any(file["kind"] not in ("events", "model") for file in known.files.values())


def _start(path: str) -> tuple[int, str]:
    return start_time(path) or 0, path


def is_changed(file: FoundFile, known: ImportedRun) -> bool:
    return not file.has_digest(known.files.get(file.path, {}).get("digest"))


def _is_shorter(file: FoundFile, known: ImportedRun) -> bool:
    return bool(file.size < known.files.get(file.path, {}).get("size", 0))


def common_length(session: Session, run_id: str, tag: str, new: Series) -> int:
    """How many of the first points of `new` are the stored ones."""
    length = 0
    for chunk in new.chunks():
        stored = series.read(session, run_id, tag, length, length + len(chunk))
        ours, theirs = chunk["value"][: len(stored)], stored["value"]
        same_value = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        same = same_value & (chunk["step"][: len(stored)] == stored["step"])
        matched = len(same) if same.all() else int(same.argmin())
        length += matched
        if matched < len(chunk):
            break
    return length


def batches(update: Update) -> Iterator[dict[str, Points]]:
    """The points that are not stored yet, a transaction's worth at a time."""
    pieces: dict[str, list[Points]] = {}
    size = 0
    for tag, (points, stored) in update.added.items():
        for new in points.chunks(stored):
            pieces.setdefault(tag, []).append(new)
            size += len(new)
            if size >= _POINTS_PER_TRANSACTION:
                yield {tag: np.concatenate(chunks) for tag, chunks in pieces.items()}
                pieces, size = {}, 0
    if pieces:
        yield {tag: np.concatenate(chunks) for tag, chunks in pieces.items()}


def dates_of(points: Series) -> list[datetime]:
    """Of its first and its last point, where they have one."""
    ends = (float(next(points.chunks(index))["wall_time"][0]) for index in (0, len(points) - 1) if points)
    return [datetime.fromtimestamp(end, UTC) for end in ends if EARLIEST_DATE < end < _LATEST_DATE]


def record(session: Session, run: Run, update: Update) -> None:
    """Notes the files, once their points are stored."""
    known = session.get_one(ImportedRun, run.id)
    if update.training:
        event_files.record(session, run.id, update.training)
    files = {path: file for path, file in known.files.items() if path not in update.gone}
    files |= {file.path: _entry(file, {}) for file in update.files if file.kind == "events"}
    rows = event_files.of_run(session, run.id) if any(f.kind != "events" for f in update.files) else ()
    for file in update.files:
        if file.kind != "events":
            # `beside` tells a split which training the file is of.
            files[file.path] = _entry(
                file, files.get(file.path) or {"beside": rows[-1].paths[-1] if rows else None}
            )
    known.files = files
    if update.kept:  # its last points may be gone
        highest = [
            select(func.max(column)).where(table.run_id == run.id)
            for table, column in ((StoredSeries, StoredSeries.last_step), (Checkpoint, Checkpoint.step))
        ]
        run.step = max(session.scalar(query) or 0 for query in highest)
    run.step = max([run.step, *(points.highest_step for points, _ in update.added.values())])


def _entry(file: FoundFile, before: dict[str, Any]) -> dict[str, Any]:
    entry = before | {"kind": file.kind, "size": file.size, "digest": file.digest}
    if file.began is not None and math.isfinite(file.began):
        entry["began"] = file.began
    if file.call:
        entry["call"] = file.call
    if file.kind == "model" and "digest" in before:
        entry["former"] = [*before.get("former", ()), before["digest"]]
    return entry
