"""The details of collection that decide scores."""

import numpy as np
import pytest

from rldeck_engine import Callback
from rldeck_engine.collect.action_noise import ActionNoise
from tests.engine.training.toys import small_trainer

CONSTANT = {"env_id": "toys/Constant-v0"}
CONTINUOUS = {"env_id": "toys/Constant-v0", "env_kwargs": {"continuous": True, "length": 50}}


def actions_taken(trainer):
    return np.ravel(trainer.env._slots[0].env.unwrapped.actions)


def spy(target, method):
    """The arguments of each call, which still goes through."""
    calls, original = [], getattr(target, method)

    def record(*arguments):
        calls.append(arguments)
        return original(*arguments)

    setattr(target, method, record)
    return calls


@pytest.mark.parametrize(("ending", "value"), [("terminated", 1.0), ("truncated", 2.0)])
@pytest.mark.parametrize("algo", ["a2c", "dqn"])
def test_values_are_bootstrapped_through_truncation_only(algo, ending, value):
    hyperparams = {"gamma": 0.5, "learning_rate": "lin_1e-2"}
    trainer = small_trainer(
        algo, 2000, hyperparams=hyperparams, **CONSTANT, env_kwargs={"length": 1, "ending": ending}
    )
    trainer.learn()
    if algo == "a2c":
        learned = trainer.learner.values(np.ones((1, 1), np.float32))[0]
    else:
        weights, hidden = trainer.get_parameters(), np.ones(1)
        for layer in (0, 2, 4):
            hidden = weights[f"q_net.q_net.{layer}.weight"] @ np.maximum(hidden, 0)
            hidden += weights[f"q_net.q_net.{layer}.bias"]
        learned = hidden.max()
    assert learned == pytest.approx(value, abs=0.1)


def test_warm_up_is_uniform_over_the_action_space_and_stored_scaled():
    trainer = small_trainer(
        "td3", 600, hyperparams={"learning_starts": 600, "buffer_size": 600}, **CONTINUOUS
    )
    trainer.learn()
    actions = actions_taken(trainer)
    assert np.histogram(actions, bins=4, range=(2, 6))[0].min() > 110
    np.testing.assert_allclose(
        trainer.algorithm.buffer.state_dict()["actions"].ravel(), actions / 2 - 2, atol=1e-6
    )
    assert trainer.notes == ["Training ended before the first update, so the policy has learned nothing."]


def test_on_policy_actions_are_clipped_for_the_environment_but_not_for_the_update():
    trainer = small_trainer("ppo", 32, **CONTINUOUS)
    updates = spy(trainer.algorithm, "optimize")
    trainer.learn()
    sampled = updates[0][0].actions.ravel()
    assert sampled.min() < 0
    np.testing.assert_array_equal(actions_taken(trainer), sampled.clip(2, 6))


@pytest.mark.parametrize(("algo", "hyperparams"), [("ppo", {"n_steps": 32}), ("sac", {"train_freq": 32})])
@pytest.mark.parametrize(("every", "distinct"), [(-1, 1), (8, 4), (5, 7)])
def test_state_dependent_noise_is_held_between_samplings(algo, hyperparams, every, distinct):
    extra = {"policy_kwargs": {"squash_output": True}} if algo == "ppo" else {"use_sde_at_warmup": True}
    hyperparams = {"use_sde": True, "sde_sample_freq": every, **hyperparams, **extra}
    hyperparams.setdefault("policy_kwargs", {})["log_std_init"] = -2
    trainer = small_trainer(algo, 32, hyperparams=hyperparams, **CONTINUOUS)
    trainer.learn()
    assert len(set(actions_taken(trainer))) == distinct


@pytest.mark.parametrize("kind", ["normal", "ornstein-uhlenbeck"])
def test_action_noise_is_distributed_as_stable_baselines3s(kind):
    sb3 = pytest.importorskip("stable_baselines3.common.noise")
    make = sb3.NormalActionNoise if kind == "normal" else sb3.OrnsteinUhlenbeckActionNoise
    np.random.seed(0)
    theirs = make(np.zeros(4000), np.full(4000, 0.1))
    ours = ActionNoise(kind, 0.1, (1, 4000), np.random.default_rng(0))
    for _ in range(200):
        expected, actual = theirs(), ours.add_to(np.zeros((1, 4000), np.float32))
    assert actual.std() == pytest.approx(expected.std(), rel=0.05)
    theirs.reset(), ours.reset(np.array([True]))
    assert ours.add_to(np.zeros((1, 4000), np.float32)).std() == pytest.approx(theirs().std(), rel=0.05)


@pytest.mark.parametrize(
    "hyperparams",
    [
        {"train_freq": 4, "gradient_steps": 1},
        {"train_freq": 7, "gradient_steps": -1, "n_envs": 3},
        {"train_freq": [2, "episode"], "gradient_steps": -1},
        {"train_freq": 50, "gradient_steps": 40},
    ],
)
def test_steps_updates_and_target_copies_are_counted_as_in_stable_baselines3(hyperparams, monkeypatch):
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_util import make_vec_env

    trainer = small_trainer("dqn", 160, hyperparams=hyperparams, **CONSTANT)
    copies = spy(trainer.algorithm.target, "update")
    trainer.learn()

    their_copies = []
    monkeypatch.setattr("stable_baselines3.dqn.dqn.polyak_update", lambda *_: their_copies.append(1))
    options = {key: tuple(value) if isinstance(value, list) else value for key, value in hyperparams.items()}
    env = make_vec_env(lambda: trainer.policy().make_env(), options.pop("n_envs", 1))
    model = sb3.DQN(
        "MlpPolicy", env, learning_starts=30, target_update_interval=50, buffer_size=200, **options
    )
    model.learn(160)

    # SB3 copies the batch-norm statistics in a second call.
    assert (trainer.step, trainer.algorithm.n_updates, 2 * len(copies)) == (
        model.num_timesteps,
        model._n_updates,
        len(their_copies),
    )


def test_the_target_can_follow_episodes():
    hyperparams = {"target_update_unit": "episode", "target_update_interval": 4}
    trainer = small_trainer("dqn", 200, hyperparams=hyperparams, **CONSTANT)
    copies = spy(trainer.algorithm.target, "update")
    trainer.learn()
    assert len(copies) == 200 // 5 // 4


def test_epsilon_falls_linearly_and_is_what_the_agent_explores_with():
    hyperparams = {"exploration_fraction": 0.25, "exploration_final_eps": 0.2, "gradient_steps": 0}
    trainer = small_trainer("dqn", 4000, hyperparams=hyperparams, **CONSTANT)
    trainer.learn()
    for step, epsilon in trainer.writer.series["rollout/exploration_rate"]:
        assert epsilon == pytest.approx(max(1 - 0.8 * step / 1000, 0.2))
    greedy = trainer.predict([1.0])
    assert np.mean(actions_taken(trainer)[1000:] != greedy) == pytest.approx(0.1, abs=0.02)


def test_replay_is_normalised_with_the_statistics_at_sampling():
    trainer = small_trainer("sac", 100, hyperparams={"normalize": True})
    trainer.learn()
    buffer, normalizer = trainer.algorithm.buffer, trainer.env.normalizer
    normalizer.obs_stats["obs"].mean[:], normalizer.obs_stats["obs"].var[:] = 1, 4
    normalizer.return_stats.var[...] = 25
    sample, stored = buffer.sample(np.random.default_rng(0), 20), buffer.state_dict()
    raw = stored["observations"]["obs"]["before"][sample.indices, 0]
    np.testing.assert_allclose(sample.observations, (raw - 1) / 2, atol=1e-5)
    np.testing.assert_allclose(sample.rewards, stored["rewards"][sample.indices, 0] / 5, atol=1e-5)


def test_evolution_moves_the_acting_weights_only_between_generations():
    class Watch(Callback):
        def on_step(self, trainer):
            seen.setdefault(trainer.algorithm.n_updates, set()).add(trainer.get_parameter_vector().tobytes())

    seen = {}
    trainer = small_trainer("es", 100, hooks=[Watch()], **CONSTANT)
    before = trainer.get_parameters()
    trainer.learn()
    assert [len(vectors) for vectors in seen.values()] == [1] * (1 + 100 // (4 * 5))
    changed = {name for name, values in trainer.get_parameters().items() if (values != before[name]).any()}
    assert changed == {name for name in before if not name.startswith("value_net")}


def test_a_vector_environments_idle_steps_are_not_episodes():
    hyperparams = {"target_update_unit": "episode", "target_update_interval": 1, "learning_starts": 0}
    trainer = small_trainer(
        "dqn", hyperparams=hyperparams | {"train_freq": [1, "episode"]}, vec_env_type="native"
    )
    copies = spy(trainer.algorithm.target, "update")
    trainer.learn()
    assert len(copies) == trainer.algorithm.n_updates == trainer.episodes > 3


def test_an_argument_that_the_optimiser_lacks_does_not_cost_the_fused_learner():
    policy_kwargs = {"optimizer_class": "adam", "optimizer_kwargs": {"momentum": 0.9}}
    assert small_trainer("ppo", hyperparams={"policy_kwargs": policy_kwargs}).compute == "fused"
