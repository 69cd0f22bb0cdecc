"""What SB3 cannot check: DQN's variants, sampling, saved state, divergence and refusals."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.batches import Samples, Transitions
from rldeck_engine.nets.plan import shapes_of
from rldeck_engine.plugins import PluginError, register_extractor
from tests.engine.subjects import Subject, settings_of
from tests.engine.torch_learners.peers import CHOICE, IMAGE, TORQUES, VECTOR, sample

FAMILIES = {
    "actor_critic": settings_of("ppo"),
    "q_network": settings_of("dqn"),
    "deterministic_actor": settings_of("td3"),
    "soft_actor": settings_of("sac"),
}


def make(family, settings=None, seed=0, device="cpu", **fields):
    usual = {"observation_space": VECTOR, "action_space": CHOICE if family == "q_network" else TORQUES}
    architecture = Architecture(
        family=family, **{"actor_layers": (8,), "critic_layers": (6,)} | usual | fields
    )
    return Subject(architecture, settings or FAMILIES[family], "torch", seed=seed, device=device)


def transitions(learner, seed, steps=2):
    rng, shape = np.random.default_rng(seed), (steps, 10)
    observations, following = (
        sample(learner.architecture.observation_space, shape, seed + i) for i in (1, 2)
    )
    rewards, discounts = rng.normal(0, 2, shape).astype(np.float32), rng.random(shape, np.float32)
    actions = sample(learner.architecture.action_space, shape, seed)
    return Transitions(observations, actions, rewards, following, discounts)


def train(learner, turn):
    batches, rng = transitions(learner, turn), np.random.default_rng(turn)
    match learner.architecture.family:
        case "actor_critic":
            observations, actions = batches.observations[0], batches.actions[0]
            rollout = Samples(
                observations, actions, *learner.evaluate(observations, actions), *batches.rewards
            )
            learner.update_ppo(rollout, rng.permutation(10)[None], 1e-2, 0.2, None)
        case "q_network":
            learner.update_q(batches, 1e-2)
            learner.update_target(0.5)
        case "deterministic_actor":
            learner.update(batches, rng.standard_normal((2, 10, 3), np.float32), 1e-2, 2 * turn)
        case "soft_actor":
            learner.update(batches, rng.standard_normal((2, 2, 10, 3), np.float32), 1e-2, 2 * turn)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("fields", [{}, {"use_sde": True}, {"dueling": True}, {"actor_layers": ()}], ids=str)
def test_weights_have_the_shared_names_and_shapes(family, fields):
    learner = make(family, **fields)
    shapes = {name: values.shape for name, values in learner.get_weights().items()}
    architecture = learner.architecture
    assert shapes == shapes_of(architecture.kind.plan(architecture, FAMILIES[family].hyperparams, 5))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"observation_space": IMAGE, "extractor": "nature_cnn", "extractor_kwargs": {"features_dim": 8}},
        {"extractor": "normed", "extractor_kwargs": {"dropout": 0.5}},
    ],
    ids=["vector", "image", "dropout"],
)
def test_a_restored_learner_goes_on_bit_for_bit(family, fields):
    unbroken, restored = make(family, **fields), make(family, **fields)
    train(unbroken, 0)
    middle = unbroken.get_weights()
    restored.set_weights(middle)
    restored.set_optimizer_state(unbroken.get_optimizer_state())

    for learner in (unbroken, restored):
        torch.rand(1)  # whatever else draws from torch's generator must not matter
        train(learner, 1)

    np.testing.assert_equal(restored.get_weights(), unbroken.get_weights())
    np.testing.assert_equal(restored.get_optimizer_state(), unbroken.get_optimizer_state())
    assert any((values != middle[name]).any() for name, values in restored.get_weights().items())


def q_values(weights, network, observations, dueling):
    def linear(layer, inputs):
        return inputs @ weights[f"{network}.{layer}.weight"].T + weights[f"{network}.{layer}.bias"]

    hidden = np.tanh(linear("q_net.0", observations))
    values = linear("q_net.2", hidden)
    return linear("value", hidden) + values - values.mean(1, keepdims=True) if dueling else values


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize("huber", [False, True])
@pytest.mark.parametrize(
    ("options", "chooser", "judge"),
    [
        ({}, "q_net_target", "q_net_target"),
        ({"double_q": True}, "q_net", "q_net_target"),
        ({"target_network": False}, "q_net", "q_net"),
    ],
)
def test_dqn_variants_follow_their_formulas(options, chooser, judge, huber, dueling):
    learner = make(
        "q_network", settings_of("dqn", loss="huber" if huber else "mse", **options), dueling=dueling
    )
    others = make("q_network", seed=1, dueling=dueling).get_weights()
    learner.set_weights({name: values for name, values in others.items() if "target" in name})
    weights = learner.get_weights()
    batches = transitions(learner, 0, steps=1)._replace(weights=np.linspace(0, 1, 10, dtype=np.float32)[None])
    observations, actions, rewards, following, discounts, importance = (column[0] for column in batches[:6])

    stats = learner.update_q(batches, 1e-3)

    rows = np.arange(10)
    chosen = q_values(weights, chooser, following, dueling).argmax(1)
    targets = rewards + discounts * q_values(weights, judge, following, dueling)[rows, chosen]
    errors = q_values(weights, "q_net", observations, dueling)[rows, actions] - targets
    losses = np.where(abs(errors) < 1, errors**2 / 2, abs(errors) - 0.5) if huber else errors**2
    np.testing.assert_allclose(stats.td_errors[0], errors, atol=1e-5)
    assert stats.loss == pytest.approx((importance * losses).mean(), rel=1e-5)


@pytest.mark.parametrize("space", [CHOICE, spaces.MultiDiscrete([3, 2]), spaces.MultiBinary(2)], ids=str)
def test_discrete_actions_come_as_often_as_their_probability(space):
    learner = make("actor_critic", action_space=space)
    observations = np.full((20_000, 5), 2, np.float32)
    noise = np.random.default_rng(0).random((20_000, learner.architecture.action_dim), np.float32)

    actions, counts = np.unique(learner.act(observations, noise), axis=0, return_counts=True)

    probabilities = np.exp(learner.evaluate(observations[: len(actions)], actions)[1])
    assert probabilities.sum() == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(counts / 20_000, probabilities, atol=0.012)


@pytest.mark.parametrize("use_sde", [False, True])
def test_continuous_actions_spread_as_their_density_says(use_sde):
    learner = make("actor_critic", action_space=spaces.Box(-1, 1, (1,)), use_sde=use_sde, log_std_init=-0.7)
    observations = np.full((20_000, 5), 2, np.float32)
    noise = np.random.default_rng(0).standard_normal((20_000, 8, 1) if use_sde else (20_000, 1), np.float32)

    actions = learner.act(observations, noise)

    peak = learner.evaluate(observations[:1], learner.act(observations[:1], None))[1]
    assert actions.std() == pytest.approx(np.exp(-peak[0]) / np.sqrt(2 * np.pi), rel=0.02)


@pytest.mark.parametrize("family", ["actor_critic", "q_network"])
def test_a_diverged_choice_is_minus_one(family):
    observations = np.zeros((2, 5), np.float32)
    observations[1] = np.nan
    learner = make(family, action_space=CHOICE)
    assert (learner.act(observations, None) >= 0).tolist() == [True, False]
    if family == "actor_critic":
        actions, values, _ = learner.act_and_evaluate(observations, np.full((2, 1), 0.5, np.float32))
        assert actions[1] == -1
        assert np.isnan(values[1])


def test_an_image_may_have_any_key():
    space = spaces.Dict({"values": IMAGE, "camera.left": IMAGE, "speed": VECTOR})
    learner = make("q_network", observation_space=space, extractor="combined")
    assert learner.act(sample(space, (3,), 0), None).shape == (3,)


def test_sgd_has_no_moments():
    learner = make("q_network", settings_of("dqn", optimizer={"name": "sgd"}))
    assert list(learner.get_optimizer_state()) == ["policy/step"]


def test_refusals_name_the_remedy():
    register_extractor("widthless")(lambda space: torch.nn.Flatten())
    with pytest.raises(PluginError, match="features_dim"):
        make("q_network", extractor="widthless")
    with pytest.raises(ValueError, match=r"at least 36x36 pixels, and these are 7x7.*MlpPolicy"):
        make("q_network", observation_space=spaces.Box(0, 255, (3, 7, 7), np.uint8), extractor="nature_cnn")
    with pytest.raises(ValueError, match=r"cuda:99 is not available.*device: auto"):
        make("q_network", device="cuda:99")
