"""What masks do to an update and to a choice, on both learners."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

from rldeck_engine.kernels.stepping import epsilon_greedy
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.batches import Samples, Transitions
from tests.engine.subjects import Subject, settings_of
from tests.engine.torch_learners.peers import (
    CHOICE,
    IMAGE,
    VECTOR,
    as_tensors,
    assert_same_stats,
    assert_same_weights,
    make_pair,
    sample,
)

SIZE = 40
LEVERS = spaces.MultiDiscrete([3, 2, 4])
LEARNERS = pytest.mark.parametrize("compute", ["fused", "torch"])


def masks_allowing(actions, space, rng):
    sizes = np.ravel(getattr(space, "nvec", None) if space.shape else space.n)
    masks = rng.random((len(actions), sizes.sum())) < 0.4
    masks[np.arange(len(actions))[:, None], actions.reshape(len(actions), -1) + sizes.cumsum() - sizes] = True
    return masks


@pytest.mark.parametrize(
    ("observation_space", "action_space", "compute"),
    [
        (VECTOR, CHOICE, "fused"),
        (VECTOR, LEVERS, "fused"),
        (VECTOR, LEVERS, "torch"),
        (IMAGE, CHOICE, "torch"),
    ],
    ids=["fused", "fused-multi", "torch-multi", "torch-image"],
)
def test_one_update_gives_maskable_ppos_weights(observation_space, action_space, compute):
    contrib = pytest.importorskip("sb3_contrib")
    from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

    shared = {"ent_coef": 0.1, "batch_size": 16}
    options = {"n_steps": 48, "n_epochs": 3, "learning_rate": 1e-3} | shared
    settings = settings_of("ppo", **shared)
    model, reference = make_pair(
        contrib.MaskablePPO, "actor_critic", settings, observation_space, action_space, options=options
    )
    learner = Subject(reference.architecture, settings, compute)
    learner.set_weights(before := reference.get_weights())

    rng = np.random.default_rng(1)
    observations, actions = sample(observation_space, (SIZE,), 2), sample(action_space, (SIZE,), 3)
    masks = masks_allowing(actions, action_space, rng)
    values, log_probs = learner.evaluate(observations, actions, masks)
    with torch.no_grad():
        theirs = model.policy.evaluate_actions(*map(as_tensors, (observations, actions)), masks)[1]
    np.testing.assert_allclose(log_probs, theirs, atol=1e-5)

    shifts = rng.normal(0, 0.2, (4, SIZE)).astype(np.float32)
    columns = (values + shifts[0], log_probs + shifts[1], *(5 * shifts[2:]))
    rollout = Samples(observations, actions, *columns, masks)
    orders = np.array([rng.permutation(SIZE) for _ in range(3)])
    epochs = iter(orders)
    model.rollout_buffer.get = lambda size: (
        MaskableRolloutBufferSamples(*(as_tensors(column, rows) for column in rollout))
        for rows in np.split(next(epochs), range(size, SIZE, size))
    )
    stats = learner.update_ppo(rollout, orders, 1e-3, 0.2, None)
    model.train()

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, ("entropy_loss", "value_loss", "clip_fraction", "loss"))


def subject(algo, family, compute, action_space=CHOICE, **changes):
    architecture = Architecture(
        family=family,
        observation_space=VECTOR,
        action_space=action_space,
        actor_layers=(8,),
        dueling=changes.get("dueling", False),
    )
    return Subject(architecture, settings_of(algo, **changes), compute)


@LEARNERS
def test_a2cs_entropy_counts_valid_actions_only(compute):
    learner = subject("a2c", "actor_critic", compute, ent_coef=0.1)
    learner.set_weights({name: 0 * values for name, values in learner.get_weights().items()})
    actions, zeros = sample(CHOICE, (SIZE,), 3), np.zeros(SIZE, np.float32)
    masks = masks_allowing(actions, CHOICE, np.random.default_rng(0))
    stats = learner.update_a2c(Samples(sample(VECTOR, (SIZE,), 2), actions, *[zeros] * 4, masks), 0.0)
    assert -stats.entropy_loss == pytest.approx(np.log(masks.sum(axis=1)).mean())


@LEARNERS
@pytest.mark.parametrize(
    "variant", [{}, {"double_q": True, "dueling": True}, {"target_network": False}], ids=str
)
def test_dqns_target_is_the_best_valid_action(compute, variant):
    learner, reference = (subject("dqn", "q_network", each, **variant) for each in (compute, "torch"))
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=each.shape).astype("f") for name, each in learner.get_weights().items()}
    for each in (learner, reference):
        each.set_weights(weights)
    before, after = sample(VECTOR, (2, 2, SIZE), 2)
    actions, ones = sample(CHOICE, (2, SIZE), 3), np.ones((2, SIZE), np.float32)
    masks = masks_allowing(sample(CHOICE, (2 * SIZE,), 4), CHOICE, rng)

    stats = learner.update_q(
        Transitions(before, actions, ones, after, ones, None, masks.reshape(2, SIZE, 4)), 0.0
    )

    def q(network, observations):
        return network(as_tensors(observations).flatten(0, 1)).numpy(force=True)

    online, rows = reference.networks.q_net, np.arange(2 * SIZE)
    judge = reference.networks.q_net_target if variant.get("target_network", True) else online
    best = np.where(masks, q(online if variant.get("double_q") else judge, after), -np.inf).argmax(axis=1)
    errors = q(online, before)[rows, actions.ravel()] - 1 - q(judge, after)[rows, best]
    np.testing.assert_allclose(stats.td_errors.ravel(), errors, atol=1e-4)


@LEARNERS
@pytest.mark.parametrize("draw", [0.0, np.nextafter(np.float32(1), 0)])
def test_the_most_extreme_noise_still_samples_a_valid_action(compute, draw):
    """Probabilities may sum to less than it."""
    space, rows = spaces.Discrete(30), 500
    learner = subject("ppo", "actor_critic", compute, space)
    masks = masks_allowing(np.full(rows, 10), space, np.random.default_rng(0))
    masks[:, [0, -1]] = False
    actions = learner.act(sample(VECTOR, (rows,), 0), np.full((rows, 1), draw, np.float32), masks)
    assert masks[np.arange(rows), actions].all()


def test_exploration_is_even_among_the_valid_actions():
    draws = np.stack([np.zeros(300), (np.arange(300) + 0.5) / 300], axis=1).astype(np.float32)
    masks, actions = (
        np.tile([False, True, False, False, True, True, False], (300, 1)),
        np.zeros(300, np.int64),
    )
    epsilon_greedy(actions, draws, 1.0, 7, masks, actions)
    assert np.bincount(actions).tolist() == [0, 100, 0, 0, 100, 100]
