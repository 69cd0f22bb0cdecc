"""`--plugin` beside a running server."""

import json

import pytest

from rldeck.cli.given_plugins import rivals
from tests.pinning.files import write_files
from tests.pinning.kiosk import FILES
from tests.support.server import PLUGINS
from tests.support.waiting import wait_until

KIOSK = ("--plugin", "kiosk.py", "--env", "Kiosk-v0", "--env-kwargs", "demand:demand.csv")


def guests(server):
    return [each for each in server.get("/workers")["items"] if each["guest"]]


def test_a_worker_is_started_for_as_long_as_it_is_needed(rldeck, server, tmp_path):
    write_files(tmp_path, FILES)
    outcome = rldeck("train", *KIOSK, *rldeck.quick, "--json")
    assert (outcome.status, json.loads(outcome.out)["score"]["mean"]) == (0, 3)
    assert "The server lacks kiosk.py" in outcome.err
    assert guests(server) == []


def test_it_sees_detached_work_through_and_serves_the_next_command_meanwhile(rldeck, server, tmp_path):
    write_files(tmp_path, FILES)
    long = rldeck.json("train", *KIOSK, *rldeck.quick, "-n", "1e9", "--detach", "--slots", "2")
    try:
        search = ("--n-trials", "1", "--n-finalists", "0", "--n-evaluations", "1")
        study = rldeck.json("tune", *KIOSK, *rldeck.quick, *search, "--slots", "2")
        assert (study["status"], len(guests(server))) == ("finished", 1)
    finally:
        server.post(f"/experiments/{long['id']}/cancel")
    wait_until(lambda: not guests(server), "the worker to leave")


def test_none_is_started_for_a_plugin_that_the_server_has(rldeck):
    outcome = rldeck("train", "--plugin", PLUGINS[0], "--dry-run")
    assert (outcome.status, outcome.err) == (0, "")


def test_a_plugin_that_does_not_load_is_reported_with_its_line(rldeck, tmp_path):
    assert "The plugin kiosk.py does not exist" in rldeck("train", *KIOSK).err
    write_files(tmp_path, {"kiosk.py": "x = 1\ny = z"})
    outcome = rldeck("train", *KIOSK)
    assert outcome.status == 1
    assert f"NameError: name 'z' is not defined ({tmp_path}/kiosk.py, line 2)" in outcome.err


def test_none_is_started_on_other_stores_than_the_server_s(rldeck, tmp_path, monkeypatch):
    write_files(tmp_path, FILES)
    monkeypatch.setenv("RLDECK_ARTIFACTS_URL", str(tmp_path / "elsewhere"))
    assert "would not share its stores" in rldeck("train", *KIOSK).err


@pytest.mark.parametrize(("saved_at", "digest", "count"), [("3", "b", 1), ("1", "b", 0), ("3", "a", 0)])
def test_another_plugin_that_would_get_the_runs_is_noticed(tmp_path, saved_at, digest, count):
    (file := tmp_path / "env.py").touch()
    ours = {"location": str(file), "registers": ["env:Mine-v0"], "digest": "a", "saved_at": "2"}
    other = ours | {"location": "/other/env.py", "digest": digest, "saved_at": saved_at}
    assert len(list(rivals([str(file)], [ours, other]))) == count
