"""RL Zoo's tasks for memory: environments whose velocities are set to zero in the observation."""

from collections.abc import Mapping

VELOCITIES: Mapping[str, tuple[int, ...]] = {
    "CartPole-v1": (1, 3),
    "Pendulum-v1": (2,),
    "MountainCar-v0": (1,),
    "MountainCarContinuous-v0": (1,),
    "LunarLander-v3": (2, 3, 5),
    "LunarLanderContinuous-v3": (2, 3, 5),
}
"""Their places in each environment's observation."""

NO_VELOCITY: Mapping[str, str] = {env_id.replace("-v", "NoVel-v"): env_id for env_id in VELOCITIES}
"""The id of each such task, and the environment beneath it."""
