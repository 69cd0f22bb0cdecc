"""From SB3's weights and the same rollout, PPO and A2C reach SB3's new weights."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

from rldeck_engine.nets.batches import Samples
from tests.engine.subjects import settings_of
from tests.engine.torch_learners.peers import (
    CHOICE,
    IMAGE,
    MIXED,
    TORQUES,
    VECTOR,
    as_tensors,
    assert_same_stats,
    assert_same_weights,
    make_pair,
    sample,
    sb3,
)

SIZE = 40
POLICIES = {
    "discrete": (VECTOR, CHOICE, {}),
    "box": (VECTOR, TORQUES, {"log_std_init": -0.5}),
    "multi-discrete": (VECTOR, spaces.MultiDiscrete([3, 2, 4]), {}),
    "multi-binary": (VECTOR, spaces.MultiBinary(3), {}),
    "gsde": (VECTOR, TORQUES, {"use_sde": True}),
    "gsde-squashed": (VECTOR, TORQUES, {"use_sde": True, "squash_output": True, "use_expln": True}),
    "gsde-one-std": (VECTOR, TORQUES, {"use_sde": True, "full_std": False}),
    "image": (IMAGE, CHOICE, {}),
    "image-two-extractors": (IMAGE, TORQUES, {"share_features_extractor": False}),
    "dict": (MIXED, CHOICE, {}),
    "plugin": (VECTOR, CHOICE, {"plugin": True}),
}
LOSSES = ("value_loss", "entropy_loss")


def share_rollout(model, learner):
    """Gives SB3 a rollout from a slightly different policy, so that the ratios get clipped."""
    from stable_baselines3.common.type_aliases import RolloutBufferSamples

    rng = np.random.default_rng(1)
    observations = sample(model.observation_space, (SIZE,), 2)
    actions = sample(model.action_space, (SIZE,), 3)
    values, log_probs = learner.evaluate(observations, actions)
    shifts = rng.normal(0, 0.2, (4, SIZE)).astype(np.float32)
    rollout = Samples(observations, actions, values + shifts[0], log_probs + shifts[1], *(5 * shifts[2:]))
    orders = np.array([rng.permutation(SIZE) for _ in range(3)])
    epochs = iter(orders)

    def get(batch_size):
        order = next(epochs) if batch_size else np.arange(SIZE)
        for start in range(0, SIZE, batch_size or SIZE):
            rows = order[start : start + (batch_size or SIZE)]
            yield RolloutBufferSamples(*(as_tensors(column, rows) for column in rollout[:6]))

    model.rollout_buffer.get = get
    return rollout, orders


def make_ppo(policy, **options):
    observation_space, action_space, shared = POLICIES[policy]
    settings = {"ent_coef": 0.01, "batch_size": 16} | options
    clip_range_vf = settings.pop("clip_range_vf", None)
    return make_pair(
        sb3.PPO,
        "actor_critic",
        settings_of("ppo", **settings),
        observation_space,
        action_space,
        options={"n_steps": 48, "n_epochs": 3, "learning_rate": 1e-3, "clip_range_vf": clip_range_vf}
        | settings,
        **shared,
    )


@pytest.mark.parametrize(
    ("policy", "options"),
    [(policy, {}) for policy in POLICIES]
    + [
        ("box", {"clip_range_vf": 0.1}),
        ("discrete", {"normalize_advantage": False, "ent_coef": 0.0, "max_grad_norm": 100.0}),
    ],
    ids=str,
)
def test_ppo_update(policy, options):
    model, learner = make_ppo(policy, **options)
    rollout, orders = share_rollout(model, learner)
    before = learner.get_weights()

    stats = learner.update_ppo(rollout, orders, 1e-3, 0.2, options.get("clip_range_vf"))
    model.train()

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, (*LOSSES, "policy_gradient_loss", "approx_kl", "clip_fraction", "loss"))
    assert 0 < stats.clip_fraction < 1


def test_ppo_stops_at_the_same_minibatch_past_target_kl():
    model, learner = make_ppo("box", target_kl=0.011)
    rollout, orders = share_rollout(model, learner)
    before = learner.get_weights()

    stats = learner.update_ppo(rollout, orders, 1e-3, 0.2, None)
    model.train()

    assert 0 < learner.get_optimizer_state()["policy/step"] < 9
    assert stats.epochs == model._n_updates
    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, ("approx_kl", "loss"))


@pytest.mark.parametrize(
    ("policy", "optimizer"),
    [(policy, "rmsprop") for policy in ("discrete", "box", "gsde", "image")]
    + [("box", name) for name in ("rmsprop_tf", "adam", "adamw", "sgd")],
)
def test_a2c_updates(policy, optimizer):
    from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike

    classes = {"rmsprop": torch.optim.RMSprop, "rmsprop_tf": RMSpropTFLike, "sgd": torch.optim.SGD}
    classes |= {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
    kwargs = {"weight_decay": 0.1} | ({} if optimizer == "sgd" else {"eps": 1e-5})
    if policy == "box" and not optimizer.startswith("adam"):
        kwargs["momentum"] = 0.5
    observation_space, action_space, shared = POLICIES[policy]
    model, learner = make_pair(
        sb3.A2C,
        "actor_critic",
        settings_of("a2c", optimizer=dict(name=optimizer, **kwargs), normalize_advantage=False, ent_coef=0.1),
        observation_space,
        action_space,
        options={
            "ent_coef": 0.1,
            "policy_kwargs": {"optimizer_class": classes[optimizer], "optimizer_kwargs": kwargs},
        },
        **shared,
    )
    rollout, _ = share_rollout(model, learner)
    before = learner.get_weights()

    for _ in range(2):
        stats = learner.update_a2c(rollout, 7e-4)
        model.train()

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, (*LOSSES, "policy_loss"))


@pytest.mark.parametrize("policy", POLICIES)
def test_acting_agrees(policy):
    model, learner = make_ppo(policy)
    architecture = learner.architecture
    observations = sample(model.observation_space, (SIZE,), 2)
    rng = np.random.default_rng(0)
    shape = (SIZE, 8, 3) if architecture.use_sde else (SIZE, architecture.action_dim)
    noise = (0.3 * rng.normal(size=shape) if architecture.is_continuous else rng.random(shape)).astype(
        np.float32
    )

    actions, values, log_probs = learner.act_and_evaluate(observations, noise)

    model.policy.set_training_mode(False)
    with torch.no_grad():
        best = model.policy(as_tensors(observations), deterministic=True)[0]
        expected = model.policy.evaluate_actions(as_tensors(observations), as_tensors(actions))
    np.testing.assert_allclose(learner.act(observations, None), best, atol=1e-5)
    np.testing.assert_array_equal(learner.act(observations, noise), actions)
    np.testing.assert_allclose(values, expected[0].flatten(), atol=1e-5)
    np.testing.assert_allclose(learner.values(observations), values)
    np.testing.assert_allclose(log_probs, expected[1], atol=1e-3)
