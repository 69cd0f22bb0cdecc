import pytest

from rldeck.spec import Catalogue, EnvInfo, PluginInfo, SpaceInfo


def box(*shape, **rest):
    return SpaceInfo(kind="box", shape=shape, **rest)


def discrete(n):
    return SpaceInfo(kind="discrete", dtype="int64", n=n)


def env(env_id, family, observation, action, **rest):
    return EnvInfo(id=env_id, family=family, observation_space=observation, action_space=action, **rest)


@pytest.fixture(scope="session")
def catalogue():
    """A worker with 8 GB, no GPU, no MuJoCo, and a plugin."""
    goals = SpaceInfo(
        kind="dict", spaces=dict.fromkeys(("observation", "achieved_goal", "desired_goal"), box(6))
    )
    screen = box(210, 160, 3, dtype="uint8")
    environments = [
        env("CartPole-v1", "classic_control", box(4), discrete(2), kwargs=("sutton_barto_reward",)),
        env("Pendulum-v1", "classic_control", box(3), box(1), kwargs=("g",)),
        env("FrozenLake-v1", "toy_text", discrete(16), discrete(4)),
        env("LunarLander-v3", "box2d", box(8), discrete(4)),
        env("ALE/Pong-v5", "atari", screen, discrete(6)),
        env("PongNoFrameskip-v4", "atari", screen, discrete(6)),
        env("parking-v0", "highway", goals, box(2)),
        env("Tiny-v0", "other", box(7, 7, 3, dtype="uint8"), box(1, bounded=False)),
        env("Batched-v0", "other", box(2), discrete(2), vec_env_types=("native",)),
    ]
    return Catalogue(
        environments={info.id: info for info in environments},
        unavailable={"Broken-v0": "no licence key"},
        wrappers={"noisy": PluginInfo(kwargs=("scale", "source"))},
        memory=8 * 10**9,
    )
