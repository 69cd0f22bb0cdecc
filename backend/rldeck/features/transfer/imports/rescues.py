"""Giving the points and media that a Writer saved to a file back to their run."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import takewhile

from pydantic import BaseModel, ValidationError
from sqlalchemy.orm import Session

from rldeck.errors import UserError
from rldeck.features.transfer.imports.refreshing import refreshing_seldom
from rldeck.features.transfer.tracking import media
from rldeck.features.transfer.tracking import service as tracking
from rldeck.logs.found import FoundRun, Report
from rldeck.logs.rescue import Rescue
from rldeck.logs.series import EARLIEST_DATE
from rldeck.media.items import RUN_IS_FULL
from rldeck.points import POINT, Points
from rldeck.schemas.answers.transfer import ImportedRunView
from rldeck.schemas.requests.media import NewMedia
from rldeck.schemas.requests.transfer import Ending, NewRun
from rldeck.store import runs, series
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Write
from rldeck.store.tables import Run, utc_now
from rldeck.text import counted


class _Notes(BaseModel):
    run: NewRun
    ending: Ending | None = None
    """A forked copy of a Writer has none to give."""


def rejoin(
    found: list[FoundRun], write: Write, artifacts: Artifacts, report: Report
) -> tuple[list[ImportedRunView], list[FoundRun]]:
    """Stores those that a Writer saved, each one's points in one transaction, and returns the others."""
    views, others = [], []
    with refreshing_seldom(write) as write_run:
        for each in found:
            if not each.rescue or not (notes := _read_notes(each.rescue, each.files[0].path, report)):
                others.append(each)
                continue
            try:
                with write_run() as session:
                    views.append(_rejoin(session, each, each.rescue, notes, report))
                _rejoin_media(write, artifacts, views[-1], each.rescue, each.files[0].path, report)
            except UserError as error:
                report.warn(each.files[0].path, f"skipped: {error} Keep the file, and import it again")
    return views, others


def _read_notes(rescue: Rescue, path: str, report: Report) -> _Notes | None:
    try:
        return _Notes.model_validate(rescue.notes)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        report.warn(
            path, f"its run cannot be made as its script asked ({cause}), so only its points were read"
        )
        return None


def _rejoin(
    session: Session, found: FoundRun, rescue: Rescue, notes: _Notes, report: Report
) -> ImportedRunView:
    is_new = not notes.run.key or session.get(Run, tracking.id_of(notes.run.key)) is None
    # An attempt that did not finish either must not push out the one that followed it.
    has_finished = notes.ending is not None and notes.ending.status == "finished"
    run, live = tracking.open_run(session, tracking.start(session, notes.run, is_retry=has_finished).id)
    counts = series.counts(session, run.id)
    if missing := sum(max(0, position - counts.get(tag, 0)) for tag, position in rescue.positions.items()):
        cause = f"its run lacks {counted(missing, 'earlier point')}"
        report.warn(found.files[0].path, f"{cause}, which went to another server or were deleted")
    tracking.take_new_tags(session, run, set(found.series))
    added, times = _add_missing(session, run, found, rescue)
    if times and is_new:
        run.started_at = min(times)
    if (ending := notes.ending) and (live or added or (has_finished and run.status == "failed")):
        # Ended, it takes no more batches. So a script that is only cut off cannot send these points again.
        if live:
            session.delete(live)
        runs.set_status(session, run, ending.status, ending.error)
        run.finished_at = max(times, default=run.finished_at)
    runs.refresh_experiment(session, run.experiment_id)
    counts = series.counts(session, run.id)
    return ImportedRunView.of(
        run,
        deleted=False,
        experiment_name=run.experiment.name,
        source=found.source,
        change="created" if is_new else "updated" if added else "unchanged",
        tags=len(counts),
        points=sum(counts.values()),
        points_added=added,
        media=run.media_count,
        media_added=0,
        model=False,
    )


def _rejoin_media(
    write: Write, artifacts: Artifacts, view: ImportedRunView, rescue: Rescue, path: str, report: Report
) -> None:
    """A batch that did reach the server is known by its key."""
    for read in rescue.media:
        try:
            batch = NewMedia.model_validate_json(read())
        except ValidationError:
            report.warn(path, "skipped a batch of its media, which is cut short or damaged")
            continue
        stored, is_new = media.store(
            write, artifacts, batch, lambda session: tracking.open_run(session, view.id)[0]
        )
        if stored < len(batch.items):
            report.warn(path, RUN_IS_FULL)
        if is_new:
            view.media, view.media_added = view.media + stored, view.media_added + stored
            view.change = "updated" if view.change == "unchanged" else view.change


def _add_missing(session: Session, run: Run, found: FoundRun, rescue: Rescue) -> tuple[int, list[datetime]]:
    """Returns the number of points added, and the times at the ends of their chunks."""
    added, times, now = 0, [], utc_now().timestamp()
    for tag, saved in found.series.items():
        stored = series.read(session, run.id, tag, rescue.positions[tag])
        to_skip = _count_delivered(saved.chunks(), stored)
        for chunk in saved.chunks():
            new, to_skip = chunk[to_skip:], max(0, to_skip - len(chunk))
            if len(new):
                series.append(session, run, {tag: new})
                added += len(new)
                ends = new["wall_time"][[0, -1]].tolist()
                times += [datetime.fromtimestamp(end, UTC) for end in ends if EARLIEST_DATE < end <= now]
        run.step = max(run.step, saved.highest_step)
    return added, times


def _count_delivered(saved: Iterable[Points], stored: Points) -> int:
    """Points arrive in order, so those that did are the first. Another process's may lie between them."""
    remaining = _records([stored])
    return sum(1 for _ in takewhile(lambda record: record in remaining, _records(saved)))


def _records(chunks: Iterable[Points]) -> Iterator[bytes]:
    """As bytes, by which NaN equals itself."""
    for chunk in chunks:
        data, size = chunk.tobytes(), POINT.itemsize
        yield from (data[start : start + size] for start in range(0, len(data), size))
