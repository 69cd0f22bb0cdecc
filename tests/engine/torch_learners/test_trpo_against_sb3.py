"""From sb3-contrib's weights and the same rollout, TRPO reaches its new weights."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.engine.subjects import settings_of
from tests.engine.torch_learners.peers import assert_same_stats, assert_same_weights, make_pair
from tests.engine.torch_learners.test_on_policy_against_sb3 import POLICIES, SIZE, share_rollout
from tests.support.sb3 import sb3_class

STATS = ("policy_objective", "value_loss", "kl_divergence_loss", "is_line_search_success")


def make_trpo(policy, **options):
    observation_space, action_space, shared = POLICIES[policy]
    settings = {"batch_size": 16, "n_critic_updates": 3, "cg_max_steps": 5} | options
    model, learner = make_pair(
        sb3_class("trpo"),
        "actor_critic",
        settings_of("trpo", **settings),
        observation_space,
        action_space,
        options={"n_steps": 48} | settings,
        **shared,
    )
    rollout, orders = share_rollout(model, learner)
    orders = iter([np.arange(SIZE), *orders] if "sub_sampling_factor" in options else orders)
    learner.algorithm.rng = SimpleNamespace(permutation=lambda count: next(orders))
    return model, learner, rollout


@pytest.mark.parametrize(
    ("policy", "options", "succeeds"),
    [(policy, {}, True) for policy in POLICIES if policy != "plugin"]
    + [
        ("box", {"sub_sampling_factor": 2, "normalize_advantage": False, "cg_damping": 0.5}, True),
        ("box", {"target_kl": 500.0}, True),
        ("box", {"target_kl": 500.0, "line_search_max_iter": 1}, False),
    ],
    ids=str,
)
def test_trpo_update(policy, options, succeeds, monkeypatch):
    model, learner, rollout = make_trpo(policy, **options)
    before = learner.get_weights()
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)  # its solver starts a little off zero

    stats = learner.update_a2c(rollout, 1e-3)
    model.train()

    assert_same_weights(model, learner, before)
    assert_same_stats(model, stats, STATS)
    assert stats.is_line_search_success == succeeds


def test_with_nothing_to_gain_the_policy_stays():
    _, learner, rollout = make_trpo("box")
    before = learner.get_weights()
    stats = learner.update_a2c(rollout._replace(advantages=np.ones(SIZE, np.float32)), 1e-3)
    moved = {name for name, values in learner.get_weights().items() if (values != before[name]).any()}
    assert moved == {name for name in before if "value_net" in name}
    assert not stats.is_line_search_success
