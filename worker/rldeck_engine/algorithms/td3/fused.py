"""TD3's whole gradient step as one kernel."""

import numpy as np

from rldeck_engine.algorithms.fused_off_policy import FusedContinuous
from rldeck_engine.algorithms.td3.algorithm import TD3
from rldeck_engine.arrays import Array, Floats
from rldeck_engine.kernels import records
from rldeck_engine.kernels.critics import evaluate, judge, set_targets, squared_errors, weight_gradients
from rldeck_engine.kernels.gaussian import clamp
from rldeck_engine.kernels.jit import kernel, variable
from rldeck_engine.kernels.mlp import backward, forward, layers_at, load_rows
from rldeck_engine.kernels.optimizers import descend, follow, optimizer_at
from rldeck_engine.kernels.records import ADDRESS
from rldeck_engine.kernels.simd import array_at, arrays_of, floats
from rldeck_engine.nets.fused.deterministic_actor import FusedDeterministicActor
from rldeck_engine.nets.fused.parameters import address

_ONE = np.float32(1)
_TD3 = np.dtype(
    [
        ("actor", records.ACTOR),
        ("critics", records.CRITICS),
        ("target_actor_layers", ADDRESS),
        ("target_actor_weights", ADDRESS),
        ("actor_optimizer", ADDRESS),
        ("critic_optimizer", ADDRESS),
        ("tau", np.float64),
        ("policy_delay", np.int64),
        ("target_policy_noise", np.float32),
        ("target_noise_clip", np.float32),
    ],
    align=True,
)
_td3_at = arrays_of(_TD3)


@kernel
def improve(
    record: int, observations: Floats, actions: Floats, rewards: Floats, next_observations: Floats,
    discounts: Floats, noise: Floats, learning_rate: float, n_updates: int, gradient_step: int, totals: Array,
) -> int:  # fmt: skip
    """`TD3.update`, which says what each part is for."""
    td3, (rows, size) = _td3_at(record, 1)[0], actions.shape
    critics, depth = td3.critics, td3.actor.depth
    actor, target_actor = layers_at(td3.actor.layers, depth), layers_at(td3.target_actor_layers, depth)
    chosen = array_at(td3.actor.actions, actions.shape)
    gradients = array_at(td3.actor.action_gradients, actions.shape)
    head, width = actor[depth - 1], actor[depth - 1].width

    forward(target_actor, load_rows(target_actor, next_observations, variable(0)))
    outputs, limit = floats(target_actor[depth - 1].outputs), td3.target_noise_clip
    for row in range(rows):
        for part in range(size):
            smoothing = clamp(noise[row * size + part] * td3.target_policy_noise, -limit, limit)
            chosen[row, part] = clamp(np.tanh(outputs[row * width + part]) + smoothing, -_ONE, _ONE)
    evaluate(critics, critics.target_layers, critics.count, next_observations, chosen)
    set_targets(critics, variable(1), rewards, discounts)
    evaluate(critics, critics.layers, critics.count, observations, actions)
    totals[0] += squared_errors(critics, 1.0)
    weight_gradients(critics)
    descend(optimizer_at(td3.critic_optimizer, 1), learning_rate)
    if (n_updates + 1) % td3.policy_delay:
        return 1

    forward(actor, load_rows(actor, observations, variable(0)))
    outputs, by_output = floats(head.outputs), floats(head.output_gradients)
    for row in range(rows):
        for part in range(size):
            chosen[row, part] = np.tanh(outputs[row * width + part])
    evaluate(critics, critics.layers, variable(1), observations, chosen)
    totals[1] -= judge(critics, variable(1), variable(False), gradients)
    for row in range(rows):
        for part in range(size):
            by_output[row * width + part] = gradients[row, part] * (
                _ONE - chosen[row, part] * chosen[row, part]
            )
    backward(actor, rows, variable(False))
    descend(optimizer_at(td3.actor_optimizer, 1), learning_rate)
    follow(critics.target_weights, optimizer_at(td3.critic_optimizer, 1), td3.tau)
    follow(td3.target_actor_weights, optimizer_at(td3.actor_optimizer, 1), td3.tau)
    return 2


class FusedTD3(FusedContinuous, TD3):
    learner: FusedDeterministicActor

    step_kernel = staticmethod(improve)
    statistics = ("critic_loss", "actor_loss")

    def describe(self, rows: int) -> records.Boxed:
        hyperparams, learner = self.hyperparams, self.learner
        learner.actor_target.reserve(rows)
        return records.make_record(
            _TD3,
            target_actor_layers=address(learner.actor_target.layers),
            target_actor_weights=address(learner.targets["actor"].flat),
            policy_delay=hyperparams.policy_delay,
            target_policy_noise=hyperparams.target_policy_noise,
            target_noise_clip=hyperparams.target_noise_clip,
            **self.shared_fields(rows),
        )

    def noise_shape(self, rows: int) -> tuple[int, ...]:
        return rows, self.architecture.action_dim
