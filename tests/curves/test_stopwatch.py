from datetime import UTC, datetime

import numpy as np
import pytest

from rldeck.features.curves.clocks import Clock
from rldeck.points import make_points
from rldeck.store.tables import Experiment
from rldeck_worker import stopwatch
from rldeck_worker.stopwatch import Stopwatch, stopwatch_for

START = 1_700_000_000


class Machine:
    """Stands for the `time` module."""

    wall, awake = float(START), 0.0

    def time(self):
        return self.wall

    def monotonic(self):
        return self.awake

    def sleep(self, seconds):
        self.wall, self.awake = self.wall + seconds, self.awake + seconds


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr(stopwatch, "time", machine := Machine())
    return machine


def test_neither_a_closed_lid_nor_an_outage_counts(machine):
    watch, stamps = Stopwatch([], 0.0), []
    for disturb in (
        lambda: None,
        lambda: setattr(machine, "wall", machine.wall + 3600),
        lambda: watch.wait(60),
    ):
        disturb()
        machine.sleep(1)
        stamps.append(watch.wall_time())
    assert stamps == [START + 1, START + 3602, START + 3663]
    assert Clock(watch.marks).at(np.array(stamps)).tolist() == [1, 2, 3]
    assert watch.seconds == 3


@pytest.mark.parametrize(
    "kept",
    [
        {"clock": [[START, 0], [START + 500, 3], [START + 700, 9]], "recovery": {"seconds": 5}},
        {"recovery": {"key": "a state that 0.1.0 saved"}},
    ],
    ids=["with work lost", "without a clock"],
)
def test_a_resumed_run_counts_on_from_its_checkpoint(lab, store, machine, kept):
    times = START + np.array([1.0, 2, 3, 501, 502])
    began = datetime.fromtimestamp(START, UTC)
    key = store(make_points(range(5), 0, times), source="trained", started_at=began, attempt=3, **kept)
    machine.sleep(9000)
    with lab.database.read() as session:
        watch = stopwatch_for(session, session.get_one(Experiment, key).runs[0])
    machine.sleep(1)
    assert Clock(watch.marks).at(np.append(times, watch.wall_time())).tolist() == [1, 2, 3, 4, 5, 6]
