"""A recurrent policy remembers its episode, and nothing before it, wherever it plays."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rldeck.spec import Catalogue, SpecError, resolve
from rldeck.spec.checks import networks_errors
from rldeck_engine import MismatchError, Policy, Trainer
from rldeck_engine.plugins import register_vector_env
from rldeck_engine.rendering import render_video
from tests.engine.training.toys import N_CUES, make_spec, one_hot, small_trainer

WAIT = 3


class Recall(gym.Env):
    """Shows a cue, then nothing for `WAIT` steps, and then pays 1 for naming the cue."""

    observation_space = spaces.Box(0, 1, (N_CUES,))
    action_space = spaces.Discrete(N_CUES + 1)

    def __init__(self, strict=False):
        self._strict = strict

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._cue, self._steps = int(self.np_random.integers(N_CUES)), 0
        return one_hot(self._cue), self._info()

    def _info(self):
        """Before the last step only one action is valid, which tells nothing."""
        self._valid = (np.arange(N_CUES + 1) < N_CUES) == (self._steps == WAIT)
        return {"action_mask": self._valid} if self._strict else {}

    def step(self, action):
        assert self._valid[action] or not self._strict
        self._steps += 1
        ended = self._steps > WAIT
        return 0 * one_hot(0), float(ended and action == self._cue), ended, False, self._info()


class Echo(gym.Env):
    """Always looks the same, and pays what the policy does. So a return shows what the policy remembered."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = action_space = spaces.Box(-9, 9, (1,))

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), float(action[0]), False, False, {}

    def render(self):
        return np.zeros((16, 16, 3), np.uint8)


def echoes(num_envs):
    """They reset on a step of their own, and each after another number of steps."""
    return gym.vector.SyncVectorEnv(
        [lambda limit=4 + index: gym.wrappers.TimeLimit(Echo(), limit) for index in range(num_envs)]
    )


gym.register("toys/Recall-v0", Recall)
gym.register("toys/Echo-v0", Echo, max_episode_steps=4)
register_vector_env("toys/Echoes-v0", echoes)
PLAIN = {"policy_kwargs": {"ortho_init": False, "n_lstm_layers": 2}}


@pytest.mark.parametrize(
    ("algo", "strict", "least", "most"),
    [("ppo_lstm", False, 1, 1), ("ppo_lstm", True, 1, 1), ("ppo", False, 0, 0.5)],
)
def test_a_cue_that_must_be_remembered_is_learned_only_with_a_memory(algo, strict, least, most):
    hyperparams = {"n_envs": 8, "n_steps": 18, "batch_size": 72, "n_epochs": 4, "learning_rate": 0.01}
    fields = {"env_id": "toys/Recall-v0", "env_kwargs": {"strict": strict}, "n_final_episodes": 60}
    with small_trainer(algo, 4000, hyperparams=hyperparams, **fields) as trainer:
        assert least <= trainer.learn().score.mean <= most


@pytest.mark.parametrize(
    "fields",
    [
        {"env_id": "toys/Recall-v0", "env_kwargs": {"strict": True}},
        {"env_id": "CartPole-v1", "vec_env_type": "compiled", "n_final_episodes": 2, "eval_freq": 64},
    ],
    ids=["masks", "compiled"],
)
def test_both_learners_train_alike(fields):
    fused, torch = (
        small_trainer("ppo_lstm", 128, hyperparams={"n_envs": 2, "ent_coef": 0.1}, compute=compute, **fields)
        for compute in ("fused", "torch")
    )
    first = fused.get_parameter_vector()
    assert fused.learn().score == torch.learn().score
    assert np.abs(fused.get_parameter_vector() - first).max() > 1e-3
    np.testing.assert_allclose(fused.get_parameter_vector(), torch.get_parameter_vector(), atol=1e-5)


def episode_of(policy, length):
    return [float(policy.predict([1.0], episode_start=step == 0)[0]) for step in range(length)]


@pytest.mark.parametrize("compute", ["fused", "torch"])
def test_predict_remembers_each_row_until_its_episode_starts(compute):
    policy = small_trainer("ppo_lstm", env_id="toys/Echo-v0", hyperparams=PLAIN, compute=compute).policy()
    episode = episode_of(policy, 4)
    assert len(set(episode)) == 4
    assert episode_of(policy, 4) == episode

    starts = [True, False, [False, True], False]
    actions = [policy.predict(np.ones((2, 1)), episode_start=flags)[:, 0] for flags in starts]
    np.testing.assert_allclose(np.transpose(actions), [episode, 2 * episode[:2]], atol=1e-7)

    policy.predict([1.0], episode_start=True)
    policy.predict([1.0], deterministic=False)
    policy.seed(1)
    policy.evaluate(1)
    assert policy.predict([1.0])[0] == episode[2]


def test_evaluations_and_videos_begin_each_episode_afresh(tmp_path):
    policy = small_trainer("ppo_lstm", env_id="toys/Echo-v0", hyperparams=PLAIN, n_eval_envs=2).policy()
    expected = pytest.approx(sum(episode_of(policy, 4)), abs=1e-6)
    assert policy.evaluate(5).returns == [expected] * 5
    assert render_video(policy, tmp_path / "echo.gif", episodes=3).returns == [expected] * 3


@pytest.mark.parametrize("compute", ["fused", "torch"])
def test_a_step_that_only_resets_leaves_nothing_to_remember(compute):
    hyperparams = PLAIN | {"n_envs": 3, "n_epochs": 1, "batch_size": 96}
    fields = {"env_id": "toys/Echoes-v0", "n_eval_envs": 3, "log_interval": 1, "compute": compute}
    with small_trainer("ppo_lstm", hyperparams=hyperparams, **fields) as trainer:
        evaluation, episode = trainer.evaluate(9), episode_of(trainer.policy(), 6)
        assert set(evaluation.lengths) == {4, 5, 6}
        np.testing.assert_allclose(
            evaluation.returns, [sum(episode[:n]) for n in evaluation.lengths], atol=1e-6
        )

        trainer.learn()
        history = trainer.algorithm.collector.history
        starts = np.count_nonzero(history.previous < 0)
        assert starts - 3 <= np.count_nonzero(~history.states.any(axis=1)) <= starts
        # An update's only minibatch sees the policy that collected it, if it rebuilds the same memories.
        assert max(value for _, value in trainer.writer.series["train/approx_kl"]) < 1e-7


def test_a_memory_is_not_handed_to_an_algorithm_that_would_not_keep_it(tmp_path):
    trainer = small_trainer("ppo_lstm")
    trainer.save_model(tmp_path / "model.zip")
    for algo in ("es", "ppo"):
        other = small_trainer(algo)
        assert [error.message for error in networks_errors(other.spec, trainer.spec)] == [
            "That run's networks are ppo_lstm's. Use ppo_lstm."
        ]
        with pytest.raises(MismatchError, match=r"Use ppo_lstm\."):
            other.start_from(tmp_path / "model.zip")
    wider = small_trainer("ppo_lstm", hyperparams={"policy_kwargs": {"lstm_hidden_size": 9}})
    wider.start_from(tmp_path / "model.zip")
    np.testing.assert_array_equal(wider.get_parameter_vector(), trainer.get_parameter_vector())
    assert wider.learn().finished


def test_the_lstms_start_as_torchs_do_whatever_ortho_init_says():
    spec = make_spec("ppo_lstm", hyperparams={"policy_kwargs": {"enable_critic_lstm": False}})
    weights, other = (Policy(Trainer(spec, seed).bundle()).get_parameters() for seed in (0, 1))
    for name, bound in {
        "lstm_actor.weight_hh_l0": 1 / 16,
        "lstm_actor.bias_ih_l0": 1 / 16,
        "critic.bias": 0.5,
    }.items():
        assert 0.95 * bound < np.abs(weights[name]).max() <= bound
        assert not np.array_equal(weights[name], other[name])


@pytest.mark.parametrize(
    ("networks", "field", "words"),
    [
        ({"shared_lstm": True}, "shared_lstm", "set enable_critic_lstm to false"),
        ({"lstm_hidden_size": 100_000}, "lstm_hidden_size", "A network of 80,0"),
        ({"lstm_kwargs": {"bidirectional": True}}, "lstm_kwargs.bidirectional", "Unknown key"),
    ],
)
def test_refusals(networks, field, words):
    with pytest.raises(SpecError) as refusal:
        resolve(make_spec("ppo_lstm", hyperparams={"policy_kwargs": networks}), Catalogue(memory=2**34))
    [error] = refusal.value.errors
    assert error.field == f"hyperparams.policy_kwargs.{field}"
    assert words in error.message


@pytest.mark.parametrize("given", ["CnnLstmPolicy", "CnnPolicy"])
def test_a_policy_is_written_by_sb3_contribs_name(given):
    spec = resolve(make_spec("ppo_lstm", hyperparams={"policy": given})).spec
    assert spec.model_dump(mode="json")["hyperparams"]["policy"] == "CnnLstmPolicy"
    assert spec.hyperparams.policy_kwargs.features_extractor_class == "nature_cnn"
