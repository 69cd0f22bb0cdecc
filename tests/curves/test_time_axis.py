"""Time counts training alone, on charts and in exports. `tests/faults` checks it for real interruptions."""

import io
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from rldeck.points import make_points
from tests.compare.lab import RETURN

START = 1_700_000_000


def logged_at(seconds, values=None, origin=START):
    count = len(seconds)
    return make_points(
        100 * np.arange(1, count + 1), values or range(count), origin + np.array(seconds, float)
    )


def elapsed(lab, experiment_id, tag=RETURN):
    table = lab.api.get(f"/experiments/{experiment_id}/export", params={"tag": tag}).content
    return pd.read_csv(io.BytesIO(table)).dw_time_elapsed.tolist()


@pytest.fixture
def trained(store):
    return lambda *logs, **run: store(
        *logs, source="trained", started_at=datetime.fromtimestamp(START, UTC), **run
    )


def test_a_workers_clock_leaves_out_the_pause_and_wall_times_stay_true(lab, trained, curve):
    key = trained(logged_at([4, 5, 601, 602]), attempt=2, clock=[[START + 3, 0], [START + 600, 2.5]])
    got = curve(key, x="time", runs=True)
    assert got["step"] == [1, 2, 3.5, 4.5]
    assert elapsed(lab, key) == [0, 1, 2.5, 3.5]
    stored = lab.api.get(f"/runs/{got['runs'][0]['run_id']}/series", params={"tag": RETURN}).json()
    assert stored["wall_time"] == [START + 4, START + 5, START + 601, START + 602]


def test_a_paused_seed_draws_no_fall(lab, trained, curve):
    """These runs have no clock of their own, as those of 0.1.0 have none."""
    rising = [10, 20, 30, 40, 50, 60]
    key = trained(
        logged_at([1, 2, 3, 4, 5, 6], rising), logged_at([1, 2, 603, 604, 605, 606], rising), attempt=2
    )
    got = curve(key, x="time")
    assert (got["step"], got["center"], got["n"]) == ([1, 2, 3, 4, 5, 6], rising, [2] * 6)
    assert elapsed(lab, key) == [0, 1, 2, 3, 4, 5] * 2


@pytest.mark.parametrize(
    ("attempt", "seconds", "expected"),
    [
        (1, [1, 2, 3, 33, 34, 35], [1, 2, 3, 33, 34, 35]),
        (2, [1, 2, 32, 33, 933, 934], [1, 2, 32, 33, 34, 35]),
        (2, [501, 502, 503, 504], [1, 2, 3, 4]),
    ],
    ids=["a slow stretch counts", "one pause for one restart", "it started over"],
)
def test_a_run_without_a_clock_has_no_more_pauses_than_restarts(trained, curve, attempt, seconds, expected):
    assert curve(trained(logged_at(seconds), attempt=attempt), x="time")["step"] == expected


def test_all_tags_of_a_script_count_from_its_first_point(lab, store, curve):
    key = store({"eval": logged_at([300, np.nan, 600]), RETURN: logged_at(range(10, 700))})
    assert curve(key, tag="eval", x="time")["step"] == [290, 590]
    assert curve(key, tag="eval", x="index")["step"] == [0, 1, 2]
    assert elapsed(lab, key, "eval")[::2] == [290, 590]


def test_a_clock_that_restarts_at_each_call_of_learn_goes_on(lab, store, curve, monkeypatch):
    monkeypatch.setattr("rldeck.features.transfer.exports.service.CHUNK_POINTS", 3)
    key = store({RETURN: logged_at([2, 4, 6, 2, 4, 6, 2], origin=0), "dated": logged_at([0])})
    got = curve(key, x="time")
    assert got["center"] == list(range(7))
    assert got["step"] == elapsed(lab, key) == [2, 4, 6, 8, 10, 12, 14]
