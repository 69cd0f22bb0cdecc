"""What the flags of `train` mean, seen through `--dry-run`."""

import ast
import io
import json
from pathlib import Path

import pytest

from rldeck.cli import values
from rldeck.cli.main import build_parser
from rldeck.cli.spec_flags import ALGOS
from rldeck.spec import BUILT_IN_ALGORITHMS
from tests.support.skipping import require_rl_zoo


def test_every_flag_of_rl_zoo_is_known():
    calls = [
        node
        for node in ast.walk(ast.parse((require_rl_zoo() / "train.py").read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "add_argument"
    ]
    theirs = {flag.value for call in calls for flag in call.args}
    ours = build_parser().parse_args(["train"]).parser._option_string_actions
    assert len(theirs) > 40
    assert theirs - ours.keys() == set()


def test_the_help_names_every_algorithm():
    assert set(ALGOS) == set(BUILT_IN_ALGORITHMS)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a:3e-4", 3e-4),
        ("a:1e+6", 1e6),
        ("a=-2", -2),
        ("a:lin_3e-4", "lin_3e-4"),
        ("a:'lin_0.001'", "lin_0.001"),
        ("a:ornstein-uhlenbeck", "ornstein-uhlenbeck"),
        ("a:8x8", "8x8"),
        ("a:false", False),
        ("a:True", True),
        ("a:'false'", "false"),
        ("a:None", None),
        ("a:(1, 'episode')", [1, "episode"]),
        ("a:{'b': [1]}", {"b": [1]}),
        ("a:dict(activation_fn=nn.ReLU)", {"activation_fn": "nn.ReLU"}),
    ],
)
def test_values_of_pairs(text, value):
    key, read = values.pair(text)
    assert (key, read, type(read)) == ("a", value, type(value))


def test_rl_zoos_flags_reach_the_spec(rldeck):
    spec = rldeck.spec(
        *("--algo", "SAC", "--env", "Pendulum-v1", "-n", "5e4", "--env-kwargs", "g:9.5"),
        *("--eval-env-kwargs", "g:8", "--eval-freq", "-1", "--eval-episodes", "7", "--n-eval-envs", "2"),
        *("--save-freq", "1_000", "--save-replay-buffer", "--vec-env", "subproc", "--device", "cpu"),
        *("-params", "learning_rate:lin_1e-3", "policy_kwargs:dict(activation_fn=nn.Tanh)"),
        *("policy_kwargs.net_arch:[8]", "--truncate-last-trajectory", "True"),
    )
    hyperparams = spec.pop("hyperparams")
    expected = {"algo": "sac", "env_id": "Pendulum-v1", "n_timesteps": 50_000, "env_kwargs": {"g": 9.5}}
    expected |= {"eval_env_kwargs": {"g": 8}, "eval_freq": 0, "n_eval_episodes": 7, "n_eval_envs": 2}
    expected |= {"save_freq": 1000, "save_replay_buffer": True, "vec_env_type": "subproc", "device": "cpu"}
    assert {key: spec[key] for key in expected} == expected
    assert hyperparams["learning_rate"] == "lin_0.001"
    assert [hyperparams["policy_kwargs"][key] for key in ("activation_fn", "net_arch")] == ["tanh", [8]]


def test_no_flags_mean_what_they_do_in_rl_zoo(rldeck):
    spec = rldeck.spec("-n", "-1", "--log-interval", "-1")
    assert [spec[key] for key in ("algo", "env_id", "preset", "n_timesteps")] == [
        *("ppo", "CartPole-v1", "tuned", 100_000)
    ]


def test_the_log_interval_counts_rollouts_or_episodes(rldeck):
    assert rldeck.spec("--log-interval", 3, "-params", "n_steps:64", "n_envs:4")["log_interval"] == 768
    assert rldeck.spec("--log-interval", -2, "-n", 9000)["log_interval"] == 9000
    outcome = rldeck("train", "--algo", "td3", "--env", "Pendulum-v1", "--log-interval", 4, "--dry-run")
    assert "log_interval: 800" in outcome.out
    assert "every 800 steps" in outcome.err


def test_flags_are_laid_over_a_spec_file(rldeck, monkeypatch):
    text = "algo: DQN\r\nenv_id: Acrobot-v1\r\nn_episodes: 9\r\nhyperparams: {gamma: 0.5, batch_size: 8}\r\n"
    Path("a.yaml").write_bytes(text.encode("utf-8-sig"))
    spec = rldeck.spec("a.yaml", "-n", 700, "-params", "gamma:0.7")
    assert (spec["algo"], spec["n_timesteps"], spec["n_episodes"]) == ("dqn", 700, None)
    assert (spec["hyperparams"]["gamma"], spec["hyperparams"]["batch_size"]) == (0.7, 8)

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert rldeck.spec("-")["n_episodes"] == 9

    Path("again.yaml").write_text(rldeck("train", "a.yaml", "--dry-run").out)
    assert rldeck.spec("again.yaml") == rldeck.spec("a.yaml")


def test_a_conf_file_replaces_the_preset(rldeck):
    file = require_rl_zoo() / "hyperparams" / "dqn.yml"
    spec = rldeck.spec("--env", "CartPole-v1", "-conf", file, "-params", "policy_kwargs.activation_fn:tanh")
    options = spec["hyperparams"]["policy_kwargs"]
    assert (spec["algo"], spec["preset"], spec["n_timesteps"]) == ("dqn", "defaults", 50_000)
    assert (options["net_arch"], options["activation_fn"]) == ([256, 256], "tanh")

    Path("mine.yml").write_text("Acrobot-v1: {n_timesteps: 1e3, gamma: 0.9, verbose: 1}", "utf-16")
    outcome = rldeck("train", "-conf", "mine.yml", "-params", "n_timesteps:2e3", "--dry-run", "--json")
    spec = json.loads(outcome.out)["spec"]
    assert (spec["env_id"], spec["n_timesteps"], spec["hyperparams"]["n_envs"]) == ("Acrobot-v1", 2000, 1)
    assert "verbose is left out" in outcome.err


def test_a_flag_without_meaning_says_what_to_use(rldeck):
    outcome = rldeck(
        "train", "--dry-run", "--storage", "a.db", "--track", "--wandb-project-name", "p", "--n-trials", 3
    )
    assert outcome.status == 0
    for advice in ("--url and --study-name", "rldeck export", "use --project", "rldeck tune"):
        assert advice in outcome.err


def test_each_wrong_field_gets_a_line(rldeck):
    outcome = rldeck("train", "--env", "CartPol-v1", "-params", "gama:0.9", "--json")
    assert outcome.status == 1
    assert [line.split(": ")[1] for line in outcome.err.splitlines()] == ["env_id", "hyperparams.gama"]
    assert "CartPole-v1" in outcome.err
    assert len(json.loads(outcome.out)["errors"]) == 2


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("train -n many", 2, "'many' is not a number"),
        ("train -n 1.5", 2, "not a whole number"),
        ("train --eval-frq 3", 2, "Did you mean --eval-freq?"),
        ("train -params gamma", 2, "key:value"),
        ("train -params n_steps:2**10", 2, "arithmetic"),
        ("train -params gamma:1e999", 2, "too large"),
        ("train -params policy_kwargs:open('made','w')", 2, "Only dict(...)"),
        ("train --seed 1 --seeds 1,2", 2, "not with a list"),
        ("train --seed 1 --seeds -3", 2, "at least 1"),
        ("train --trial-id 1", 2, "--study-name"),
        ("train -d -f logs", 2, "--detach"),
        ("train -d", 1, "rldeck up"),
        ("train absent.yaml", 1, "absent.yaml: No such file"),
        ("train bad.yaml", 1, "bad.yaml: Cannot read the document at line 2"),
        ("train -conf bad.yaml", 1, "bad.yaml: Cannot read the document at line 2"),
        ("train -conf rl_zoo3.hyperparams.python.ppo", 1, "imports no code"),
        ("train -i absent.zip", 1, "absent.zip: No such file"),
        ("train -f bad.yaml", 1, "bad.yaml"),
        ("compare a b -o a.doc", 2, ".html"),
        ("ls --url 127.0.0.1:port", 1, "is not an address"),
        ("ls --url 127.0.0.1:99999", 1, "is not an address"),
        ("ls --data-dir bad.yaml", 1, "as the data folder"),
    ],
)
def test_a_mistake_is_refused_before_any_server_starts(offline, arguments, status, cause):
    Path("bad.yaml").write_text("algo: ppo\n  env_id: [")
    outcome = offline(*arguments.split())
    assert (outcome.status, outcome.out) == (status, "")
    assert cause in outcome.err.splitlines()[0]
    assert not Path("data/rldeck.db").exists()
    assert not Path("made").exists()
