"""From SB3's weights, batches and noise, the off-policy algorithms reach SB3's new weights."""

import numpy as np
import pytest
import torch

from rldeck.spec.algorithms.crossq import RENORM_OPTIONS, CrossQKwargs
from rldeck_engine.nets.batches import Transitions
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
from tests.support.sb3 import sb3_class

STEPS, BATCH, RATE = 4, 12, 1e-3
INPUTS = {"vector": VECTOR, "image": IMAGE, "dict": MIXED}
# With Adam's usual 1e-8, a gradient that is all rounding error would still move its weight a full step.
ADAM = {"eps": 1e-5}


def options(**more):
    policy_kwargs = {"optimizer_kwargs": {"eps": ADAM["eps"]}}
    return {"buffer_size": 1, "learning_rate": RATE, "gamma": 0.9, "policy_kwargs": policy_kwargs, **more}


def share_batches(model):
    from stable_baselines3.common.type_aliases import ReplayBufferSamples

    rng = np.random.default_rng(1)
    shape = (STEPS, BATCH)
    dones = (rng.random(shape) < 0.2).astype(np.float32)
    batches = Transitions(
        observations=sample(model.observation_space, shape, 2),
        actions=sample(model.action_space, shape, 3),
        rewards=rng.normal(0, 1.5, shape).astype(np.float32),
        next_observations=sample(model.observation_space, shape, 4),
        discounts=0.9 * (1 - dones),
    )
    samples = (
        ReplayBufferSamples(
            as_tensors(batches.observations, step),
            as_tensors(batches.actions, step).reshape(BATCH, -1),
            as_tensors(batches.next_observations, step),
            as_tensors(dones, step).unsqueeze(1),
            as_tensors(batches.rewards, step).unsqueeze(1),
        )
        for step in range(STEPS)
    )
    model.replay_buffer.sample = lambda *_, **__: next(samples)
    return batches


def draws(count, *shape):
    """The normal numbers that SB3 will draw next, if it asks for them in this shape."""
    torch.manual_seed(5)
    noise = torch.stack([torch.randn(shape) for _ in range(count)]).numpy()
    torch.manual_seed(5)
    return noise


@pytest.mark.parametrize("inputs", INPUTS)
@pytest.mark.parametrize(("tau", "max_grad_norm"), [(1.0, 10.0), (0.3, 0.05)])
def test_dqn_update(inputs, tau, max_grad_norm):
    model, learner = make_pair(
        sb3.DQN,
        "q_network",
        settings_of("dqn", optimizer=ADAM, max_grad_norm=max_grad_norm),
        INPUTS[inputs],
        CHOICE,
        options=options(tau=tau, max_grad_norm=max_grad_norm, target_update_interval=1),
    )
    batches, before = share_batches(model), learner.get_weights()

    stats = learner.update_q(batches, RATE)
    learner.update_target(tau)
    model.train(STEPS, BATCH)
    model._on_step()

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, ["loss"])


@pytest.mark.parametrize(("inputs", "max_grad_norm"), [("vector", None), ("image", 0.05)])
def test_qrdqn_update(inputs, max_grad_norm):
    theirs = options(tau=0.3, max_grad_norm=max_grad_norm, target_update_interval=1)
    theirs["policy_kwargs"]["optimizer_class"] = torch.optim.Adam
    model, learner = make_pair(
        sb3_class("qrdqn"),
        "quantile_network",
        settings_of("qrdqn", optimizer=ADAM, max_grad_norm=max_grad_norm),
        INPUTS[inputs],
        CHOICE,
        options=theirs,
        n_quantiles=7,
    )
    batches, before = share_batches(model), learner.get_weights()

    stats = learner.update(batches, (), RATE)
    learner.update_target(0.3)
    model.train(STEPS, BATCH)
    model._on_step()

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, ["loss"])


@pytest.mark.parametrize(
    ("inputs", "shared"),
    [
        ("vector", {}),
        ("vector", {"n_critics": 3}),
        ("vector", {"plugin": True}),
        ("image", {}),
        ("dict", {"share_features_extractor": True}),
    ],
    ids=str,
)
def test_td3_update(inputs, shared):
    settings = {"tau": 0.1, "target_policy_noise": 0.4, "target_noise_clip": 0.3}
    model, learner = make_pair(
        sb3.TD3,
        "deterministic_actor",
        settings_of("td3", optimizer=ADAM, **settings),
        INPUTS[inputs],
        TORQUES,
        options=options(**settings),
        **shared,
    )
    batches, before = share_batches(model), learner.get_weights()
    model._n_updates = 1

    stats = learner.update(batches, draws(STEPS, BATCH, 3), RATE, steps_done=1)
    model.train(STEPS, BATCH)

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, ["critic_loss", "actor_loss"])


def test_ddpg_update():
    settings = settings_of("ddpg", optimizer=ADAM)
    model, learner = make_pair(
        sb3.DDPG, "deterministic_actor", settings, VECTOR, TORQUES, options=options(), n_critics=1
    )
    batches, before = share_batches(model), learner.get_weights()

    stats = learner.update(batches, draws(STEPS, BATCH, 3), RATE, steps_done=0)
    model.train(STEPS, BATCH)

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, ["critic_loss", "actor_loss"])


@pytest.mark.parametrize(
    ("inputs", "ent_coef", "shared"),
    [
        ("vector", "auto_0.5", {}),
        ("vector", 0.5, {"n_critics": 1}),
        ("vector", "auto_0.5", {"use_sde": True, "log_std_init": -1, "clip_mean": 0.2}),
        ("vector", "auto_0.5", {"use_sde": True, "log_std_init": 0, "use_expln": True, "clip_mean": 0}),
        ("image", "auto_0.5", {"share_features_extractor": True}),
        ("dict", "auto_0.5", {}),
    ],
    ids=str,
)
def test_sac_update(inputs, ent_coef, shared):
    learned = isinstance(ent_coef, str)
    common = {"tau": 0.1, "target_update_interval": 2, "target_entropy": -3.0}
    model, learner = make_pair(
        sb3.SAC,
        "soft_actor",
        settings_of("sac", optimizer=ADAM, ent_coef=ent_coef, **common),
        INPUTS[inputs],
        TORQUES,
        options=options(ent_coef=ent_coef, **common),
        **shared,
    )
    assert_same_soft_update(model, learner, learned)


@pytest.mark.parametrize(
    ("inputs", "dropped", "shared"),
    [
        ("vector", 2, {"n_critics": 2, "n_quantiles": 25}),
        ("vector", 0, {"n_critics": 1, "n_quantiles": 1}),
        ("vector", 3, {"n_critics": 3, "n_quantiles": 4, "use_sde": True, "log_std_init": -1}),
        ("image", 1, {"n_critics": 2, "n_quantiles": 5, "share_features_extractor": True}),
    ],
    ids=str,
)
def test_tqc_update(inputs, dropped, shared):
    contrib = pytest.importorskip("sb3_contrib")
    common = {"tau": 0.1, "target_update_interval": 2, "target_entropy": -3.0}
    model, learner = make_pair(
        contrib.TQC,
        "quantile_critics",
        settings_of(
            "tqc", optimizer=ADAM, ent_coef="auto_0.5", top_quantiles_to_drop_per_net=dropped, **common
        ),
        INPUTS[inputs],
        TORQUES,
        options=options(ent_coef="auto_0.5", top_quantiles_to_drop_per_net=dropped, **common),
        **shared,
    )
    assert_same_soft_update(model, learner, learned=True)


@pytest.mark.parametrize(
    ("renorm", "shared"),
    [
        ({"renorm_warmup_steps": 0, "batch_norm_momentum": 0.2}, {}),
        ({}, {"use_sde": True, "log_std_init": -1, "n_critics": 3}),
        ({"batch_norm": False}, {}),
    ],
    ids=str,
)
def test_crossq_update(renorm, shared):
    common = {"policy_delay": 2, "target_entropy": -3.0, "ent_coef": "auto_0.5"}
    theirs = options(**common)
    theirs["policy_kwargs"] |= renorm
    model, learner = make_pair(
        sb3_class("crossq"),
        "renormalized_soft_actor",
        settings_of("crossq", optimizer=ADAM, **common),
        VECTOR,
        TORQUES,
        options=theirs,
        family_options=CrossQKwargs(**renorm).model_dump(include=set(RENORM_OPTIONS)),
        **shared,
    )
    batches, before = share_batches(model), learner.get_weights()
    if model.use_sde:
        noise = np.ascontiguousarray(draws(2 * STEPS, 8, 3)[::2])
    else:  # SB3 draws for the next actions, and then for the actor if it is its turn
        noise = draws(6, BATCH, 3)[[[0, 0], [2, 1], [3, 3], [5, 4]]]

    stats = learner.update(batches, noise, RATE, steps_done=0)
    model.train(STEPS, BATCH)

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, ["critic_loss", "actor_loss", "ent_coef", "ent_coef_loss"])


def assert_same_soft_update(model, learner, learned):
    batches, before = share_batches(model), learner.get_weights()
    if model.use_sde:
        noise = np.ascontiguousarray(draws(2 * STEPS, 8, 3)[::2])  # SB3 also draws one that it does not use
    else:
        noise = draws(2 * STEPS, BATCH, 3).reshape(STEPS, 2, BATCH, 3)

    stats = learner.update(batches, noise, RATE, steps_done=0)
    model.train(STEPS, BATCH)

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, ["critic_loss", "actor_loss", "ent_coef"] + ["ent_coef_loss"] * learned)
    assert (stats.ent_coef_loss is None) != learned
