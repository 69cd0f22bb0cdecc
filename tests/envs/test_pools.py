"""What the `native` and `envpool` forms cannot do is refused, and what 0.1.0 stored is played as it was."""

import pytest

from rldeck.spec import SpecError, load_spec, resolve
from rldeck_engine import Trainer
from rldeck_engine.catalogue.probe import probe_families, probe_plugins
from rldeck_engine.envs import EnvError, make_env, make_vec_env
from tests.envs.toys import random_actions, spec_for

pytest.importorskip("envpool")
pytest.importorskip("ale_py")
pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")

ATARI = {"env_wrapper": "atari"}
STICKY = {"env_wrapper": {"atari": {"action_repeat_probability": 0.1}}}


@pytest.fixture(scope="module")
def catalogue():
    return probe_families(["classic_control", "atari"])


def refusal(catalogue, **fields):
    with pytest.raises(SpecError) as refused:
        resolve({"algo": "ppo", "preset": "defaults", **fields}, catalogue)
    [error] = refused.value.errors
    return f"{error.field}: {error.message}"


def frames_per_action(env):
    env.reset(seed=0)
    first, second = (env.step(0)[4]["episode_frame_number"] for _ in range(2))
    return second - first


@pytest.mark.parametrize(
    ("env_id", "env_kwargs", "hyperparams", "cause"),
    [
        ("Pendulum-v1", {"g": 3}, {}, "env_kwargs.g: EnvPool's Pendulum-v1 cannot take 'g'"),
        ("ALE/Pong-v5", {"game": "breakout"}, ATARI, "env_kwargs.game: EnvPool's ALE/Pong-v5 cannot take"),
        ("ALE/Pong-v5", {"frameskip": 4}, ATARI, "env_kwargs.frameskip: Must be 1 with EnvPool"),
        ("ALE/Pong-v5", {"repeat_action_probability": 0.2}, STICKY, "both the game and the atari wrapper"),
        (
            "ALE/Pong-v5",
            {},
            {"env_wrapper": {"atari": {"noop_max": 0}}},
            "Raise the atari wrapper's noop_max",
        ),
        ("ALE/Pong-v5", {}, {}, "need the atari wrapper"),
    ],
)
def test_what_envpool_cannot_play_is_refused_at_submission(catalogue, env_id, env_kwargs, hyperparams, cause):
    fields = {"env_id": env_id, "env_kwargs": env_kwargs, "hyperparams": hyperparams}
    assert cause in refusal(catalogue, **fields, vec_env_type="envpool")


def test_evaluations_take_arguments_that_envpool_lacks(catalogue):
    fields = {"vec_env_type": "envpool", "eval_env_kwargs": {"g": 3}}
    spec = resolve({"algo": "ppo", "env_id": "Pendulum-v1", **fields}, catalogue).spec
    assert make_env(spec, spec.evaluation_env_kwargs).unwrapped.g == 3


def test_a_script_with_no_catalogue_is_refused_as_the_environments_are_made():
    with pytest.raises(EnvError, match="cannot take 'sound_obs'"):
        Trainer(spec_for("ALE/Pong-v5", ATARI, vec_env_type="envpool", env_kwargs={"sound_obs": True}))
    with pytest.raises(EnvError, match="preprocessing of its own"):
        Trainer(spec_for("ALE/Pong-v5", vec_env_type="native"))


def test_an_argument_that_only_the_plain_form_has_is_refused_for_native(tmp_path):
    plugin = tmp_path / "two_forms.py"
    plugin.write_text(
        "import gymnasium as gym\n"
        "from gymnasium.envs.classic_control.cartpole import CartPoleEnv, CartPoleVectorEnv\n"
        "def batch(num_envs): return CartPoleVectorEnv(num_envs)\n"
        "gym.register('TwoForms-v0', CartPoleEnv, vector_entry_point=batch)\n"
    )
    fields = {"env_id": "TwoForms-v0", "vec_env_type": "native", "env_kwargs": {"sutton_barto_reward": True}}
    cause = refusal(probe_plugins([str(plugin)], []), **fields)
    assert "The vector form of TwoForms-v0 cannot take 'sutton_barto_reward'" in cause


@pytest.mark.parametrize(("frameskip", "frames"), [(None, {4}), (4, {16}), ([2, 4], set(range(8, 13)))])
def test_evaluation_s_own_arguments_keep_the_frames_per_action(frameskip, frames):
    env_kwargs = {"frameskip": frameskip} if frameskip else {}
    spec = spec_for("ALE/Pong-v5", ATARI, env_kwargs=env_kwargs, eval_env_kwargs={"difficulty": 1})
    assert frames_per_action(make_env(spec, spec.evaluation_env_kwargs)) in frames


@pytest.mark.parametrize("eval_env_kwargs", [None, {"difficulty": 1}])
@pytest.mark.parametrize("env_kwargs", [{}, {"frameskip": 4}])
def test_an_envpool_spec_of_0_1_0_is_evaluated_as_it_was_trained(env_kwargs, eval_env_kwargs):
    stored = spec_for("ALE/Pong-v5", STICKY, vec_env_type="envpool").model_dump(mode="json")
    spec = load_spec(stored | {"env_kwargs": env_kwargs, "eval_env_kwargs": eval_env_kwargs})
    env = make_env(spec, spec.evaluation_env_kwargs)
    assert frames_per_action(env) == 4
    assert env.unwrapped.ale.getFloat("repeat_action_probability") == 0
    assert load_spec(spec.model_dump(mode="json")) == spec


def test_an_envpool_run_that_0_1_0_paused_resumes():
    with Trainer(spec_for("ALE/Pong-v5", ATARI | {"n_steps": 64}, vec_env_type="envpool")) as trainer:
        state = trainer.state_dict()
        trainer.load_state_dict(state | {"identity": state["identity"] | {"env_kwargs": {}}, "steps": 7})
        assert trainer.step == 7


@pytest.mark.slow
def test_each_copy_in_a_pool_keeps_its_own_lives_and_totals():
    hyperparams = {"env_wrapper": {"atari": {"noop_max": 1}}, "n_envs": 3}
    seen = []
    for vec_env_type in ("envpool", "dummy"):
        with make_vec_env(
            spec_for("BreakoutNoFrameskip-v4", hyperparams, vec_env_type=vec_env_type), 0
        ) as env:
            env.reset()
            steps = []
            for actions in random_actions(env, 300):
                env.step(actions)
                games = [(game.env, game.reward, (game.length - 2) // 4) for game in env.pop_episodes()]
                steps.append((env.rewards.tolist(), env.terminated.tolist(), games))
            seen.append(steps)
    assert seen[0] == seen[1]
    assert sum(len(games) for *_, games in seen[0]) >= 3
