"""Control flow: what to collect and when to update. The arithmetic is the learners'."""

from collections.abc import Callable
from typing import Any

from rldeck.spec import Algo
from rldeck_engine.algorithms.a2c import A2C
from rldeck_engine.algorithms.base import Algorithm, Setup
from rldeck_engine.algorithms.dqn import DQN
from rldeck_engine.algorithms.es import ES
from rldeck_engine.algorithms.ppo import PPO
from rldeck_engine.algorithms.sac import SAC
from rldeck_engine.algorithms.td3 import TD3

ALGORITHMS: dict[Algo, Callable[[Any, Setup], Algorithm[Any, Any]]] = {
    "ppo": PPO,
    "a2c": A2C,
    "dqn": DQN,
    "ddpg": TD3,
    "td3": TD3,
    "sac": SAC,
    "tqc": SAC,
    "es": ES,
}
