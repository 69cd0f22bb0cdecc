"""Threads on a real worker."""

import pytest

from tests.support.api import TINY


def test_a_run_with_every_core_has_the_worker_to_itself(server):
    (cores,) = [worker["cores"] for worker in server.get("/workers")["items"] if not worker["guest"]]
    if cores == 1:
        pytest.skip("needs two cores")
    wide = server.submit(project="threads", compute="torch", threads=cores, seeds=2, **TINY)
    narrow = server.submit(project="threads", **TINY)
    ended = [server.wait(f"/experiments/{each['id']}") for each in (wide, narrow)]
    assert [each["spec"]["threads"] for each in ended] == [cores, 1]
    first, second, third = (run for each in ended for run in each["runs"])
    assert first["finished_at"] <= second["started_at"] < second["finished_at"] <= third["started_at"]
