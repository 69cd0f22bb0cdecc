import json
import signal
import subprocess
import sys

import pandas as pd
import pytest

from rldeck.cli.main import main
from rldeck.client import Client
from tests.logs.files import EVENTS, ramp, write
from tests.support.waiting import wait_until


@pytest.fixture
def rldeck(server, monkeypatch, capsys):
    """The command, finding the server and its token through the data folder alone."""
    for name in ("RLDECK_URL", "RLDECK_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("RLDECK_DATA_DIR", str(server.data_dir))

    def run(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


def test_import_then_export(rldeck, project, tmp_path):
    name = project.name
    write(tmp_path, {f"{name}/{seed}/{EVENTS}": ramp([1, 2, 3])[:-1] for seed in (0, 1)})
    status, out, err = rldeck("import", tmp_path / name, "--project", name)
    assert (status, out.partition("  http")[0]) == (0, f"{name}: 2 runs, 4 new points")
    assert err.count("cut short") == 2
    report = json.loads(rldeck("import", tmp_path / name, "--project", name, "--json")[1])
    assert [(run["source"], run["change"]) for run in report["runs"]] == [
        ("0", "unchanged"),
        ("1", "unchanged"),
    ]

    assert rldeck("export", name, "--layout", "xy")[1].splitlines()[:2] == [
        "tag,name,n_simu,x,y",
        f'"r","{name}",0,1,1',
    ]
    assert rldeck("export", "--run", report["runs"][1]["id"], "-o", tmp_path / "a.parquet")[0] == 0
    assert pd.read_parquet(tmp_path / "a.parquet").n_simu.tolist() == [1, 1]


def test_paths_as_the_seeds_of_a_named_experiment(rldeck, project, tmp_path):
    write(tmp_path, {f"{folder}/{EVENTS}": ramp([step]) for step, folder in enumerate("ab")})
    rldeck("import", tmp_path / "b", tmp_path / "a" / EVENTS, "--name", "mine", "--project", project.name)
    assert [project.steps(run) for run in project.experiments()[0]["runs"]] == [[1], [0]]


def test_mistakes_get_one_line(rldeck, tmp_path):
    write(tmp_path, {"notes/a.txt": "", "bad/runs.csv": "a,b\n"})
    for arguments, cause in [
        (["import", tmp_path / "absent"], "does not exist"),
        (["import", tmp_path / "notes"], "Found a.txt. Looked for"),
        (["import", tmp_path / "bad"], "no known header"),
        (["export"], "Name an experiment"),
        (["export", "no/such name", "-o", tmp_path / "out.csv"], "No experiment has the id or the name"),
        (["export", "--run", "absent", "-o", tmp_path / "out.csv"], "There is no run"),
    ]:
        status, _, err = rldeck(*arguments)
        assert (status, cause in err, err.count("\n")) == (1, True, 1), err
    assert not list(tmp_path.glob("out*"))


def test_the_data_folders_token_is_for_its_own_server(server, monkeypatch):
    monkeypatch.delenv("RLDECK_TOKEN", raising=False)
    # Making a client sends nothing.
    with Client("https://elsewhere.invalid", data_dir=server.data_dir) as client:
        assert client.token is None


def test_follow_shows_a_training_that_goes_on(project, server, tmp_path):
    command = [sys.executable, "-m", "rldeck.cli", "import", "--follow", tmp_path, "--project", project.name]

    def runs_with(steps):
        runs = [run for each in project.experiments() for run in each["runs"]]
        return runs if [project.steps(run) for run in runs] == steps else None

    with subprocess.Popen(command, env=server.client_env, stderr=subprocess.PIPE, text=True) as follower:
        try:
            assert "Following" in follower.stderr.readline()
            write(tmp_path, {f"PPO_1/{EVENTS}": ramp([1, 2])[:-5]})
            wait_until(lambda: runs_with([[1]]), "the first point")
            write(tmp_path, {f"PPO_1/{EVENTS}": ramp([1, 2, 3]), f"PPO_2/{EVENTS}": ramp([1])})
            runs = wait_until(lambda: runs_with([[1, 2, 3], [1]]), "the new points")
            assert [run["status"] for run in runs] == ["running", "running"]
        finally:
            follower.send_signal(signal.SIGINT)
        assert "Traceback" not in follower.stderr.read()
    assert project.seeds() == [("PPO", [1, 2])]
