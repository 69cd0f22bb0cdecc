"""CartPoles that train well and film badly."""

from gymnasium.envs.classic_control import CartPoleEnv

from rldeck_engine.plugins import register_env


class Blind(CartPoleEnv):
    metadata = {"render_modes": []}  # noqa: RUF012


class BrokenLens(CartPoleEnv):
    def render(self):
        raise OSError("the lens is cracked")


register_env("BlindCartPole-v0", Blind, max_episode_steps=50)
register_env("BrokenLensCartPole-v0", BrokenLens, max_episode_steps=50)
