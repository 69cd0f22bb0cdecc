"""Warnings: a spec that will run, but probably not as its author expects."""

from collections.abc import Iterator
from operator import attrgetter

from pydantic import ValidationError

from rldeck.spec.components import STOPPING_CALLBACKS
from rldeck.spec.hyperparams import Hyperparams, OffPolicyHyperparams
from rldeck.spec.presets import PresetInfo
from rldeck.spec.schedules import Schedule
from rldeck.spec.submission import Spec


def warnings_for(spec: Spec, preset: PresetInfo) -> list[str]:
    defaults = type(spec.hyperparams)()
    try:
        tuned = type(spec.hyperparams).model_validate(preset.hyperparams)
    except ValidationError:  # a plugin's rules may refuse its parent's preset until the author changes it
        tuned = defaults
    warnings = [
        *_without_effect(spec),
        *spec.hyperparams.warnings(),
        *_switched_off(spec.hyperparams, tuned, defaults),
    ]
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
        and (name in tuned.paced_by_budget or (isinstance(value, Schedule) and value.kind != "constant"))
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
    if hyperparams.rollout_size > budget:
        yield (
            f"The budget of {budget:,} steps ends before learning starts: one rollout, n_steps times "
            f"n_envs, is {hyperparams.rollout_size:,} steps. The run will take those, and update once."
        )
    for callback in spec.callbacks:
        if callback.name in STOPPING_CALLBACKS and spec.eval_freq > budget:
            yield f"{callback.name} has no effect: the budget ends before the first evaluation (eval_freq)."


def _switched_off(hyperparams: Hyperparams, tuned: Hyperparams, defaults: Hyperparams) -> Iterator[str]:
    """A value that the preset or the defaults gave is not the author's, so it gets no warning."""
    for names, condition in hyperparams.unused():
        for name in names:
            read = attrgetter(name)
            if read(hyperparams) not in (read(tuned), read(defaults)):
                yield f"{name} has no effect {condition}."


def _without_effect(spec: Spec) -> Iterator[str]:
    hyperparams = spec.hyperparams
    if spec.compute == "fused" and spec.device not in ("auto", "cpu"):
        yield f"compute: fused has no effect: the fused learner runs on the CPU, so {spec.device} uses torch."
    elif spec.compute == "fused" and hyperparams.policy == "CnnPolicy":
        yield "compute: fused has no effect: the fused learner has no CNN, so torch is used."
    reads_screen = any(wrapper.name == "atari" for wrapper in hyperparams.env_wrapper)
    if reads_screen and spec.env_kwargs.get("obs_type") == "ram":
        yield "env_kwargs.obs_type has no effect: the atari wrapper reads the screen."
    if spec.save_replay_buffer and not hyperparams.replay:
        yield f"save_replay_buffer has no effect: {spec.algo} has no replay buffer."
