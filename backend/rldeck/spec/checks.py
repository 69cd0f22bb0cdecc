"""Faults that lie between fields, or between a spec and what the workers have."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from rldeck.extras import how_to_install
from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS
from rldeck.spec.arguments import path_errors, unknown_arguments
from rldeck.spec.catalogue import Catalogue, EnvInfo, PluginInfo
from rldeck.spec.components import CALLBACKS, STOPPING_CALLBACKS, WRAPPERS, Wrapper
from rldeck.spec.environments import check_env_kwargs, explain_missing, family_of, missing_arguments
from rldeck.spec.envpool import pooled_game_errors
from rldeck.spec.errors import FieldError, dotted, field_errors, show, suggest
from rldeck.spec.hyperparams import Hyperparams, OffPolicyHyperparams
from rldeck.spec.policies import EXTRACTORS
from rldeck.spec.stock_wrappers import advice_instead_of, find_stock_wrapper
from rldeck.spec.submission import Settings, Spec

MAX_CHECKPOINTS = 10_000
MAX_SUBPROCESSES = 256
_BUILT_IN_NETWORKS = {model.networks for model in BUILT_IN_ALGORITHMS.values() if not model.remembers}


def environment_errors(settings: Settings, catalogue: Catalogue) -> Iterator[FieldError]:
    if catalogue.environments and settings.env_id not in catalogue.environments:
        yield FieldError("env_id", explain_missing(settings.env_id, catalogue))
    yield from check_env_kwargs("env_kwargs", settings.env_id, settings.env_kwargs, catalogue)
    yield from check_env_kwargs("eval_env_kwargs", settings.env_id, settings.eval_env_kwargs or {}, catalogue)
    for index, callback in enumerate(settings.callbacks):
        if callback.name == "evaluate":
            field = f"callbacks.{index}.env_kwargs"
            yield from check_env_kwargs(field, settings.env_id, callback.kwargs["env_kwargs"], catalogue)
    info = catalogue.environments.get(settings.env_id)
    if info:
        yield from missing_arguments("env_kwargs", info, settings.env_kwargs)
    if info and settings.eval_env_kwargs is not None:
        yield from missing_arguments("eval_env_kwargs", info, settings.eval_env_kwargs)
    if info and settings.vec_env_type not in info.vec_env_types:
        advice = f"Choose from: {', '.join(info.vec_env_types)}."
        if settings.vec_env_type == "envpool":
            advice += f" EnvPool is optional. {how_to_install('envpool')}"
        yield FieldError("vec_env_type", f"No worker can make {info.id} as {settings.vec_env_type}. {advice}")
    elif info:
        yield from _vector_errors("env_kwargs", settings.env_kwargs, settings, info)
        if "dummy" not in info.vec_env_types:  # it has no plain form for evaluations
            yield from _vector_errors("eval_env_kwargs", settings.eval_env_kwargs or {}, settings, info)


def _vector_errors(
    field: str, kwargs: Mapping[str, Any], settings: Settings, info: EnvInfo
) -> Iterator[FieldError]:
    """The arguments that the id has, but that the chosen vector form of it cannot honour."""
    honoured = None if settings.vec_env_type == "auto" else info.vector_kwargs.get(settings.vec_env_type)
    if honoured is None:
        return
    form = "EnvPool's" if settings.vec_env_type == "envpool" else "The vector form of"
    remedy = "Leave it out, or use another vec_env_type." if len(info.vec_env_types) > 1 else "Leave it out."
    for key in kwargs:
        if key not in honoured and (info.kwargs is None or key in info.kwargs):
            yield FieldError(dotted(field, key), f"{form} {info.id} cannot take {show(key)}. {remedy}")


def settings_errors(settings: Settings, catalogue: Catalogue) -> Iterator[FieldError]:
    if settings.n_timesteps and settings.n_episodes:
        yield FieldError("n_episodes", "Give either n_timesteps or n_episodes, not both.")
    device = settings.device
    offered = {"auto", "cpu", *catalogue.devices, *(name.partition(":")[0] for name in catalogue.devices)}
    if catalogue.environments and device not in offered:
        reason = catalogue.unusable_devices.get("cuda:0" if device == "cuda" else device)
        missing = f"No worker has {device}. They have: {', '.join(catalogue.devices)}."
        yield FieldError("device", f"No worker can use {device}, since {reason}" if reason else missing)
    for index, callback in enumerate(settings.callbacks):
        field = f"callbacks.{index}"
        yield from _plugin_errors(field, "callback", callback.name, callback.kwargs, catalogue)
        earlier = [each.kwargs["tag"] for each in settings.callbacks[:index] if each.name == "evaluate"]
        if callback.name == "evaluate" and callback.kwargs["tag"] in earlier:
            yield FieldError(f"{field}.tag", "Another evaluation logs to this section already.")
        if callback.name in STOPPING_CALLBACKS and settings.eval_freq == 0:
            yield FieldError(field, f"{callback.name} goes by evaluations, and eval_freq is 0.")


def hyperparams_errors(hyperparams: Hyperparams, catalogue: Catalogue) -> Iterator[FieldError]:
    for index, wrapper in enumerate(hyperparams.env_wrapper):
        field = f"hyperparams.env_wrapper.{index}"
        yield from _wrapper_errors(field, wrapper, catalogue)
    kwargs = hyperparams.policy_kwargs
    if name := kwargs.features_extractor_class:
        field = "hyperparams.policy_kwargs.features_extractor"
        given = kwargs.features_extractor_kwargs
        yield from _plugin_errors(f"{field}_class", "extractor", name, given, catalogue, f"{field}_kwargs")
    for field, message in hyperparams.conflicts():
        yield FieldError(f"hyperparams.{field}", message)
    if (
        isinstance(hyperparams, OffPolicyHyperparams)
        and hyperparams.prioritized
        and not hyperparams.takes_priorities
    ):
        able = ", ".join(name for name, model in BUILT_IN_ALGORITHMS.items() if model.takes_priorities)
        yield FieldError("hyperparams.replay_buffer_class", f"Prioritised replay is for {able} only.")


def missing_plugin(spec: Spec, catalogue: Catalogue) -> str | None:
    """Why a worker cannot so much as read the spec's models."""
    if spec.plugin is None or spec.algo in catalogue.algorithms:
        return None
    return f"No worker has the algorithm {spec.algo}. Start one with the plugin {spec.plugin.source}."


def networks_errors(spec: Spec, source: Spec) -> Iterator[FieldError]:
    """Whether the spec's algorithm can train on from a model of `source`."""
    # Such an algorithm may have handed on any kind, which only the model itself can tell.
    either_takes_any = spec.hyperparams.takes_any_networks or source.hyperparams.takes_any_networks
    if spec.networks == source.networks or (
        either_takes_any and {spec.networks, source.networks} <= _BUILT_IN_NETWORKS
    ):
        return
    others = [name for name, model in BUILT_IN_ALGORITHMS.items() if model.takes_any_networks]
    able = dict.fromkeys([source.algo, *(others if source.networks in _BUILT_IN_NETWORKS else [])])
    yield FieldError("algo", f"That run's networks are {source.algo}'s. Use {', or '.join(able)}.")


def spec_errors(spec: Spec, catalogue: Catalogue) -> Iterator[FieldError]:
    """Faults between the hyperparameters and the rest."""
    wrappers = [wrapper.name for wrapper in spec.hyperparams.env_wrapper]
    if spec.vec_env_type == "subproc" and max(spec.hyperparams.n_envs, spec.n_eval_envs) > MAX_SUBPROCESSES:
        yield FieldError(
            "vec_env_type", f"subproc starts a process per environment, and at most {MAX_SUBPROCESSES}."
        )
    if spec.vec_env_type == "native" and wrappers:
        yield FieldError("hyperparams.env_wrapper", "A native vector environment takes no wrappers.")
    if spec.vec_env_type == "envpool":
        yield from _pool_errors(spec, wrappers, catalogue)
    if "atari" in wrappers and family_of(spec.env_id, catalogue) not in ("atari", "other"):
        field = f"hyperparams.env_wrapper.{wrappers.index('atari')}"
        yield FieldError(field, f"The atari wrapper needs an Atari game, and {spec.env_id} is none.")
    if spec.trained_agent and spec.trained_agent.replay_buffer and not spec.hyperparams.replay:
        yield FieldError("trained_agent.replay_buffer", f"{spec.algo} has no replay buffer.")
    if spec.n_timesteps and isinstance(spec.save_freq, int) and spec.save_freq:
        count = spec.n_timesteps // spec.save_freq
        if count > MAX_CHECKPOINTS:
            yield FieldError(
                "save_freq", f"It would keep {count:,} checkpoints; the limit is {MAX_CHECKPOINTS:,}."
            )


def _pool_errors(spec: Spec, wrappers: list[str], catalogue: Catalogue) -> Iterator[FieldError]:
    if wrappers == ["atari"]:
        atari = spec.hyperparams.env_wrapper[0].kwargs
        yield from pooled_game_errors(spec.env_kwargs, atari)
        if atari["noop_max"] == 0:
            message = "EnvPool begins each game with a no-op. Raise the atari wrapper's noop_max to 1."
            yield FieldError("vec_env_type", message)
    elif wrappers:
        yield FieldError("hyperparams.env_wrapper", "EnvPool takes no wrapper but atari.")
    elif family_of(spec.env_id, catalogue) == "atari":
        yield FieldError("hyperparams.env_wrapper", "EnvPool's Atari games need the atari wrapper.")


def _wrapper_errors(field: str, wrapper: Wrapper, catalogue: Catalogue) -> Iterable[FieldError]:
    if wrapper.name not in catalogue.wrappers:
        if advice := advice_instead_of(wrapper.name):
            return [FieldError(field, f"{show(wrapper.name)} is not offered. {advice}")]
        if stock := find_stock_wrapper(wrapper.name):
            try:
                stock.arguments(wrapper.kwargs)
            except ValidationError as error:
                return field_errors(error, field)
            return []
    return _plugin_errors(field, "wrapper", wrapper.name, wrapper.kwargs, catalogue)


def _plugin_errors(
    field: str, kind: str, name: str, kwargs: Mapping[str, Any], catalogue: Catalogue, kwargs_field: str = ""
) -> Iterator[FieldError]:
    plugins: Mapping[str, PluginInfo]
    built_in, plugins = {
        "wrapper": (list(WRAPPERS), catalogue.wrappers),
        "callback": (list(CALLBACKS), catalogue.callbacks),
        "extractor": (list(EXTRACTORS), catalogue.extractors),
    }[kind]
    if name in built_in:
        return
    if name in plugins:
        yield from unknown_arguments(kwargs_field or field, kwargs, name, plugins[name].kwargs)
    elif "." in name or ":" in name:
        message = (
            f"{show(name)} names code, which is never imported. Register the {kind} in a worker's --plugin."
        )
        yield FieldError(field, message)
    elif catalogue.environments:
        yield FieldError(field, f"Unknown {kind} {show(name)}.{suggest(name, [*built_in, *plugins])}")
    if not catalogue.allow_paths:
        yield from path_errors(kwargs_field or field, kwargs)
