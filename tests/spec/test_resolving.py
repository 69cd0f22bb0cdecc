import json
import subprocess
import sys

import pytest
from pydantic import ValidationError

from rldeck.spec import (
    BUILT_IN_ALGORITHMS,
    Catalogue,
    SpaceInfo,
    SpecError,
    fit_spaces,
    load_spec,
    merge_catalogues,
    resolve,
)
from rldeck.spec.code import training_names

CARTPOLE = {"algo": "ppo", "env_id": "CartPole-v1"}


def hyperparams_of(algo="ppo", **given):
    return resolve({"algo": algo, "env_id": "Any-v0", "hyperparams": given}).spec.hyperparams


def test_two_fields_are_enough(catalogue):
    result = resolve({"algo": "PPO", "env_id": "FrozenLake-v1"}, catalogue)
    assert (result.name, result.project, result.labels, result.seeds) == (
        "ppo-FrozenLake-v1",
        "default",
        [],
        [0],
    )
    spec = result.spec
    assert (spec.algo, spec.preset, spec.n_timesteps) == ("ppo", "defaults", 100_000)
    assert (spec.save_freq, spec.log_interval, spec.deterministic_eval) == (10_000, 1000, True)
    assert result.warnings == []


def test_priority_belongs_to_the_experiment():
    assert resolve(CARTPOLE | {"priority": -5}).priority == -5


def test_seeds_are_a_count_or_a_list():
    assert resolve(CARTPOLE | {"seeds": 3}).seeds == [0, 1, 2]
    assert resolve(CARTPOLE | {"seeds": [7, 2]}).seeds == [7, 2]


def test_a_budget_of_episodes_replaces_the_presets_steps():
    spec = resolve(CARTPOLE | {"n_episodes": 200}).spec
    assert (spec.n_timesteps, spec.n_episodes, spec.save_freq, spec.log_interval) == (None, 200, "auto", 20)


@pytest.mark.parametrize("algo", BUILT_IN_ALGORITHMS)
def test_a_resolved_spec_round_trips_and_can_be_submitted_again(algo, catalogue):
    given = {
        "algo": algo,
        "env_id": "Pendulum-v1" if "box" in BUILT_IN_ALGORITHMS[algo].action_spaces else "CartPole-v1",
        "callbacks": [{"evaluate": {"tag": "eval_again"}}, "best_training_return"],
        "trained_agent": {"run": "abc", "checkpoint": 5000},
        "hyperparams": {"normalize": True, "env_wrapper": "time_feature", "frame_stack": 2},
    }
    spec = resolve(given, catalogue).spec
    stored = json.loads(json.dumps(spec.model_dump(mode="json"), allow_nan=False))
    assert load_spec(stored) == spec
    assert resolve(stored, catalogue).spec == spec
    with pytest.raises(ValidationError):
        spec.hyperparams.n_envs = 2


@pytest.mark.parametrize(
    ("env_id", "wrappers", "policy", "layers"),
    [
        ("CartPole-v1", [], "MlpPolicy", (64, 64)),
        ("ALE/Pong-v5", ["atari"], "CnnPolicy", ()),
        ("ALE/Pong-v5", ["atari", "flat_obs"], "MlpPolicy", (64, 64)),
        ("parking-v0", [], "MultiInputPolicy", (64, 64)),
        ("parking-v0", [{"select_key": {"key": "observation"}}], "MlpPolicy", (64, 64)),
        ("Tiny-v0", [], "MlpPolicy", (64, 64)),
    ],
)
def test_the_policy_follows_the_wrapped_observations(env_id, wrappers, policy, layers, catalogue):
    given = {"algo": "ppo", "env_id": env_id, "preset": "defaults", "hyperparams": {"env_wrapper": wrappers}}
    hyperparams = resolve(given, catalogue).spec.hyperparams
    assert (hyperparams.policy, hyperparams.policy_kwargs.layers.actor) == (policy, layers)


def test_arguments_that_may_change_the_spaces_put_the_check_off(catalogue):
    spec = resolve(
        {"algo": "sac", "env_id": "LunarLander-v3", "env_kwargs": {"continuous": True}}, catalogue
    ).spec
    assert spec.hyperparams.policy == "auto"
    vector = SpaceInfo(kind="box", shape=(8,))
    assert fit_spaces(spec, vector, vector).hyperparams.policy_kwargs.layers.critic == (256, 256)
    with pytest.raises(SpecError, match="sac needs Box actions"):
        fit_spaces(spec, vector, SpaceInfo(kind="discrete", n=4))


def test_atari_is_evaluated_stochastically_and_skips_frames_once(catalogue):
    spec = resolve({"algo": "dqn", "env_id": "ALE/Pong-v5", "eval_env_kwargs": {"mode": 1}}, catalogue).spec
    assert not spec.deterministic_eval
    assert (spec.env_kwargs, spec.eval_env_kwargs) == ({"frameskip": 1}, {"frameskip": 1, "mode": 1})
    assert resolve({"algo": "dqn", "env_id": "PongNoFrameskip-v4"}, catalogue).spec.env_kwargs == {}


def test_an_environment_that_is_only_vectorised_is_run_that_way(catalogue):
    assert resolve({"algo": "ppo", "env_id": "Batched-v0"}, catalogue).spec.vec_env_type == "native"


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("3e-4", [3e-4] * 4),
        ("lin_4", [4, 3, 2, 0]),
        ("cos_4", [4, 2 + 2**0.5, 2, 0]),
        ({"schedule": "linear", "start": 3, "end": 1, "end_fraction": 0.5}, [3, 2, 1, 1]),
        ({"schedule": "piecewise", "points": [[0.1, 1], [0.4, 3], [1, 9]]}, [1, 2, 4, 9]),
        ({"schedule": "piecewise", "points": [[0, 1], [0.5, 3]], "interpolate": False}, [1, 1, 3, 3]),
    ],
)
def test_schedules(written, values):
    schedule = hyperparams_of(learning_rate=written).learning_rate
    assert [schedule.at(progress) for progress in (0, 0.25, 0.5, 1)] == pytest.approx(values)
    assert schedule.at(1.2) == schedule.at(1)
    assert hyperparams_of(learning_rate=schedule.written()).learning_rate == schedule


def test_rl_zoos_value_forms():
    hyperparams = hyperparams_of(
        "sac",
        buffer_size=1e5,
        train_freq=[1, "episode"],
        ent_coef="auto_0.1",
        normalize="{'norm_obs': True, 'norm_reward': False}",
        policy_kwargs="dict(log_std_init=-3.5,\n activation_fn=nn.LeakyReLU, "
        "net_arch=dict(pi=[8], qf=[16, 4]))",
        env_wrapper=[{"rl_zoo3.wrappers.HistoryWrapper": {"horizon": 3}}],
        gamma=0.9,
    )
    kwargs = hyperparams.policy_kwargs
    assert (kwargs.log_std_init, kwargs.activation_fn) == (-3.5, "leaky_relu")
    assert (kwargs.layers.actor, kwargs.layers.critic) == ((8,), (16, 4))
    assert (hyperparams.buffer_size, hyperparams.train_freq.unit) == (100_000, "episode")
    assert (hyperparams.learns_ent_coef, hyperparams.initial_ent_coef) == (True, 0.1)
    assert (hyperparams.normalize.norm_reward, hyperparams.normalization_gamma) == (False, 0.9)
    assert hyperparams.env_wrapper[0].written() == {"history": {"horizon": 3}}


def test_an_entrys_budget_arguments_and_callbacks_are_kept():
    entry = {"n_timesteps": 2e4, "env_kwargs": "dict(a=1, b=2)", "callback": "best_training_return"}
    spec = resolve(CARTPOLE | {"hyperparams": entry, "env_kwargs": {"b": 3}, "callbacks": ["mine"]}).spec
    assert (spec.n_timesteps, spec.env_kwargs) == (20_000, {"a": 1, "b": 3})
    assert [callback.name for callback in spec.callbacks] == ["best_training_return", "mine"]
    assert len(entry) == 3


def test_an_environment_that_only_evaluations_are_given_is_pinned_too():
    inner = {"env_kwargs": {"inner": "Easy-v0"}, "eval_env_kwargs": {"inner": "Hard-v0"}}
    names = training_names(resolve({"algo": "ppo", "env_id": "Outer-v0"} | inner).spec)
    assert (names["env:Easy-v0"], names["env:Hard-v0"]) == ("env_kwargs", "eval_env_kwargs")


def test_merged_catalogues_offer_what_any_worker_has(catalogue):
    small = Catalogue(unavailable={"CartPole-v1": "no"}, devices=("cuda:0",), memory=1, allow_paths=True)
    merged = merge_catalogues([small, catalogue])
    assert (merged.memory, merged.allow_paths, list(merged.unavailable)) == (8 * 10**9, False, ["Broken-v0"])
    assert resolve(CARTPOLE | {"device": "cuda"}, merged).spec.device == "cuda"


def test_the_package_imports_nothing_heavy():
    program = "import sys, rldeck.spec; print({'numpy', 'gymnasium', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
