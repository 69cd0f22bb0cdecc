"""Compiled twins of Gymnasium's small environments."""

from rldeck_engine.envs.compiled.twins import classic, tabular
from rldeck_engine.envs.compiled.twins.twin import Twin

TWINS: dict[str, type[Twin]] = {
    "gymnasium.envs.classic_control.acrobot:AcrobotEnv": classic.Acrobot,
    "gymnasium.envs.classic_control.cartpole:CartPoleEnv": classic.CartPole,
    "gymnasium.envs.classic_control.continuous_mountain_car:Continuous_MountainCarEnv": (
        classic.ContinuousMountainCar
    ),
    "gymnasium.envs.classic_control.mountain_car:MountainCarEnv": classic.MountainCar,
    "gymnasium.envs.classic_control.pendulum:PendulumEnv": classic.Pendulum,
    "gymnasium.envs.toy_text.cliffwalking:CliffWalkingEnv": tabular.CliffWalking,
    "gymnasium.envs.toy_text.frozen_lake:FrozenLakeEnv": tabular.FrozenLake,
    "gymnasium.envs.toy_text.taxi:TaxiEnv": tabular.Taxi,
}
"""By the entry point of the original, so an id that a user registers for it has the twin too."""
