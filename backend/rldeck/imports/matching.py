"""Recognising runs that were imported before, and finding what is new in them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.logs.events.trainings import starts_again
from rldeck.logs.found import FoundFile, FoundRun
from rldeck.logs.paths import start_time
from rldeck.logs.points import Series
from rldeck.store import series
from rldeck.store.tables import Experiment, ImportedRun, Run
from rldeck.store.tables import Series as StoredSeries

_REWRITTEN = ("progress", "evaluations", "table")
"""Files that are written anew as they grow, so that only their points can tell."""


class Earlier:
    """The project's imported runs, but for those in the trash."""

    def __init__(self, session: Session, project: str) -> None:
        self._by_source: defaultdict[tuple[str | None, str], list[ImportedRun]] = defaultdict(list)
        self._sizes: defaultdict[str, set[int]] = defaultdict(set)
        self.experiment_ids: dict[str, str] = {}
        """The experiment that holds the newest run of each group."""
        query = (
            select(ImportedRun, Run.source, Run.experiment_id)
            .select_from(ImportedRun)
            .join(Run)
            .join(Experiment)
            .where(ImportedRun.project == project, Experiment.deleted_at.is_(None))
            .order_by(Run.created_at)
        )
        for known, source, experiment_id in session.execute(query):
            self._by_source[source, known.part].append(known)
            self.experiment_ids[known.group_key] = experiment_id
            for path, file in known.files.items():
                self._sizes[path].add(file["size"])

    def sizes(self, path: str) -> set[int]:
        return self._sizes.get(path, set())

    def claim(self, session: Session, found: list[FoundRun]) -> list[ImportedRun | None]:
        """The earlier run that each of these is, if any. The surest signs are tried on all runs first."""
        claims: list[ImportedRun | None] = [None] * len(found)
        for is_same in (_has_same_bytes, _has_same_points, _continues):
            for index, run in enumerate(found):
                candidates = self._by_source[run.source, run.part]
                if claims[index] is None:
                    claims[index] = next((k for k in reversed(candidates) if is_same(session, run, k)), None)
                    candidates[:] = [known for known in candidates if known is not claims[index]]
        return claims


def _shared_files(run: FoundRun, known: ImportedRun) -> Iterator[tuple[FoundFile, int, str]]:
    for file in run.files:
        if earlier := known.files.get(file.path):
            yield file, earlier["size"], earlier["digest"]


def _has_same_bytes(_: Session, run: FoundRun, known: ImportedRun) -> bool:
    verdicts = {(file.kind, file.extends(size, digest)) for file, size, digest in _shared_files(run, known)}
    extended = {kind for kind, extends in verdicts if extends}
    rewritten = {kind for kind, extends in verdicts if not extends} - {"model"}
    # A new training in the same folder writes some files anew, and may leave the others as they were.
    if "events" not in extended and "monitor" in rewritten:
        return False
    return bool(extended & {"events", "monitor", "progress"} or (extended and not rewritten))


def _has_same_points(session: Session, run: FoundRun, known: ImportedRun) -> bool:
    if not any(file.kind in _REWRITTEN or file.size < size for file, size, _ in _shared_files(run, known)):
        return False
    counts = series.counts(session, known.run_id)
    tags = run.series.keys() & counts.keys()
    return bool(tags) and all(
        _common_length(session, known.run_id, tag, 0, run.series[tag])
        == min(counts[tag], len(run.series[tag]))
        for tag in tags
    )


def _continues(session: Session, run: FoundRun, known: ImportedRun) -> bool:
    """Whether these are only the later event files of a training that was resumed."""
    ours = [start_time(file.path) or 0 for file in run.files if file.kind == "events"]
    theirs = [start_time(path) or 0 for path, file in known.files.items() if file["kind"] == "events"]
    # Files that come loose, with no folder, may well be of another training.
    if (
        run.source == "."
        or run.group != known.group_key
        or not ours
        or not theirs
        or min(ours) <= max(theirs)
    ):
        return False
    ends = session.execute(select(StoredSeries.tag, StoredSeries.last_step).filter_by(run_id=known.run_id))
    spans = {
        tag: (int(series.read(session, known.run_id, tag, 0, 1)["step"][0]), last_step)
        for tag, last_step in ends.all()
        if tag in run.event_tags and tag in run.series
    }
    return bool(spans) and not starts_again(spans, run.series)


@dataclass
class Update:
    """What brings a stored run up to date."""

    files: list[FoundFile]
    """Those that are new or have changed."""
    kept: dict[str, int]
    """How many stored points of a tag stay, where that is not all."""
    known: dict[str, int]
    """For each tag to add to, how many of its first points are stored already."""
    replaced: int = 0
    warning: str | None = None


def plan_update(session: Session, run: FoundRun, known: ImportedRun) -> Update:
    same = {file.path for file, _, digest in _shared_files(run, known) if file.digest == digest}
    update = Update([file for file in run.files if file.path not in same], {}, {})
    if all(file.kind == "model" for file in update.files):
        return update
    if all(file.path in known.files and file.size < known.files[file.path]["size"] for file in update.files):
        return Update([], {}, {}, warning="a longer copy of these logs was imported before, and stays")
    counts = series.counts(session, known.run_id)
    uploaded = {file.path for file in run.files}
    missing = {file["kind"] for path, file in known.files.items() if path not in uploaded} - {"model"}
    tags = list(run.series)
    if missing:
        # Series that are made from several files cannot be made again from some of them.
        tags = [tag for tag in tags if tag in run.event_tags]
        if any(file.kind not in ("events", "model") for file in update.files):
            update.warning = (
                "some of its earlier files are missing, so only event files were read. Upload them all"
            )
        update.files = [file for file in update.files if file.kind in ("events", "model")]
    else:
        update.kept = {tag: 0 for tag in counts if tag not in run.series and run.event_tags}
    for tag in tags if update.files else ():
        start = (
            _index_of_step(session, known.run_id, tag, run.series[tag].first_step)
            if "events" in missing
            else 0
        )
        update.known[tag] = _common_length(session, known.run_id, tag, start, run.series[tag])
        stored = start + update.known[tag]
        is_excerpt = update.known[tag] == len(run.series[tag]) and tag not in run.event_tags
        if stored < counts.get(tag, 0) and not is_excerpt:
            update.kept[tag] = stored
            update.replaced += counts[tag] - stored
    return update


def _index_of_step(session: Session, run_id: str, tag: str, step: int) -> int:
    """Of the first stored point at or after the step; the series' length if there is none."""
    index = 0
    for block in series.read_blocks(session, run_id, tag):
        if (later := block["step"] >= step).any():
            return index + int(later.argmax())
        index += len(block)
    return index


def _common_length(session: Session, run_id: str, tag: str, start: int, new: Series) -> int:
    """How many of the first points of `new` are those stored from index `start` on."""
    length = 0
    for chunk in new.chunks():
        stored = series.read(session, run_id, tag, start + length, start + length + len(chunk))
        ours, theirs = chunk["value"][: len(stored)], stored["value"]
        same_value = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        same = same_value & (chunk["step"][: len(stored)] == stored["step"])
        matched = len(same) if same.all() else int(same.argmin())
        length += matched
        if matched < len(chunk):
            break
    return length
