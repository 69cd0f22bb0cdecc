import numpy as np
from sqlalchemy import func, select

from rldeck.points import make_points
from rldeck.store import series
from rldeck.store.tables import Chunk, Series


def random_points(rng, count):
    values = rng.normal(size=count)
    values[rng.random(count) < 0.05] = rng.choice([np.nan, np.inf, -np.inf])
    return make_points(rng.integers(-(2**63), 2**63 - 1, count), values, rng.random(count))


def test_any_mix_of_appends_and_cuts_reads_back_like_a_list(database, make_runs):
    (run,) = make_runs()
    rng = np.random.default_rng(0)
    expected = random_points(rng, 0)
    for _ in range(120):
        with database.write() as session:
            if rng.random() < 0.2:
                expected = expected[: rng.integers(0, len(expected) + 1)]
                series.truncate(session, run, {"a": len(expected)})
            else:
                new = random_points(rng, rng.choice([1, 3, 100, 255, 256, 257, 9000]))
                expected = np.concatenate([expected, new])
                series.append(session, run, {"a": new})
        with database.read() as session:
            start, stop = sorted(rng.integers(0, len(expected) + 5, 2).tolist())
            assert series.read(session, run.id, "a").tobytes() == expected.tobytes()
            assert series.read(session, run.id, "a", start, stop).tobytes() == expected[start:stop].tobytes()
            assert (
                b"".join(block.tobytes() for block in series.read_blocks(session, run.id, "a"))
                == expected.tobytes()
            )
            finite = expected["value"][np.isfinite(expected["value"])]
            if len(finite):
                row = session.scalars(select(Series)).one()
                assert (row.count, row.last_step) == (len(expected), expected["step"][-1])
                assert (row.last, row.minimum, row.maximum) == (finite[-1], finite.min(), finite.max())


def test_points_that_trickle_in_are_stored_in_full_chunks(database, make_runs):
    (run,) = make_runs()
    with database.write() as session:
        for step in range(600):
            series.append(session, run, {"a": make_points([step], [0.0], [0.0])})
        assert session.scalar(select(func.count()).select_from(Chunk)) == 2
        assert series.read(session, run.id, "a")["step"].tolist() == list(range(600))


def test_runs_and_tags_stay_apart(database, make_runs):
    first, second = make_runs(2)
    tags = {f"tag/{number}": make_points([number], [number], [0]) for number in range(1200)}
    with database.write() as session:
        series.append(session, first, tags)
        series.append(session, second, {"tag/7": make_points([1, 2], [1, 2], [0, 0])})
        series.truncate(session, first, {"tag/0": 0})
        assert series.counts(session, first.id) == {tag: 1 for tag in tags if tag != "tag/0"}
        assert series.read(session, first.id, "tag/1199")["value"].tolist() == [1199]
        assert series.counts(session, second.id) == {"tag/7": 2}
        assert len(series.read(session, second.id, "tag/8")) == 0
