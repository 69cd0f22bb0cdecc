"""The runs of an export, read from the store a slice at a time."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from rldeck.logs.points import CHUNK_POINTS, EARLIEST_DATE
from rldeck.logs.writing import RunData
from rldeck.points import Points
from rldeck.store import series
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Run


def export_runs(
    database: Database, chosen: Sequence[tuple[Experiment, Run]], tags: Collection[str]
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
            times = [float(series.read(session, run.id, tag, 0, 1)["wall_time"][0]) for tag in counts]
        # Times that are no dates came from a table, and count from the run's start already.
        start_time = min((time for time in times if EARLIEST_DATE < time < math.inf), default=0.0)
        wanted = {tag: length for tag, length in counts.items() if not tags or tag in tags}
        hyperparams = run.config or experiment.spec or {}
        yield RunData(names[experiment.id], seed, hyperparams, start_time, _slices(database, run.id, wanted))


def _slices(database: Database, run_id: str, counts: dict[str, int]) -> Iterator[tuple[str, Points]]:
    for tag, length in counts.items():
        for start in range(0, length, CHUNK_POINTS):
            # No transaction stays open while a slow client reads.
            with database.read() as session:
                points = series.read(session, run_id, tag, start, min(start + CHUNK_POINTS, length))
            yield tag, points
