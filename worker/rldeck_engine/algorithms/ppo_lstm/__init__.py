"""PPO with a memory: sb3-contrib's RecurrentPPO."""

from rldeck.spec.algorithms.ppo_lstm import PPOLSTMHyperparams
from rldeck_engine.algorithms.ppo_lstm.algorithm import RecurrentPPO
from rldeck_engine.algorithms.ppo_lstm.family import RecurrentFamily
from rldeck_engine.algorithms.ppo_lstm.fused import FusedRecurrentPPO
from rldeck_engine.algorithms.ppo_lstm.sb3 import RecurrentPPOInSB3
from rldeck_engine.nets.architecture import FAMILIES
from rldeck_engine.plugins import register_algorithm

__all__ = ["RecurrentPPO"]

FAMILIES[RecurrentFamily.name] = RecurrentFamily()
register_algorithm(
    "ppo_lstm", hyperparams=PPOLSTMHyperparams, fused=FusedRecurrentPPO, sb3=RecurrentPPOInSB3()
)(RecurrentPPO)
