"""Compiles every kernel ahead of the first job, or loads it from the disk cache."""

import numpy as np
from gymnasium import spaces

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.batches import Rollout, Transitions
from rldeck_engine.learners.settings import ActorCriticSettings, DQNSettings, Optimizer

from .actor_critic import FusedActorCritic
from .dqn import FusedDQN
from .kernels.quantiles import quantile_huber
from .network import Network
from .parameters import Layout, TrainedWeights


def warm_up() -> None:
    """Call each kernel once, with the types it is always given. Starts no thread, so a fork may follow."""
    box, choices = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)
    vector = np.zeros(1, np.float32)
    matrix = vector.reshape(1, 1)
    for action_space in (box, choices):
        architecture = Architecture(
            family="actor_critic", observation_space=box, action_space=action_space, actor_layers=()
        )
        learner = FusedActorCritic(architecture, ActorCriticSettings())
        actions = learner.act(matrix, matrix)
        learner.evaluate(matrix, actions)
        learner.update_a2c(Rollout(matrix, actions, vector, vector, vector, vector), 0.0)

    architecture = Architecture(
        family="q_network", observation_space=box, action_space=choices, actor_layers=()
    )
    dqn = FusedDQN(architecture, DQNSettings())
    dqn.update(Transitions(matrix[None], np.zeros((1, 1), np.int64), matrix, matrix[None], matrix), 0.0)
    dqn.update_target(0.5)

    # TD3 and SAC call from Python the passes that the kernels above call themselves. A cached kernel
    # brings its own copy of them, so they are loaded apart.
    layout = Layout()
    linears = layout.add_mlp("", [1], {"head": 1})
    weights = TrainedWeights(layout, "", Optimizer())
    network = Network(linears, weights, "relu")
    network.backward(network.forward(matrix))
    weights.descend(0.0)
    quantile_huber(matrix, matrix, vector, matrix)
