"""From the same weights, episodes and actions, `ppo_lstm` reaches sb3-contrib's new weights."""

import copy
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch

from rldeck_engine import Trainer
from rldeck_engine.algorithms.ppo_lstm.lstm import Sequences, step
from rldeck_engine.collect.randomness import derive_seed
from tests.engine.torch_learners.peers import assert_same_stats, assert_same_weights, sb3, sb3_weights
from tests.formats.cases import SHARED_CNN, SMALL_CNN, case
from tests.support.sb3 import sb3_class

N_ENVS, N_STEPS, ROLLOUTS = 3, 14, 2
SETTINGS = {"n_steps": N_STEPS, "batch_size": 16, "n_epochs": 2, "learning_rate": 3e-3, "ent_coef": 0.01}
NO_CRITIC_LSTM = {"enable_critic_lstm": False}
CASES = {
    "discrete": ("Choice", {}, {"batch_size": 42}),
    "two-layers": ("Vector", {"n_lstm_layers": 2, "lstm_hidden_size": 20}, {"clip_range_vf": 0.1}),
    "shared-gsde": ("Vector", NO_CRITIC_LSTM | {"shared_lstm": True}, {"use_sde": True}),
    "linear-critic": ("Parts", NO_CRITIC_LSTM | {"lstm_kwargs": {"bias": False}}, {}),
    "image-two-extractors": ("Picture", SMALL_CNN | {"share_features_extractor": False}, {}),
    "dict": ("Sights", SHARED_CNN, {}),
}


@pytest.mark.parametrize(
    ("name", "compute"),
    [*((name, "fused") for name in list(CASES)[:3]), *((name, "torch") for name in CASES)],
)
def test_collecting_and_updating(name, compute, monkeypatch):
    """Episodes terminate and are truncated, and the second rollout begins in the middle of some."""
    kind, networks, options = CASES[name]
    networks, options = {"lstm_hidden_size": 8, "net_arch": [8]} | networks, SETTINGS | options
    spec = case("ppo_lstm", kind, networks, n_envs=N_ENVS, **options)
    spec |= {"env_kwargs": {"max_episode_steps": 9}, "n_timesteps": ROLLOUTS * N_ENVS * N_STEPS}
    ours = Trainer(spec | {"compute": compute})
    assert ours.compute == compute
    env = sb3.common.vec_env.DummyVecEnv([lambda: gym.make(spec["env_id"], max_episode_steps=9)] * N_ENVS)
    policy = ours.spec.hyperparams.model_dump()["policy"]
    model = sb3_class("ppo_lstm")(policy, env, policy_kwargs=networks, seed=0, **options)
    model.set_logger(sb3.common.logger.Logger(None, []))
    env.seed(derive_seed(0, "training"))
    before = {name: values for name, values in sb3_weights(model).items() if name in ours.get_parameters()}
    ours.set_parameters(before)
    splits, actions, endings, stats = copy.deepcopy(ours.algorithm.rng), [], [], {}

    def update(rollout):
        actions.extend(rollout.actions.copy())
        endings.append(rollout.ended.copy())
        stats.update(type(ours.algorithm).update(ours.algorithm, rollout))
        return stats

    ours.algorithm.update = update
    ours.learn()
    model.policy.action_dist.get_actions = lambda deterministic: torch.from_numpy(actions.pop(0))
    beginnings = iter(np.ravel([splits.integers(N_ENVS * N_STEPS, size=2) for _ in range(ROLLOUTS)]))
    monkeypatch.setattr(np.random, "randint", lambda _: next(beginnings))
    model.learn(spec["n_timesteps"])

    assert np.count_nonzero(endings) > 8
    assert not endings[0][-1].all()
    assert_same_weights(model, ours.learner, before)
    logged = SimpleNamespace(**{name: float(value) for name, value in stats.items()})
    assert_same_stats(
        model, logged, ("loss", "value_loss", "entropy_loss", "approx_kl", "explained_variance")
    )


def test_uneven_sequences_give_what_single_steps_do_with_little_padding():
    lengths = np.array([1, 60, 2, 1, 7, *[1] * 40, 20, 3])
    firsts = lengths.cumsum() - lengths
    torch.manual_seed(0)
    lstm, features, states = (
        torch.nn.LSTM(3, 4, 2),
        torch.randn(lengths.sum(), 3),
        torch.randn(len(firsts), 16),
    )
    padded = []
    lstm.register_forward_pre_hook(lambda _, inputs: padded.append(inputs[0][..., 0].numel()))

    outputs = Sequences(firsts, len(features), torch.from_numpy)(lstm, features, states)

    for first, length, state in zip(firsts, lengths, states[:, None], strict=True):
        for row in range(first, first + length):
            expected, state = step(lstm, features[row, None], state)
            torch.testing.assert_close(outputs[row], expected[0])
    assert sum(padded) <= 4 * len(features) < lengths.max() * len(lengths) / 4
