import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rldeck.points import make_points
from rldeck.store import events, series


def test_a_reader_misses_no_event_of_writers_that_race(database, make_runs):
    def write(run):
        for step in range(40):
            with database.write() as session:
                series.append(session, run, {"a": make_points([step], [0], [0])})

    runs = make_runs(8)
    seen, position = {run.id: [] for run in runs}, 0
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, run) for run in runs]
        while True:
            done = all(writer.done() for writer in writers)
            with database.read() as session:
                for event in events.after(session, position, 1000):
                    seen[event.data["run_id"]].append(event.data["ranges"]["a"][0])
                    position = event.id
            if done:
                break
            time.sleep(0.001)
    assert all(starts == list(range(40)) for starts in seen.values())


def test_a_transaction_that_fails_announces_nothing(database, make_runs):
    (run,) = make_runs()

    def fail():
        with database.write() as session:
            series.append(session, run, {"a": make_points([1], [0], [0])})
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with database.read() as session:
        assert events.newest_id(session) == 0
        assert series.counts(session, run.id) == {}
