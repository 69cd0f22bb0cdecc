"""Entries that RL Zoo trains, with more in them than SB3 reads."""

import pytest

from rldeck.spec import Catalogue, PluginInfo, SpecError
from rldeck.zoo import from_zoo, to_zoo

GYM = "gymnasium.wrappers"


def convert(text, algo="ppo", **rest):
    return from_zoo(text.encode(), algo, "Pendulum-v1", **rest)


@pytest.mark.parametrize(
    ("algo", "net_arch", "critic", "words"),
    [
        ("ppo", "dict(shared=[32], pi=[16], vf=[8])", (8,), "net_arch.shared is left out"),
        ("A2C", "dict(pi=[16], vf=[8], qf=[4])", (8,), "net_arch.qf is left out"),
        ("sac", "dict(pi=[16], vf=[8], qf=[4])", (4,), "net_arch.vf is left out"),
        ("ppo", "dict(pi=[16])", (), "the critic has no hidden layers"),
        ("ppo", "[dict(pi=[16], vf=[8]), 64]", (8,), "What follows the mapping"),
    ],
)
def test_layers_that_sb3_does_not_read_are_left_out_with_a_warning(algo, net_arch, critic, words):
    result = convert(
        f"policy: MlpPolicy\npolicy_kwargs: dict(net_arch={net_arch}, activation_fn=nn.ELU)", algo
    )
    kwargs = result.spec.hyperparams.policy_kwargs
    assert (kwargs.layers.actor, kwargs.layers.critic, kwargs.activation_fn) == ((16,), critic, "elu")
    [warning] = result.warnings
    assert words in warning


def test_what_sb3_would_refuse_is_still_refused():
    with pytest.raises(SpecError, match="net_arch"):
        convert("policy_kwargs: dict(net_arch=dict(pi=[16], vf=[8]))", "sac")
    with pytest.raises(SpecError, match="action_noise"):
        convert("action_noise: loud", "sac")
    assert convert("action_noise: null\ngamma: 0.5", "sac").warnings == [
        "action_noise is left out: it is empty."
    ]


def test_stock_wrappers_go_in_and_out_as_they_are():
    wrappers = (
        f"[{GYM}.RescaleAction: {{min_action: 0, max_action: 1}}, rl_zoo3.wrappers.MaskVelocityWrapper]"
    )
    result = convert(f"policy: MlpPolicy\nenv_wrapper: {wrappers}")
    written = to_zoo(result.spec)
    assert (len(result.spec.hyperparams.env_wrapper), result.warnings, written.warnings) == (2, [], [])
    assert convert(written.yaml).spec == result.spec


def test_wrappers_whose_work_is_done_otherwise_are_folded_in():
    text = f"env_wrapper: [{GYM}.ClipAction, {GYM}.NormalizeReward: {{gamma: 0.9}}, {GYM}.OrderEnforcing]"
    result = convert(text)
    hyperparams, normalize = result.spec.hyperparams, result.spec.hyperparams.normalize
    assert [wrapper.name for wrapper in hyperparams.env_wrapper] == [f"{GYM}.ClipAction"]
    assert (normalize.norm_obs, normalize.norm_reward, normalize.gamma) == (False, True, 0.9)
    assert len(result.warnings) == 2

    with_plugin = Catalogue(wrappers={f"{GYM}.NormalizeReward": PluginInfo()})
    assert convert(text, catalogue=with_plugin).spec.hyperparams.normalize is None
    with pytest.raises(SpecError, match="Set normalize instead"):
        convert(f"env_wrapper: [{GYM}.NormalizeReward, {GYM}.ClipReward: {{max_reward: 1}}]")
