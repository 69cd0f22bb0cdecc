import pytest

from rldeck.spec import list_presets, resolve
from rldeck.spec.presets import overlay


def test_every_preset_resolves_without_a_warning_and_can_be_cloned():
    presets = list_presets()
    assert len(presets) > 150
    for preset in presets:
        env_id = {None: "CartPole-v1", "atari": "BreakoutNoFrameskip-v4"}.get(preset.env_id, preset.env_id)
        result = resolve({"algo": preset.algo, "env_id": env_id, "preset": preset.name})
        assert (result.spec.preset, result.warnings) == (preset.name, [])
        assert preset.n_timesteps in (None, result.spec.n_timesteps)
        assert resolve(result.spec.model_dump(mode="json")).spec == result.spec


@pytest.mark.parametrize(
    ("algo", "env_id", "instead"), [("dqn", "CartPole-v1", "tuned"), ("ppo", "FrozenLake-v1", "defaults")]
)
def test_without_a_fast_preset_the_spec_is_the_usual_one_and_a_warning_says_so(algo, env_id, instead):
    usual, asked = (resolve({"algo": algo, "env_id": env_id, "preset": name}) for name in ("tuned", "Fast"))
    assert asked.spec == usual.spec
    (warning,) = asked.warnings
    assert f"no fast preset for {algo} on {env_id}, so the preset is {instead}" in warning
    assert "There is one for ppo on CartPole-v1" in warning


def test_hyperparameters_are_laid_over_the_preset():
    given = {
        "algo": "ppo",
        "env_id": "Hopper-v5",
        "hyperparams": {"gamma": 0.5, "policy_kwargs": "dict(net_arch=[8])"},
    }
    hyperparams = resolve(given).spec.hyperparams
    assert (hyperparams.gamma, hyperparams.policy_kwargs.layers.actor) == (0.5, (8,))
    assert (hyperparams.n_steps, hyperparams.policy_kwargs.activation_fn) == (512, "relu")
    assert resolve({"algo": "ppo", "env_id": "Hopper-v5"}).spec.hyperparams.policy_kwargs.layers.actor == (
        256,
        256,
    )


def test_another_class_does_not_inherit_the_presets_arguments():
    given = {"algo": "sac", "env_id": "parking-v0", "hyperparams": {"replay_buffer_class": "ReplayBuffer"}}
    assert resolve(given).spec.hyperparams.her is None


@pytest.mark.parametrize(
    ("algo", "env_id", "hyperparams"),
    [
        ("tqc", "parking-v0", {"replay_buffer_class": "her"}),
        ("a2c", "PongNoFrameskip-v4", {"policy_kwargs": "dict(optimizer_class=RMSpropTFLike)"}),
    ],
)
def test_the_presets_class_keeps_its_arguments_under_another_spelling(algo, env_id, hyperparams):
    given = {"algo": algo, "env_id": env_id}
    assert resolve(given | {"hyperparams": hyperparams}).spec == resolve(given).spec


def test_arguments_that_came_with_no_class_stay_when_a_trial_or_a_flag_names_one():
    base, changes = {"optimizer_kwargs": {"weight_decay": 0.1}}, {"optimizer_class": "adamw"}
    assert overlay(base, changes) == base | changes


def test_a_dqn_variant_differs_from_the_tuned_preset_by_its_idea_alone():
    tuned, double = (
        resolve({"algo": "dqn", "env_id": "CartPole-v1", "preset": name}).spec for name in ("tuned", "double")
    )
    assert double.hyperparams == tuned.hyperparams.model_copy(update={"double_q": True}) != tuned.hyperparams
    assert double.n_timesteps == 50_000


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"n_timesteps": 25_000}, ["learning_rate and clip_range is squeezed into 25%"]),
        ({"n_timesteps": 25_000, "hyperparams": {"learning_rate": 1e-3, "clip_range": 0.2}}, []),
        ({"n_timesteps": 200_000}, []),
        ({"algo": "dqn", "n_timesteps": 500}, ["exploration_fraction is squeezed", "before learning starts"]),
        ({"preset": "defaults", "n_timesteps": 1000}, ["one rollout, n_steps times n_envs, is 2,048"]),
        ({"hyperparams": {"batch_size": 100}}, ["minibatch of 56"]),
        ({"save_replay_buffer": True}, ["ppo has no replay buffer"]),
        ({"algo": "td3", "hyperparams": {"noise_std": 0.3}}, ["without noise_type"]),
        ({"algo": "sac", "hyperparams": {"target_update_interval": 4}}, ["acts as 1"]),
        ({"algo": "sac", "hyperparams": {"target_update_interval": 4, "gradient_steps": 8}}, []),
        ({"hyperparams": {"sde_sample_freq": 4}}, ["sde_sample_freq has no effect without use_sde"]),
        ({"env_id": "Pendulum-v1", "hyperparams": {"use_sde": False}}, []),
        (
            {"hyperparams": {"policy_kwargs": {"optimizer_kwargs": {"momentum": 0.9}}}},
            ["momentum has no effect with adam"],
        ),
        ({"algo": "ars", "hyperparams": {"n_top": 3, "n_envs": 2}}, ["acts as 2", "set n_envs to 1"]),
        ({"algo": "dqn", "preset": "dqn-2013"}, []),
        (
            {"algo": "dqn", "preset": "dqn-2013", "hyperparams": {"tau": 0.1, "double_q": True}},
            ["double_q has no", "tau has no"],
        ),
        ({"algo": "tqc", "hyperparams": {"ent_coef": 0.1, "target_entropy": -2}}, ["with a fixed ent_coef"]),
        (
            {"algo": "sac", "hyperparams": {"policy_kwargs": {"log_std_init": 0}}},
            ["log_std_init has no effect"],
        ),
    ],
)
def test_warnings(changes, words):
    warnings = resolve({"algo": "ppo", "env_id": "CartPole-v1"} | changes).warnings
    assert len(warnings) == len(words)
    assert all(part in warning for part, warning in zip(words, warnings, strict=True))
