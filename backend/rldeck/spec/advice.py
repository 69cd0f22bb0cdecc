"""Warnings: a spec that will run, but probably not as its author expects."""

from collections.abc import Iterator

from rldeck.spec.algorithms import A2CHyperparams, DQNHyperparams, PPOHyperparams, SACHyperparams
from rldeck.spec.components import STOPPING_CALLBACKS
from rldeck.spec.hyperparams import ContinuousHyperparams, OffPolicyHyperparams, OnPolicyHyperparams
from rldeck.spec.models import Spec
from rldeck.spec.presets import PresetInfo
from rldeck.spec.schedules import Schedule


def warnings_for(spec: Spec, preset: PresetInfo) -> list[str]:
    warnings = list(_without_effect(spec))
    if spec.n_timesteps is not None:
        warnings += [*_squeezed(spec, preset, spec.n_timesteps), *_too_short(spec, spec.n_timesteps)]
    return warnings


def _squeezed(spec: Spec, preset: PresetInfo, budget: int) -> Iterator[str]:
    if preset.n_timesteps is None or budget >= preset.n_timesteps:
        return
    tuned = type(spec.hyperparams).model_validate(preset.hyperparams)
    schedules = [
        name
        for name, value in spec.hyperparams
        if value == getattr(tuned, name)
        and (name == "exploration_fraction" or (isinstance(value, Schedule) and value.kind != "constant"))
    ]
    if schedules:
        yield (
            f"The preset was tuned for {preset.n_timesteps:,} steps. With n_timesteps {budget:,}, its "
            f"schedule of {' and '.join(schedules)} is squeezed into "
            f"{100 * budget / preset.n_timesteps:.3g}% of that, and the result may be worse."
        )


def _too_short(spec: Spec, budget: int) -> Iterator[str]:
    hyperparams = spec.hyperparams
    carries_on = spec.trained_agent is not None and not spec.trained_agent.reset_num_timesteps
    if (
        isinstance(hyperparams, OffPolicyHyperparams)
        and hyperparams.learning_starts >= budget
        and not carries_on
    ):
        yield (
            f"The budget of {budget:,} steps ends before learning starts: learning_starts is "
            f"{hyperparams.learning_starts:,}. Nothing will be learned."
        )
    if isinstance(hyperparams, OnPolicyHyperparams):
        rollout = hyperparams.n_steps * hyperparams.n_envs
        if rollout > budget:
            yield (
                f"The budget of {budget:,} steps ends before learning starts: one rollout, n_steps times "
                f"n_envs, is {rollout:,} steps. The run will take those, and update once."
            )
    for callback in spec.callbacks:
        if callback.name in STOPPING_CALLBACKS and spec.eval_freq > budget:
            yield f"{callback.name} has no effect: the budget ends before the first evaluation (eval_freq)."


def _without_effect(spec: Spec) -> Iterator[str]:
    hyperparams = spec.hyperparams
    if spec.compute == "fused" and spec.device not in ("auto", "cpu"):
        yield f"compute: fused has no effect: the fused learner runs on the CPU, so {spec.device} uses torch."
    elif spec.compute == "fused" and hyperparams.policy == "CnnPolicy":
        yield "compute: fused has no effect: the fused learner has no CNN, so torch is used."
    if spec.save_replay_buffer and not isinstance(hyperparams, OffPolicyHyperparams):
        yield f"save_replay_buffer has no effect: {spec.algo} has no replay buffer."
    if isinstance(hyperparams, OffPolicyHyperparams) and hyperparams.gradient_steps == 0:
        yield "gradient_steps is 0. Nothing will be learned."
    if isinstance(hyperparams, SACHyperparams) and (
        0 < hyperparams.gradient_steps < hyperparams.target_update_interval
    ):
        yield (
            f"target_update_interval acts as {hyperparams.gradient_steps:,}: as in SB3, it counts within "
            "each update of gradient_steps. Lower tau for slower targets."
        )
    if isinstance(hyperparams, ContinuousHyperparams) and hyperparams.noise_type is None:
        if hyperparams.noise_std != ContinuousHyperparams.model_fields["noise_std"].default:
            yield "noise_std has no effect without noise_type."
    elif isinstance(hyperparams, DQNHyperparams):
        if hyperparams.double_q and not hyperparams.target_network:
            yield "double_q has no effect without target_network."
    elif isinstance(hyperparams, A2CHyperparams):
        if not hyperparams.use_rms_prop and hyperparams.policy_kwargs.optimizer_class.startswith("rmsprop"):
            yield "use_rms_prop has no effect: policy_kwargs.optimizer_class names RMSprop."
    elif isinstance(hyperparams, PPOHyperparams):
        rollout = hyperparams.n_steps * hyperparams.n_envs
        if rollout > hyperparams.batch_size and (rest := rollout % hyperparams.batch_size):
            yield (
                f"batch_size {hyperparams.batch_size:,} does not divide the rollout of {rollout:,} steps, "
                f"so each epoch ends on a minibatch of {rest:,}."
            )
