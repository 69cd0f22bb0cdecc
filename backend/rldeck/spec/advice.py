"""Warnings: a spec that will run, but probably not as its author expects."""

from collections.abc import Iterator
from operator import attrgetter

from rldeck.spec.algorithms import A2CHyperparams, DQNHyperparams, PPOHyperparams, SACHyperparams
from rldeck.spec.components import STOPPING_CALLBACKS
from rldeck.spec.hyperparams import (
    ContinuousHyperparams,
    Hyperparams,
    OffPolicyHyperparams,
    OnPolicyHyperparams,
)
from rldeck.spec.policies import OptimizerKwargs, TrainedPolicyKwargs
from rldeck.spec.presets import PresetInfo
from rldeck.spec.schedules import Schedule
from rldeck.spec.submission import Spec


def warnings_for(spec: Spec, preset: PresetInfo) -> list[str]:
    tuned = type(spec.hyperparams).model_validate(preset.hyperparams)
    warnings = [*_without_effect(spec), *_switched_off(spec.hyperparams, tuned)]
    if spec.n_timesteps is not None:
        warnings += [*_squeezed(spec, preset, tuned, spec.n_timesteps), *_too_short(spec, spec.n_timesteps)]
    return warnings


def _squeezed(spec: Spec, preset: PresetInfo, tuned: Hyperparams, budget: int) -> Iterator[str]:
    if preset.n_timesteps is None or budget >= preset.n_timesteps:
        return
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


def _switched_off(hyperparams: Hyperparams, tuned: Hyperparams) -> Iterator[str]:
    """A value that the preset or the defaults gave is not the author's, so it gets no warning."""
    defaults = type(hyperparams).model_validate({})
    for names, condition in _unused(hyperparams):
        for name in names:
            read = attrgetter(name)
            if read(hyperparams) not in (read(tuned), read(defaults)):
                yield f"{name} has no effect {condition}."


def _unused(hyperparams: Hyperparams) -> Iterator[tuple[list[str], str]]:
    """The fields that training will not read, and why not."""
    kwargs = hyperparams.policy_kwargs
    if isinstance(kwargs, TrainedPolicyKwargs):
        foreign = [key for key in OptimizerKwargs.model_fields if key not in kwargs.optimizer_arguments]
        # Each optimiser has its own default `eps`, so that one can differ without anybody having set it.
        names = [f"policy_kwargs.optimizer_kwargs.{key}" for key in foreign if key != "eps"]
        yield names, f"with {kwargs.optimizer_class}"
    if isinstance(hyperparams, OnPolicyHyperparams) and not hyperparams.use_sde:
        yield ["sde_sample_freq", "policy_kwargs.full_std", "policy_kwargs.use_expln"], "without use_sde"
    if isinstance(hyperparams, DQNHyperparams) and not hyperparams.target_network:
        yield ["double_q", "tau", "target_update_interval", "target_update_unit"], "without target_network"
    if isinstance(hyperparams, ContinuousHyperparams) and hyperparams.noise_type is None:
        yield ["noise_std"], "without noise_type"
    if isinstance(hyperparams, SACHyperparams) and not hyperparams.use_sde:
        network = [f"policy_kwargs.{key}" for key in ("log_std_init", "use_expln", "clip_mean")]
        yield ["sde_sample_freq", "use_sde_at_warmup", *network], "without use_sde"
    if isinstance(hyperparams, SACHyperparams) and not hyperparams.learns_ent_coef:
        yield ["target_entropy"], "with a fixed ent_coef"


def _without_effect(spec: Spec) -> Iterator[str]:
    hyperparams = spec.hyperparams
    if spec.compute == "fused" and spec.device not in ("auto", "cpu"):
        yield f"compute: fused has no effect: the fused learner runs on the CPU, so {spec.device} uses torch."
    elif spec.compute == "fused" and hyperparams.policy == "CnnPolicy":
        yield "compute: fused has no effect: the fused learner has no CNN, so torch is used."
    reads_screen = any(wrapper.name == "atari" for wrapper in hyperparams.env_wrapper)
    if reads_screen and spec.env_kwargs.get("obs_type") == "ram":
        yield "env_kwargs.obs_type has no effect: the atari wrapper reads the screen."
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
