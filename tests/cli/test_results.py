"""The commands that look at what has been trained."""

import hashlib
import json
import os
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rldeck import Client, Writer
from rldeck.client import ApiError
from rldeck.errors import UserError
from tests.support.server import RLDECK


def log(server, name, project, scores):
    for seed, score in enumerate(scores):
        with Writer(name, seed, project=project, url=server.url, token=server.token) as writer:
            writer.add_scalar("cost", score, 1)


def test_ls_filters_and_says_when_there_is_more(rldeck, server, trained, name):
    [row] = rldeck("ls", trained["name"], "--algo", "PPO", "--status", "finished").out.splitlines()[1:]
    assert row.split()[:7] == [trained["id"], trained["name"], "cli", "ppo", "CartPole-v1", "2", "finished"]
    assert rldeck("ls", trained["name"], "--status", "failed")[:2] == (0, "")
    for each in "ab":
        log(server, each, name, [1])
    outcome = rldeck("ls", "--project", name, "-n", 1, "--json")
    assert [each["name"] for each in json.loads(outcome.out)] == ["b"]
    assert "--limit 0" in outcome.err


def test_users_text_reaches_the_terminal_as_text(rldeck, server, name):
    run = server.post("/runs", {"experiment": name, "project": name})
    server.post(f"/runs/{run['id']}/finish", {"status": "failed", "error": "\x1b[2J\x9b\rgone\u202e"})
    status, _, err = rldeck("watch", name)
    assert (status, r"\x1b[2J\x9b\rgone\u202e" in err) == (1, True)
    assert rldeck("watch", name, "--json").out.strip().isprintable()
    assert rldeck("watch", "\x1b[2J/../\udcff").err.strip().isprintable()


def test_compare_gives_the_verdict_and_writes_documents(rldeck, server, name):
    log(server, f"{name}-low", name, [1, 2, 3, 4])
    log(server, f"{name}-high", name, [11, 12, 13, 14])
    pair = ("compare", f"{name}-low", f"{name}-high", "--tag", "cost")
    answer = rldeck.json(*pair, "--lower-is-better")
    assert (answer["pairs"][0]["verdict"], answer["pairs"][0]["difference"]) == ("a", -10)
    status, out, _ = rldeck(*pair, "--lower-is-better", "-o", "paper/table.tex")
    assert (status, out.splitlines()[1].split()[:3]) == (0, [f"{name}-low", "4", "2.500"])
    assert answer["summary"] in out
    assert "tabular" in Path("paper/table.tex").read_text()
    assert rldeck.json(*pair)["pairs"][0]["verdict"] == "b"


def test_split_parts_an_experiment_that_gets_no_verdict(rldeck, server, name):
    log(server, f"{name}-other", name, [1])
    runs = [
        server.post("/runs", {"experiment": name, "project": name, "config": {"lr": lr}}) for lr in (1, 2)
    ]
    for run in runs:
        server.post(f"/runs/{run['id']}/metrics", {"series": [{"tag": "cost", "step": [1], "value": [5]}]})
    server.post("/runs/move", {"runs": [run["id"] for run in runs], "name": name})
    pair = ("compare", name, f"{name}-other", "--tag", "cost")
    assert "rldeck split" in rldeck(*pair).err
    assert rldeck.json(*pair, "--as-they-are")["pairs"][0]["reason"] == "too_few_seeds"
    assert [each["name"] for each in rldeck.json("split", name)] == [f"{name} lr=1", f"{name} lr=2"]


def test_download_takes_the_best_run_unless_told(rldeck, server, trained):
    best = max(trained["runs"], key=lambda run: run["score"]["mean"])
    file = Path(rldeck("download", trained["name"], "-o", "models/").out.strip())
    assert file == Path(f"models/{trained['name']}-seed{best['seed']}-512.zip")
    kept = {each["kind"]: each for each in rldeck.json("download", best["id"], "--list")}
    assert hashlib.sha256(file.read_bytes()).hexdigest() == kept["final"]["sha256"]
    assert rldeck.json("download", trained["id"], "--run-seed", 4, "--load-best")["seed"] == 4

    for mistake, cause in [(("--run-seed", 0), "Its seeds are: 3, 4"), (("--checkpoint", 1), "It has: ")]:
        status, _, err = rldeck("download", trained["id"], *mistake, "-o", "never.zip")
        assert (status, cause in err, list(Path().glob("never*"))) == (1, True, [])


def test_a_damaged_model_is_not_saved(rldeck, server):
    [run] = server.train(n_timesteps=64, save_freq=0, hyperparams={"n_steps": 64})["runs"]
    for stored in (server.data_dir / "artifacts").glob(f"**/{run['id']}/**/*.zip"):
        stored.write_bytes(stored.read_bytes()[::-1])
    status, _, err = rldeck("download", run["id"])
    assert (status, "digest" in err, list(Path().iterdir())) == (1, True, [])


def test_render_and_evaluate(rldeck, trained):
    status, out, _ = rldeck("render", trained["id"], "-o", "a.gif", "-n", 5, "--width", 120)
    with Image.open(out.strip()) as video:
        assert (status, video.format, video.width) == (0, "GIF", 120)
    assert "width" in rldeck("render", trained["id"], "--width", 1).err
    run = trained["runs"][0]
    assert rldeck.json("evaluate", run["id"], "--episodes", 2)["mean"] == run["score"]["mean"]


def test_tokens(rldeck, server, name):
    secret = rldeck("token", "create", name, "--read-only").out.strip()
    listing = rldeck("token", "ls").out
    assert name in listing
    assert secret not in listing
    with Client(server.url, secret) as client:
        assert list(client.experiments(name=name)) == []
        with pytest.raises(ApiError, match="read"):
            client.submit(algo="ppo", env_id="CartPole-v1")
        assert rldeck.json("token", "revoke", name)["revoked_at"]
        with pytest.raises(UserError, match="refused the token"):
            list(client.experiments())
    assert rldeck("token", "revoke", name).status == 1


def test_a_named_server_is_never_replaced_by_the_embedded_one(offline):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, _, err = offline("ls", "--url", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert (status, "does not answer" in err, Path("data").exists()) == (1, True, False)


def test_an_address_may_be_pasted_as_it_is_printed(rldeck, server):
    for url in (f"{server.url}/#token={server.token}", f"{server.url}/api/v1/"):
        assert rldeck("ls", "--url", url).status == 0


def test_the_client_takes_numpys_values_and_names_what_it_cannot_send(server):
    with Client(server.url, server.token) as client:
        spec = {"algo": "ppo", "env_id": "CartPole-v1"}
        assert client.validate(spec, n_timesteps=np.int64(900), seeds=range(4, 6)).spec["n_timesteps"] == 900
        with pytest.raises(UserError, match="Path'> cannot be sent"):
            client.validate(spec, env_kwargs={"kind": Path})


def test_a_closed_pipe_is_no_error(server, trained):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*RLDECK, "ls"], env=server.client_env, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_completion(offline, tmp_path):
    assert "complete " in offline("completion", "bash").out
    line = "rldeck train --algo t"
    asked = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    asked["_ARGCOMPLETE_STDOUT_FILENAME"] = str(tmp_path / "words")
    subprocess.run(RLDECK, env=os.environ | asked, check=True)
    assert (tmp_path / "words").read_text().split("\v") == ["td3", "tqc", "trpo"]
