"""What needs a server of its own: one that is killed, has small limits, or gives up on scripts soon."""

import subprocess
import sys
import threading

import pytest
from sqlalchemy import select

from rldeck import Writer
from rldeck.logs.events.writer import scalar_records
from rldeck.points import make_points
from rldeck.settings import Settings
from rldeck.store.database import Database
from rldeck.store.tables import ImportedRun
from tests.logs.files import EVENTS, ramp
from tests.support.server import Server
from tests.support.waiting import wait_until

SEEDS = 200  # so many that their import is still under way when the server is killed


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    env = {"RLDECK_LEASE_SECONDS": "6", "RLDECK_MAX_UPLOAD_SIZE": "8MiB"}
    with Server(tmp_path_factory.mktemp("outages") / "data", env=env) as running:
        yield running


def test_a_killed_server_costs_no_point_and_leaves_no_half_made_run(project, server):
    writer = Writer("steady", project=f"{project.name}-script", url=server.url, token=server.token)
    stop, logged = threading.Event(), []

    def train():
        while not stop.wait(0.001):
            writer.add_scalar("r", len(logged), len(logged))
            logged.append(len(logged))

    training = threading.Thread(target=train)
    training.start()
    try:
        assert writer.flush(120)
        records = b"".join(scalar_records([("r", make_points(range(300), 1.0))]))
        started = project.send({f"ppo/{seed}/{EVENTS}": records for seed in range(SEEDS)}).json()
        wait_until(project.experiments, "the import's first run", every=0.005)
        server.kill()
        database = Database(Settings(data_dir=server.data_dir).database)
        with database.read() as session:
            assert session.scalar(select(ImportedRun.pending_job_id).limit(1)) == started["id"]
        database.close()
        during = len(logged)
        server.start()
        assert len(logged) > during  # training did not wait for the server
    finally:
        stop.set()
        training.join()
    writer.close()
    assert project.steps({"id": writer.run_id}) == logged
    assert server.get(f"/runs/{writer.run_id}")["status"] == "finished"

    report = server.wait(f"/imports/{started['id']}")
    assert [(run["change"], run["points"]) for run in report["runs"]] == [("created", 300)] * SEEDS
    assert project.seeds() == [("ppo", list(range(SEEDS)))]
    wait_until(lambda: not any((server.data_dir / "artifacts" / "uploads").iterdir()), "the upload's removal")


def test_a_run_whose_script_vanished_does_not_stay_running(project, server):
    options = {"project": project.name, "silence_timeout": 3}
    with Writer("quiet but alive", url=server.url, token=server.token, **options) as alive:
        assert alive.flush(120)
        code = f"import os, rldeck; rldeck.Writer('killed', **{options}).flush(120); os._exit(9)"
        subprocess.run([sys.executable, "-c", code], env=server.client_env)
        killed, quiet = (each["runs"][0]["id"] for each in project.experiments())
        assert "silent" in server.wait(f"/runs/{killed}", "failed")["error"]
        wait_until(lambda: server.get(f"/runs/{quiet}")["status"] == "running", "the live script's run")
    server.post(f"/runs/{killed}/metrics", {"series": []})
    assert server.get(f"/runs/{killed}")["status"] == "running"


def test_an_upload_past_the_limit_is_refused(project, server):
    declared = project.send({EVENTS: ramp([1]) + bytes(9 * 2**20)})
    assert (declared.status_code, "8 MiB" in declared.json()["detail"]) == (413, True)
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    undeclared = server.api.post("/imports", content=iter([head, *[bytes(2**20)] * 9]), headers=headers)
    assert undeclared.status_code == 413
    assert not any((server.data_dir / "scratch" / "uploads").iterdir())
