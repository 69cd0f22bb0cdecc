"""ARS beside sb3-contrib's, and its linear policy."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from rldeck.spec import SpecError, resolve
from rldeck_engine import Trainer
from rldeck_engine.formats.sb3 import write_sb3
from tests.engine.training.toys import make_spec
from tests.support.sb3 import sb3_class


class Slide(gym.Env):
    """Every episode starts alike, and its length and its return depend on the actions."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (2,)), gym.spaces.Box(-1, 3, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.float32([1, -0.5])
        return self.place, {}

    def step(self, action):
        self.place = self.place + np.float32(0.2) * action
        return self.place, float(self.place[1] - action[0] ** 2), bool(self.place[0] > 1.8), False, {}


gym.register("toys/Slide-v0", Slide, max_episode_steps=8)


@pytest.mark.parametrize("compute", ["fused", "torch"])
@pytest.mark.parametrize(
    "hyperparams",
    [
        {"policy_kwargs": {"net_arch": [6]}, "zero_policy": False, "n_top": 2, "alive_bonus_offset": -0.7},
        {"policy": "LinearPolicy", "n_eval_episodes": 2},
    ],
    ids=["mlp", "linear"],
)
def test_an_iteration_gives_sb3_contribs_weights(hyperparams, compute, tmp_path, monkeypatch):
    hyperparams = {"n_delta": 5, "delta_std": 0.4, "learning_rate": 0.1} | hyperparams
    trainer = Trainer(make_spec("ars", "toys/Slide-v0", hyperparams=hyperparams, compute=compute))
    write_sb3(trainer.bundle(), tmp_path / "model.zip")
    model = sb3_class("ars").load(tmp_path / "model.zip", gym.make("toys/Slide-v0"))
    trainer.learn(steps=1)
    names = [name for name, _ in model.policy.named_parameters()]
    ars, before = trainer.algorithm, trainer.get_parameters()
    # Ours is a vector in the alphabetical order of the names.
    ends = dict(zip(before, np.cumsum([values.size for values in before.values()]), strict=True))
    order = np.concatenate([np.arange(ends[name] - before[name].size, ends[name]) for name in names])
    directions = torch.tensor(np.array([ars.noise(number)[order] for number in range(5)]))
    monkeypatch.setattr(torch, "normal", lambda **_: directions)

    while not ars.n_updates:
        trainer.learn(steps=1)
    model.learn(1)

    assert (trainer.compute, trainer.step) == (compute, model.num_timesteps)
    for name, theirs in model.policy.state_dict().items():
        assert np.abs(theirs.numpy() - before[name]).max() > 0.01
        np.testing.assert_allclose(trainer.get_parameters()[name], theirs, atol=1e-5)


def test_a_linear_policy_is_one_matrix_that_starts_at_zero():
    weights = Trainer({"algo": "ars", "env_id": "CartPole-v1"}).get_parameters()
    np.testing.assert_equal(weights, {"action_net.0.weight": np.zeros((2, 4))})


def test_a_linear_policy_does_not_take_the_presets_hidden_layer():
    linear = {"algo": "ars", "env_id": "Pendulum-v1", "hyperparams": {"policy": "LinearPolicy"}}
    with pytest.raises(SpecError, match="LinearPolicy has no hidden layers"):
        resolve(linear)
    linear["hyperparams"]["policy_kwargs"] = {"net_arch": [], "with_bias": True}
    kwargs = resolve(linear).spec.hyperparams.policy_kwargs
    assert (kwargs.with_bias, kwargs.squash_output) == (True, False)


def test_returns_that_are_all_alike_move_nothing():
    trainer = Trainer(make_spec("ars", "toys/Constant-v0", 50, hyperparams={"n_delta": 2}))
    trainer.learn()
    assert trainer.algorithm.n_updates == 2
    assert not trainer.get_parameter_vector().any()


def test_weights_that_are_set_within_a_generation_are_kept():
    trainer = Trainer(make_spec("ars", "toys/Constant-v0", 50, hyperparams={"n_delta": 2}))
    trainer.learn(steps=7)
    trainer.set_parameter_vector(np.ones_like(trainer.get_parameter_vector()))
    trainer.learn()
    assert (trainer.algorithm.n_updates, set(trainer.get_parameter_vector())) == (2, {1})
