"""The runs of an export, read from the store a slice at a time."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from rldeck.errors import InvalidFieldError
from rldeck.features.curves.clocks import Clock, clock_of, first_date
from rldeck.logs.paths import EXPORT_SUFFIXES, Format
from rldeck.logs.series import CHUNK_POINTS
from rldeck.logs.writer import RunData, write_runs
from rldeck.media.items import BATCH_BYTES, Item
from rldeck.points import Points, make_points
from rldeck.schemas.requests.transfer import ExportOptions, SelectionOptions
from rldeck.store import media, runs, series
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Run
from rldeck.text import file_name

Chunks = Iterator[tuple[str, Points]]
Slices = Iterator[tuple[str, Iterable[Points]]]


class Export(NamedTuple):
    name: str
    pieces: Iterator[bytes]


def of_experiment(
    database: Database, artifacts: Artifacts, experiment_id: str, options: ExportOptions
) -> Export:
    with database.read() as session:
        experiment = runs.get_experiment(session, experiment_id)
        return _export(database, artifacts, experiment.runs, options, experiment.name)


def of_run(database: Database, artifacts: Artifacts, run_id: str, options: ExportOptions) -> Export:
    with database.read() as session:
        run = runs.get_run(session, run_id)
        return _export(database, artifacts, [run], options, run.experiment.name, "seed", run.seed)


def of_selection(database: Database, artifacts: Artifacts, options: SelectionOptions) -> Export:
    if not options.experiment and not options.run:
        raise InvalidFieldError("experiment", "Name at least one `experiment` or `run`.")
    with database.read() as session:
        chosen = [run for each in options.experiment for run in runs.get_experiment(session, each).runs]
        chosen += [runs.get_run(session, each) for each in options.run]
        names = {run.experiment.name for run in chosen}
        return _export(
            database,
            artifacts,
            list(dict.fromkeys(chosen)),
            options,
            *(names if len(names) == 1 else ["runs"]),
        )


def _export(
    database: Database, artifacts: Artifacts, chosen: Sequence[Run], options: ExportOptions, *name: object
) -> Export:
    data = export_runs(
        database, artifacts, [(run.experiment, run) for run in chosen], set(options.tag), options.format
    )
    pieces = write_runs(data, options.format, options.layout)
    return Export(file_name(*name, suffix=EXPORT_SUFFIXES[options.format]), pieces)


def export_runs(
    database: Database,
    artifacts: Artifacts,
    chosen: Sequence[tuple[Experiment, Run]],
    tags: Collection[str],
    file_format: Format,
) -> Iterator[RunData]:
    """No two runs get the same name and seed, since nothing else tells them apart in a file."""
    names: dict[str, str] = {}
    seeds = {(run.experiment_id, run.seed): run for _, run in reversed(chosen)}
    for experiment, run in chosen:
        seed = run.seed
        if experiment.id not in names:
            numbered = (
                experiment.name if number == 1 else f"{experiment.name} ({number})" for number in count(1)
            )
            names[experiment.id] = next(name for name in numbered if name not in names.values())
        if seeds[experiment.id, seed] is not run:
            seed = next(free for free in count() if (experiment.id, free) not in seeds)
            seeds[experiment.id, seed] = run
        with database.read() as session:
            counts = series.counts(session, run.id)
            start_time, clock = first_date(session, run), clock_of(session, session.get_one(Run, run.id))
        wanted = {tag: length for tag, length in counts.items() if not tags or tag in tags}
        pieces = _read(database, run.id, wanted)
        if file_format == "tensorboard":  # whose times are dates
            chunks: Chunks = ((tag, points) for tag, slices in pieces for points in slices)
        else:
            chunks = _in_seconds(pieces, clock)
            start_time = float(clock.at(np.array([start_time]))[0]) if start_time else 0.0
        settings, items = run.config or experiment.spec or {}, _media(database, artifacts, run.id, tags)
        yield RunData(names[experiment.id], seed, settings, start_time, chunks, items)


def _media(database: Database, artifacts: Artifacts, run_id: str, tags: Collection[str]) -> Iterator[Item]:
    with database.read() as session:
        wanted = [(tag, kind) for tag, kind, _ in media.tags(session, run_id) if not tags or tag in tags]
    for tag, kind in wanted:
        with database.read() as session:
            rows = session.execute(media.shown(run_id, tag, kind)).all()
        at_once = max(BATCH_BYTES // max([1, *(row.size for row in rows)]), 1)
        for first in range(0, len(rows), at_once):
            some = rows[first : first + at_once]
            for row, content in zip(some, media.contents(artifacts, some), strict=True):
                yield Item(tag, kind, row.step, row.wall_time, content)


def _in_seconds(pieces: Slices, clock: Clock) -> Chunks:
    for tag, slices in pieces:
        for points, seconds in clock.timed(slices):
            yield tag, make_points(points["step"], points["value"], seconds)


def _read(database: Database, run_id: str, lengths: dict[str, int]) -> Slices:
    """No transaction stays open while a slow client reads."""
    for group in _groups(lengths):
        if sum(group.values()) > CHUNK_POINTS:
            ((tag, length),) = group.items()
            yield tag, _slices(database, run_id, tag, length)
        else:
            with database.read() as session:
                short = series.read_many(session, run_id, group)
            yield from ((tag, [points]) for tag, points in short.items())


def _groups(lengths: dict[str, int]) -> Iterator[dict[str, int]]:
    """In order: a long series alone, and short ones together, up to a slice's worth."""
    group: dict[str, int] = {}
    size = 0
    for tag, length in lengths.items():
        if group and (size + length > CHUNK_POINTS or len(group) == series.TAGS_PER_QUERY):
            yield group
            group, size = {}, 0
        group[tag] = length
        size += length
    if group:
        yield group


def _slices(database: Database, run_id: str, tag: str, length: int) -> Iterator[Points]:
    for start in range(0, length, CHUNK_POINTS):
        with database.read() as session:
            points = series.read(session, run_id, tag, start, min(start + CHUNK_POINTS, length))
        yield points
