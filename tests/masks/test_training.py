"""A strict environment gets no invalid action from a training, its evaluations or its resume."""

import numpy as np
import pytest

from rldeck.spec import SpecError
from rldeck_engine import CheckpointError, Trainer
from rldeck_engine.algorithms import base
from rldeck_engine.envs import EnvError
from rldeck_engine.training import evaluation
from tests.masks.subjects import MASKING, spec_for
from tests.support.plugins.strict import Strict

PAIR = {"sizes": [3, 4]}
VECTOR, COMPILED = "StrictVector-v0", "CompiledStrict-v0"


def train(spec, pause_in=None):
    """The weights, after evaluations of both kinds. With a folder, a new trainer takes over halfway."""
    if pause_in:
        with Trainer(spec) as trainer:
            trainer.learn(steps=75)
            trainer.save_state(pause_in / "state")
    with Trainer(spec) as trainer:
        if pause_in:
            trainer.load_state(pause_in / "state")
        trainer.learn()
        trainer.evaluate(4, deterministic=False)
        assert trainer.spec.hyperparams.action_masking is True
        assert trainer.algorithm.n_updates > 0
        return trainer.get_parameter_vector()


@pytest.mark.parametrize("compute", ["auto", "torch"])
@pytest.mark.parametrize("algo", MASKING)
def test_every_algorithm_masks_on_both_learners_and_resumes_exactly(algo, compute, tmp_path):
    spec = spec_for(algo, compute=compute)
    np.testing.assert_array_equal(train(spec, tmp_path), train(spec))


@pytest.mark.parametrize(
    ("env_id", "hyperparams", "gives"),
    [
        ("CartPole-v1", {"env_wrapper": "hidden_masks"}, True),
        ("Taxi-v4", {"normalize": {"norm_obs": False}}, True),
        (VECTOR, {}, True),
        (COMPILED, {}, True),
        ("CartPole-v1", {}, False),
    ],
    ids=str,
)
def test_an_algorithm_that_cannot_mask_says_so_when_it_starts(env_id, hyperparams, gives, caplog):
    with Trainer(spec_for("trpo", env_id, hyperparams)) as trainer:
        trainer.learn(steps=0)
    said = f"{env_id} gives action masks, but they are not used. trpo cannot mask actions."
    assert (said in trainer.notes, said in caplog.messages) == (gives, gives)


def test_the_environment_is_strict():
    unmasked = spec_for("ppo", hyperparams={"action_masking": False})
    with Trainer(unmasked) as trainer, pytest.raises(RuntimeError, match="is invalid"):
        trainer.learn()


@pytest.mark.parametrize(
    ("env_kwargs", "hyperparams", "compute"),
    [
        ({"source": "info", "start": -2}, {}, "fused"),
        ({"source": "info", **PAIR}, {"normalize": True}, "fused"),
        (PAIR, {}, "torch"),
        ({"source": "observation"}, {"frame_stack": 2, "normalize": True}, "fused"),
        ({"source": "observation"}, {"env_wrapper": {"select_key": {"key": "observation"}}}, "fused"),
        ({"source": "observation", **PAIR}, {"env_wrapper": "flat_obs"}, "fused"),
        ({"source": "info", **PAIR}, {"env_wrapper": "frame_skip"}, "fused"),
        ({"source": "observation", "start": 3}, {"env_wrapper": ["flat_obs", "frame_skip"]}, "fused"),
    ],
    ids=str,
)
def test_masks_come_from_any_source_and_through_wrappers(env_kwargs, hyperparams, compute, tmp_path):
    spec = spec_for("ppo", hyperparams=hyperparams, env_kwargs=env_kwargs, compute=compute)
    np.testing.assert_array_equal(train(spec, tmp_path), train(spec))


@pytest.mark.parametrize(("masking", "steps"), [(True, 2), (False, 9)])
def test_a_skip_ends_where_its_action_becomes_invalid(masking, steps):
    hyperparams = {"env_wrapper": {"frame_skip": {"skip": 9}}, "action_masking": masking}
    with Trainer(spec_for("ppo", "Taxi-v4", hyperparams)) as trainer:
        env = trainer.policy().make_env()
    env.reset(seed=0)
    env.unwrapped.s = env.unwrapped.encode(2, 2, 0, 1)  # two rows from the southern wall
    assert env.step(0)[1] == -steps


@pytest.mark.parametrize(
    ("env_id", "wrappers", "said"),
    [
        ("Strict-v0", "gymnasium.wrappers.MaxAndSkipObservation", "MaxAndSkipObservation would repeat"),
        ("CartPole-v1", ["frame_skip", "hidden_masks"], "put that before frame_skip"),
    ],
)
def test_a_repetition_that_cannot_see_the_masks_is_refused(env_id, wrappers, said):
    with pytest.raises(EnvError, match=said):
        train(spec_for("ppo", env_id, {"env_wrapper": wrappers}))


def stored_transitions(spec):
    with Trainer(spec) as trainer:
        trainer.learn()
        return trainer.algorithm.buffer.sample(np.random.default_rng(0), 2000)


@pytest.mark.parametrize(
    ("env_id", "env_kwargs", "hyperparams"),
    [
        ("Strict-v0", {}, {}),
        ("Strict-v0", {}, {"n_steps": 3, "replay_buffer_class": "PrioritizedReplayBuffer"}),
        (COMPILED, {}, {}),
        *((VECTOR, {"mode": "NextStep", "source": each}, {}) for each in ("method", "info", "observation")),
        *((VECTOR, {"mode": "Disabled", "source": each}, {}) for each in ("method", "info")),
        *((VECTOR, {"mode": "SameStep", "source": each}, {}) for each in ("info", "observation")),
    ],
    ids=str,
)
def test_a_replayed_transition_has_the_mask_of_its_next_observation(env_id, env_kwargs, hyperparams):
    """Also where it was truncated, and the environment has gone on to another episode."""
    sample = stored_transitions(spec_for("dqn", env_id, hyperparams, env_kwargs=env_kwargs))
    shown = sample.next_observations
    shown, goes_on = shown["observation"] if isinstance(shown, dict) else shown, sample.discounts > 0
    np.testing.assert_array_equal(sample.next_masks[goes_on], shown[goes_on])
    assert sample.next_masks[~goes_on].all()
    assert 0 < goes_on.mean() < 1


def test_idle_steps_leave_masks_and_samples_in_line():
    train(spec_for("ppo", VECTOR, env_kwargs={"source": "info", **PAIR}))


def test_a_vector_environment_that_cannot_tell_a_truncations_mask_says_so():
    with pytest.raises(EnvError, match="resets in the same step"):
        train(spec_for("dqn", VECTOR, env_kwargs={"mode": "SameStep"}))


@pytest.mark.slow
def test_subprocesses_give_the_same_masks(tmp_path):
    spec = spec_for("dqn", env_kwargs={"source": "info"})
    np.testing.assert_array_equal(train(spec | {"vec_env_type": "subproc"}, tmp_path), train(spec))


@pytest.mark.parametrize(
    ("algo", "env_id", "env_kwargs"),
    [
        *((algo, COMPILED, {}) for algo in MASKING),
        ("ppo", COMPILED, {"choices": 2}),
        ("dqn", COMPILED, {"stuck_at": 9}),
    ],
    ids=str,
)
def test_compiled_collection_masks_as_pythons_does(algo, env_id, env_kwargs, tmp_path, monkeypatch):
    spec = spec_for(algo, env_id, env_kwargs=env_kwargs, vec_env_type="compiled")
    leapt = train(spec, tmp_path)
    for module in (base, evaluation):
        monkeypatch.setattr(module, "stepper_for", lambda *_: None)
    np.testing.assert_array_equal(leapt, train(spec))


def test_taxis_twin_gives_gymnasiums_masks():
    spec = spec_for("ppo", "Taxi-v4", n_final_episodes=0, eval_freq=0)
    np.testing.assert_array_equal(
        *(train(spec | {"vec_env_type": kind}) for kind in ("compiled", "dummy")), strict=True
    )


@pytest.mark.parametrize(
    ("env_id", "env_kwargs", "where"),
    [
        ("Strict-v0", {"stuck_at": 6}, r"At step 6 of an episode, the environment's action_masks\(\)"),
        ("Strict-v0", {"stuck_at": 0, "source": "info"}, r"After a reset, the environment's info\["),
        ("Strict-v0", {"stuck_at": 2, **PAIR}, "At step 2 .*"),
        (VECTOR, {"stuck_at": 6, "source": "observation"}, "At step 6 .* obs.*"),
        (COMPILED, {"stuck_at": 6}, "At step 6 .*"),
        (COMPILED, {"stuck_at": 3, "choices": 2}, "At step 3 .*"),
    ],
    ids=str,
)
def test_a_mask_with_no_valid_action_fails_with_the_step(env_id, env_kwargs, where):
    with pytest.raises(EnvError, match=f"{where}.* allows no action"):
        train(spec_for("ppo", env_id, env_kwargs=env_kwargs))


def test_nothing_follows_a_truncation_that_leaves_no_action():
    sample = stored_transitions(spec_for("dqn", env_kwargs={"stuck_at": 9}))
    is_stuck = ~sample.next_observations.any(axis=1)
    np.testing.assert_array_equal(sample.discounts == 0, is_stuck)
    assert is_stuck.any()


@pytest.mark.parametrize(
    ("env_id", "fields", "said"),
    [
        ("CartPole-v1", {"vec_env_type": "dummy"}, "is missing. Give it from reset"),
        ("CartPole-v1", {"vec_env_type": "compiled"}, "is missing. Give it from reset"),
        ("Pendulum-v1", {}, "Only Discrete and MultiDiscrete actions can be masked"),
    ],
)
def test_masks_that_are_asked_for_must_be_there(env_id, fields, said):
    with pytest.raises((EnvError, SpecError), match=said):
        train(spec_for("ppo", env_id, {"action_masking": True}, **fields))


def test_a_resume_replays_no_action_that_has_become_invalid(monkeypatch):
    spec = spec_for("ppo", env_kwargs={"stuck_at": 99})
    with Trainer(spec) as trainer:
        trainer.learn(steps=16)
        state = trainer.state_dict()
    reset = Strict.reset
    monkeypatch.setattr(Strict, "reset", lambda self, **_: reset(self, seed=123))
    with Trainer(spec) as resumed:
        resumed.load_state_dict(state)
        resumed.learn()
    assert "The resume is not exact" in resumed.notes[0]


def test_a_state_of_the_first_release_resumes_unmasked():
    spec = spec_for("ppo", "Taxi-v4", vec_env_type="dummy", n_final_episodes=0, eval_freq=0)
    with Trainer(spec | {"hyperparams": spec["hyperparams"] | {"action_masking": False}}) as old:
        old.learn(steps=75)
        state = old.state_dict()
        del state["identity"]["action_masking"]
        with Trainer(spec) as resumed:
            resumed.load_state_dict(state)
            resumed.learn()
        old.learn()
    assert resumed.spec.hyperparams.action_masking is False
    np.testing.assert_array_equal(resumed.get_parameter_vector(), old.get_parameter_vector())


def test_a_replay_buffer_without_masks_is_refused(tmp_path):
    with Trainer(spec_for("dqn", "Taxi-v4", {"action_masking": False}, vec_env_type="dummy")) as unmasked:
        unmasked.learn(steps=10)
        unmasked.save_replay_buffer(tmp_path / "buffer")
    masked = Trainer(spec_for("dqn", "Taxi-v4", vec_env_type="dummy"))
    with masked, pytest.raises(CheckpointError, match="filled without action masks"):
        masked.load_replay_buffer(tmp_path / "buffer")


def test_qrdqns_targets_follow_the_masks_alike_on_both_learners():
    losses = {}
    for compute in ("fused", "torch"):
        with Trainer(spec_for("qrdqn", compute=compute)) as trainer:
            trainer.learn(steps=36)  # before any update
            qrdqn = trainer.algorithm
            qrdqn.learning_rate, batches = 0.0, qrdqn.collector.sample(np.random.default_rng(0), 2, 32)
            unmasked = batches._replace(next_masks=None)
            losses[compute] = [float(qrdqn.learn(each)["loss"]) for each in (batches, unmasked)]
    assert losses["fused"] == pytest.approx(losses["torch"], rel=1e-5)
    assert losses["fused"][0] != pytest.approx(losses["fused"][1], rel=1e-4)
