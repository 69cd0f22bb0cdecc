import math

import pytest
from gymnasium.envs.registration import EnvSpec

from rldeck_engine import Trainer
from rldeck_engine.envs.families import family_name

ON_POLICY = {"n_envs": 2, "n_steps": 8, "batch_size": 16, "n_epochs": 1}
HINDSIGHT = {"learning_starts": 20, "batch_size": 8, "buffer_size": 100, "policy_kwargs": {"net_arch": [8]}}


@pytest.mark.parametrize(
    ("env_id", "needs", "algo", "hyperparams"),
    [
        ("Acrobot-v1", "gymnasium", "ppo", ON_POLICY),
        ("Taxi-v4", "gymnasium", "ppo", ON_POLICY),
        ("Blackjack-v1", "gymnasium", "ppo", ON_POLICY),
        ("LunarLander-v3", "Box2D", "ppo", ON_POLICY),
        ("PongNoFrameskip-v4", "ale_py", "ppo", ON_POLICY),
        ("HalfCheetah-v5", "mujoco", "ppo", ON_POLICY),
        ("HopperBulletEnv-v0", "pybullet_envs_gymnasium", "ppo", ON_POLICY),
        ("MiniGrid-Empty-5x5-v0", "minigrid", "ppo", ON_POLICY | {"env_wrapper": "minigrid_flat"}),
        ("parking-v0", "highway_env", "sac", HINDSIGHT),
    ],
)
def test_each_family_trains_under_its_preset(env_id, needs, algo, hyperparams):
    pytest.importorskip(needs)
    limit = 80 if needs == "ale_py" else 10
    spec = {
        "algo": algo,
        "env_id": env_id,
        "hyperparams": hyperparams,
        "env_kwargs": {"max_episode_steps": limit},
    }
    trainer = Trainer({**spec, "n_timesteps": 32, "eval_freq": 0, "n_final_episodes": 1})
    before = trainer.policy().get_parameters()
    result = trainer.learn()
    assert result.finished
    assert math.isfinite(result.score.mean)
    assert any((values != before[name]).any() for name, values in trainer.policy().get_parameters().items())
    trainer.close()


def test_a_module_whose_name_only_begins_like_a_familys_is_a_users_own():
    entries = ["minigrid.envs:EmptyEnv", "minigrid:Env", "minigrid_mazes:Env", "highway_env_mine.roads:Env"]
    families = [family_name(EnvSpec("Mine-v0", entry)) for entry in entries]
    assert families == ["minigrid", "minigrid", "other", "other"]
