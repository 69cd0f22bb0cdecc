"""Each fused learner against its torch learner: the same weights, the same batches, the same results.

The optimisers' moments are compared along with the weights. After the first step Adam's first moment is a
tenth of the gradient, so that compares the gradients themselves, which Adam's step would normalise away.
"""

import math

import numpy as np
import pytest
from gymnasium import spaces

from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.batches import Samples, Transitions
from tests.engine.subjects import Subject, settings_of

N_INPUTS = 5
BOX = spaces.Box(-1, 1, (3,))
# With the default 1e-8, Adam turns the rounding error of a gradient near zero into a whole step.
ADAM = {"eps": 1e-5}


def normal(rng, *shape):
    return rng.standard_normal(shape, dtype=np.float32)


def make_pair(rng, family, settings, **overrides):
    fields = {"action_space": BOX, "actor_layers": (70, 19), "critic_layers": (33, 64)} | overrides
    architecture = Architecture(family=family, observation_space=spaces.Box(-9, 9, (N_INPUTS,)), **fields)
    fused, reference = (Subject(architecture, settings, compute) for compute in ("fused", "torch"))
    # Moves the targets off their online networks, and the deviations off their common first value.
    weights = {
        name: values + 0.05 * normal(rng, *values.shape) for name, values in reference.get_weights().items()
    }
    fused.set_weights(weights)
    reference.set_weights(weights)
    return architecture, fused, reference


def assert_close(ours, theirs, name="", tolerance=2e-4):
    assert np.shape(ours) == np.shape(theirs), name
    assert np.isfinite(theirs).all(), name
    scale = np.abs(theirs).max()
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * scale + 1e-9, err_msg=name)


def assert_same_update(fused, reference, update):
    before = reference.get_weights()
    ours, theirs = update(fused), update(reference)
    for name, expected in vars(theirs).items():
        if expected is None:
            assert getattr(ours, name) is None
        else:
            np.testing.assert_allclose(getattr(ours, name), expected, rtol=2e-4, atol=1e-5, err_msg=name)

    moments, expected_moments = fused.get_optimizer_state(), reference.get_optimizer_state()
    assert moments.keys() == expected_moments.keys()
    for name, expected in expected_moments.items():
        assert_close(moments[name], expected, name)

    weights, expected_weights = fused.get_weights(), reference.get_weights()
    assert weights.keys() == expected_weights.keys()
    assert any((expected_weights[name] != before[name]).any() for name in before)
    for name, expected in expected_weights.items():
        change = np.abs(expected - before[name]).max()
        np.testing.assert_allclose(
            weights[name], expected, rtol=1e-6, atol=5e-3 * change + 1e-8, err_msg=name
        )
    return theirs


def acting_noise(rng, architecture, rows):
    if not architecture.is_continuous:
        return rng.random((rows, architecture.action_dim), dtype=np.float32)
    if architecture.use_sde:
        return normal(rng, rows, (N_INPUTS, *architecture.actor_layers)[-1], architecture.action_dim)
    return normal(rng, rows, architecture.action_dim)


def assert_same_actions(rng, architecture, fused, reference, stochastic=True):
    for rows in (1, 7, 150):
        observations = normal(rng, rows, N_INPUTS)
        for noise in (None, acting_noise(rng, architecture, rows))[: 1 + stochastic]:
            ours, theirs = fused.act(observations, noise), reference.act(observations, noise)
            assert ours.dtype == theirs.dtype
            assert_close(ours, theirs, tolerance=1e-5)


def make_rollout(rng, architecture, reference, rows):
    observations = normal(rng, rows, N_INPUTS)
    actions = reference.act(observations, acting_noise(rng, architecture, rows)).copy()
    values, log_probs = reference.evaluate(observations, actions)
    values, log_probs = values + 0.3 * normal(rng, rows), log_probs + 0.2 * normal(rng, rows)
    return Samples(observations, actions, values, log_probs, normal(rng, rows) + 0.3, normal(rng, rows))


def make_transitions(rng, architecture, steps, rows):
    if architecture.is_continuous:
        actions = np.tanh(normal(rng, steps, rows, architecture.action_dim))
    else:
        actions = rng.integers(architecture.n_outputs, size=(steps, rows))
    discounts = (0.97 * (rng.random((steps, rows)) > 0.2)).astype(np.float32)
    observations, following = normal(rng, 2, steps, rows, N_INPUTS)
    return Transitions(observations, actions, 2 * normal(rng, steps, rows), following, discounts)


SDE = {"use_sde": True, "log_std_init": -2.0}
POLICIES = {
    "discrete": {"action_space": spaces.Discrete(4)},
    "many choices": {"action_space": spaces.Discrete(21), "activation": "relu", "actor_layers": (16, 130, 8)},
    "multi-discrete": {"action_space": spaces.MultiDiscrete([3, 2, 4])},
    "gaussian": {"log_std_init": -0.5},
    "linear": {"actor_layers": (), "critic_layers": ()},
    "gsde": SDE,
    "gsde, shared deviation": SDE | {"full_std": False, "activation": "relu"},
    "gsde, expln": {"use_sde": True, "use_expln": True},
    "gsde, squashed": SDE | {"squash_output": True},
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("policy", POLICIES)
def test_actor_critic_acts_and_evaluates_alike(rng, policy):
    architecture, fused, reference = make_pair(rng, "actor_critic", settings_of("ppo"), **POLICIES[policy])
    assert_same_actions(rng, architecture, fused, reference)
    rollout = make_rollout(rng, architecture, reference, 150)
    for ours, theirs in zip(fused.evaluate(*rollout[:2]), reference.evaluate(*rollout[:2]), strict=True):
        assert_close(ours, theirs, tolerance=2e-5)


@pytest.mark.parametrize("clip_range_vf", [None, 0.2])
@pytest.mark.parametrize("policy", POLICIES)
def test_ppo(rng, policy, clip_range_vf):
    settings = settings_of("ppo", ent_coef=0.02, vf_coef=0.7, batch_size=75)
    architecture, fused, reference = make_pair(rng, "actor_critic", settings, **POLICIES[policy])
    # One step; then two epochs that each end on a minibatch of one sample.
    for epochs, rows in ((1, 75), (2, 151)):
        rollout = make_rollout(rng, architecture, reference, rows)
        orders = np.array([rng.permutation(rows) for _ in range(epochs)])
        arguments = (rollout, orders, 1e-3, 0.15, clip_range_vf)
        stats = assert_same_update(fused, reference, lambda learner, a=arguments: learner.update_ppo(*a))
        assert 0 < stats.clip_fraction < 1


def test_ppo_stops_at_the_same_minibatch(rng):
    settings = settings_of(
        "ppo", target_kl=0.04, batch_size=100, max_grad_norm=100, normalize_advantage=False
    )
    architecture, fused, reference = make_pair(rng, "actor_critic", settings)
    rollout = make_rollout(rng, architecture, reference, 200)
    orders = np.array([rng.permutation(200) for _ in range(30)])
    stats = assert_same_update(
        fused, reference, lambda learner: learner.update_ppo(rollout, orders, 3e-3, 0.5, None)
    )
    assert 1 < stats.epochs < 30


@pytest.mark.parametrize("policy", ["discrete", "gaussian", "gsde, squashed"])
@pytest.mark.parametrize("weight_decay", [0, 0.1])
@pytest.mark.parametrize("name", ["rmsprop", "rmsprop_tf", "adam", "adamw", "sgd"])
def test_a2c(rng, name, weight_decay, policy):
    optimizer = {"name": name, "eps": 1e-5, "weight_decay": weight_decay}
    settings = settings_of("a2c", optimizer=optimizer, ent_coef=0.01, normalize_advantage=name == "adam")
    architecture, fused, reference = make_pair(rng, "actor_critic", settings, **POLICIES[policy])
    for rows in (5, 80, 3):
        rollout = make_rollout(rng, architecture, reference, rows)
        assert_same_update(fused, reference, lambda learner, r=rollout: learner.update_a2c(r, 7e-4))


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"double_q": True},
        {"loss": "mse", "max_grad_norm": math.inf},
        {"target_network": False, "max_grad_norm": 0.1},
    ],
    ids=str,
)
def test_dqn(rng, variant, dueling):
    settings = settings_of("dqn", optimizer=ADAM, **variant)
    architecture, fused, reference = make_pair(
        rng, "q_network", settings, action_space=spaces.Discrete(3), activation="relu", dueling=dueling
    )
    assert_same_actions(rng, architecture, fused, reference, stochastic=False)
    for steps, rows, tau in ((1, 32, 0.3), (3, 100, 1.0), (2, 32, 0.3)):
        batches = make_transitions(rng, architecture, steps, rows)
        if steps == 3:
            batches = batches._replace(weights=rng.random((steps, rows), dtype=np.float32))

        def update(learner, batches=batches, tau=tau):
            stats = learner.update_q(batches, 1e-3)
            learner.update_target(tau)
            return stats

        assert_same_update(fused, reference, update)


@pytest.mark.parametrize("variant", [{}, {"double_q": True}, {"target_network": False}], ids=str)
def test_qrdqn(rng, variant):
    settings = settings_of("qrdqn", optimizer=ADAM, **variant)
    architecture, fused, reference = make_pair(
        rng, "quantile_network", settings, action_space=spaces.Discrete(3), activation="relu", n_quantiles=11
    )
    for steps, rows in ((1, 32), (3, 100)):
        batches = make_transitions(rng, architecture, steps, rows)
        if steps == 3:  # with masks and priorities
            masks = (rng.random((steps, rows, 3)) < 0.5) | np.eye(3, dtype=bool)[rng.integers(3, size=rows)]
            batches = batches._replace(weights=rng.random((steps, rows), dtype=np.float32), next_masks=masks)

        def update(learner, batches=batches):
            priorities = []
            learner.algorithm.collector.reprioritize = priorities.append
            stats = learner.update(batches, (), 1e-2)
            stats.priorities = np.ravel(priorities)
            assert stats.priorities.size == np.size(() if batches.weights is None else batches.weights)
            return stats

        assert_same_update(fused, reference, update)
        assert_same_actions(rng, architecture, fused, reference, stochastic=False)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("algorithm", ["td3", "ddpg"])
def test_td3(rng, algorithm, activation):
    settings = settings_of("td3", optimizer=ADAM, tau=0.1, target_policy_noise=0.6)
    if algorithm == "ddpg":
        settings = settings_of("ddpg", optimizer=ADAM, tau=0.1)
    architecture, fused, reference = make_pair(
        rng, "deterministic_actor", settings, activation=activation, n_critics=2 if algorithm == "td3" else 1
    )
    assert_same_actions(rng, architecture, fused, reference, stochastic=False)
    for done, steps in ((0, 1), (1, 1), (2, 3)):
        arguments = (make_transitions(rng, architecture, steps, 70), normal(rng, steps, 70, 3), 1e-3, done)
        assert_same_update(fused, reference, lambda learner, a=arguments: learner.update(*a))


@pytest.mark.parametrize("learn_ent_coef", [True, False])
@pytest.mark.parametrize(
    "policy",
    [
        {"activation": "relu"},
        {"n_critics": 3, "actor_layers": (24,)},
        SDE | {"activation": "relu", "clip_mean": 0.2},
        SDE | {"full_std": False, "clip_mean": 0.0},
        {"use_sde": True, "use_expln": True, "activation": "relu", "actor_layers": (20, 6)},
    ],
    ids=str,
)
def test_sac(rng, policy, learn_ent_coef):
    settings = settings_of(
        "sac",
        optimizer=ADAM,
        tau=0.1,
        target_update_interval=2,
        ent_coef="auto_0.3" if learn_ent_coef else 0.3,
    )
    assert_same_soft_updates(rng, *make_pair(rng, "soft_actor", settings, **policy))


@pytest.mark.parametrize(
    ("dropped", "policy"),
    [
        (2, {"n_quantiles": 25, "activation": "relu"}),
        (0, {"n_quantiles": 1, "n_critics": 1}),
        (3, SDE | {"n_quantiles": 4, "n_critics": 3, "critic_layers": ()}),
    ],
    ids=str,
)
def test_tqc(rng, dropped, policy):
    settings = settings_of(
        "tqc", optimizer=ADAM, tau=0.1, ent_coef="auto_0.3", top_quantiles_to_drop_per_net=dropped
    )
    assert_same_soft_updates(rng, *make_pair(rng, "quantile_critics", settings, **policy))


def assert_same_soft_updates(rng, architecture, fused, reference):
    assert_same_actions(rng, architecture, fused, reference)
    for first, steps in ((0, 1), (1, 3)):
        shape = (architecture.actor_layers[-1], 3) if architecture.use_sde else (2, 70, 3)
        arguments = (make_transitions(rng, architecture, steps, 70), normal(rng, steps, *shape), 1e-3, first)
        assert_same_update(fused, reference, lambda learner, a=arguments: learner.update(*a))
