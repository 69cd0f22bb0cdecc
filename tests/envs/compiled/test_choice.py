"""Where a twin is used, what is said where it is not, and what a resume goes on in."""

import gymnasium as gym
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from rldeck.spec import Catalogue, resolve
from rldeck_engine import Callback, Trainer
from rldeck_engine.catalogue.probe import describe_env
from rldeck_engine.errors import CheckpointError

SHORT = {"algo": "a2c", "preset": "defaults", "n_timesteps": 400, "eval_freq": 0, "n_final_episodes": 1}
CARTPOLE = SHORT | {"env_id": "CartPole-v1"}
CHOICES = [
    ("CartPole-v1", {}, None),
    ("Pendulum-v1", {"env_kwargs": {"g": 9.81, "max_episode_steps": 20}}, None),
    ("CartPole-v1", {"hyperparams": {"frame_stack": 2, "normalize": True}}, None),
    ("CartPole-v1", {"hyperparams": {"env_wrapper": "time_feature"}}, "lacks the wrapper time_feature"),
    ("Taxi-v4", {"env_kwargs": {"fickle_passenger": True}}, "lacks the argument fickle_passenger"),
    ("FrozenLake-v1", {"env_kwargs": {"map_name": None}}, "draws a map of its own"),
]


def catalogue_with(env_id):
    return Catalogue(environments={env_id: describe_env(gym.spec(env_id), step=False)})


@pytest.mark.parametrize(("env_id", "fields", "obstacle"), CHOICES)
def test_a_twin_is_used_only_for_the_same_task_and_the_run_says_why_not(env_id, fields, obstacle):
    submission = SHORT | fields | {"env_id": env_id}
    stored = resolve(submission, catalogue_with(env_id)).spec
    assert stored.vec_env_type == ("dummy" if obstacle else "compiled")
    for spec in (stored, submission):  # from a server, and in a script
        with Trainer(spec) as trainer:
            assert trainer.spec.vec_env_type == stored.vec_env_type
            assert [obstacle in note for note in trainer.notes] == ([True] if obstacle else [])


def test_a_stored_spec_can_be_changed_to_one_that_has_no_twin():
    stored = resolve(CARTPOLE, catalogue_with("CartPole-v1")).spec
    changed = stored.model_dump(mode="json") | {"env_id": "Blackjack-v1"}
    changed["hyperparams"]["policy"] = "auto"
    resolution = resolve(changed, catalogue_with("Blackjack-v1"))
    assert resolution.spec.vec_env_type == "dummy"
    assert "vec_env_type is dummy, since Blackjack-v1 has no compiled form." in resolution.warnings


@pytest.fixture
def double_pay(monkeypatch):
    step = CartPoleEnv.step

    def doubled(self, action):
        obs, reward, *rest = step(self, action)
        return obs, 2 * reward, *rest

    return lambda: monkeypatch.setattr(CartPoleEnv, "step", doubled)


def test_a_worker_offers_no_twin_that_it_has_not_matched(double_pay):
    double_pay()
    resolution = resolve(CARTPOLE | {"vec_env_type": "compiled"}, catalogue_with("CartPole-v1"))
    assert resolution.spec.vec_env_type == "dummy"
    assert "differs from Gymnasium" in resolution.warnings[0]


def test_periodic_evaluations_play_in_the_twin_and_the_closing_one_in_gymnasiums(double_pay):
    pay = []

    class Watch(Callback):
        def on_evaluation(self, trainer, evaluation, is_best):
            pay.append(evaluation.returns[0] / evaluation.lengths[0])
            if len(pay) == 1:
                double_pay()

    fields = {"vec_env_type": "compiled", "eval_freq": 150, "n_eval_episodes": 1}
    with Trainer(CARTPOLE | fields, callbacks=[Watch()]) as trainer:
        score = trainer.learn().score
    assert (pay, score.returns[0] / score.lengths[0]) == ([1, 1], 2)


@pytest.mark.parametrize(("began", "asked"), [("dummy", "auto"), ("compiled", "dummy"), ("compiled", "auto")])
def test_a_run_goes_on_exactly_in_the_form_that_it_began_with(began, asked, tmp_path):
    spec = CARTPOLE | {"eval_freq": 300, "hyperparams": {"normalize": True, "n_envs": 2}}
    with Trainer(spec | {"vec_env_type": began}) as whole, Trainer(spec | {"vec_env_type": asked}) as resumed:
        whole.learn(steps=202)
        whole.save_state(tmp_path / "state")
        resumed.load_state(tmp_path / "state")
        assert (resumed.spec.vec_env_type, resumed.env.is_compiled) == (began, began == "compiled")
        assert resumed.learn().score == whole.learn().score
        assert resumed.get_parameter_vector().tobytes() == whole.get_parameter_vector().tobytes()
        assert resumed.writer.series["eval/mean_reward"] == whole.writer.series["eval/mean_reward"]
        assert resumed.notes == []


def test_a_compiled_run_does_not_go_on_in_another_task(double_pay):
    with Trainer(CARTPOLE | {"vec_env_type": "compiled"}) as trainer:
        state = trainer.state_dict()
    double_pay()
    with Trainer(trainer.spec) as trainer, pytest.raises(CheckpointError, match="differs from Gymnasium"):
        trainer.load_state_dict(state)
