"""Finds out what can really be made, by making it. Run as a program, so that a crash or an import stays here.

Reads a JSON request on standard input, and writes a `Catalogue` to the file that the request names.
"""

import inspect
import json
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rldeck.spec import Catalogue, EnvInfo, PluginInfo, SpaceInfo
from rldeck.spec.catalogue import MaskSource, VecEnvType
from rldeck.spec.plugins.definition import DEFINED
from rldeck_engine import plugins
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.checked import check_beneath_limits
from rldeck_engine.envs.compiled.choice import (
    NotCompiledError,
    compiled_arguments,
    compiled_model,
    has_compiled_form,
    twin_of,
)
from rldeck_engine.envs.data_files import with_data_files
from rldeck_engine.envs.explanation import explain
from rldeck_engine.envs.families import FAMILIES, family_name, family_of, import_families, prepare_for
from rldeck_engine.envs.masks import MaskError, MaskFinder, MaskFormat, choice_sizes, random_action
from rldeck_engine.envs.pool_options import pool_honours, pool_task
from rldeck_engine.envs.recipe import EnvRecipe
from rldeck_engine.envs.spaces import describe_space

_ATARI_ACTIONS = SpaceInfo(kind="discrete", dtype="int64", n=18)


def probe_families(names: list[str]) -> Catalogue:
    import_families(tuple(family for family in FAMILIES if family.name in names))
    return _probe(spec for spec in list(gym.registry.values()) if family_name(spec) in names)


def probe_plugins(names: list[str], known_ids: list[str]) -> Catalogue:
    before = dict(gym.registry)
    plugins.load_plugins(names)
    known = set(known_ids)
    added = [
        spec
        for env_id, spec in gym.registry.items()
        if spec is not before.get(env_id) and not (env_id in known and family_of(spec))
    ]
    registered = {
        "wrappers": _describe_plugins(plugins.WRAPPERS, skip=1),
        "callbacks": _describe_plugins(plugins.CALLBACKS, skip=0),
        "extractors": _describe_plugins(plugins.EXTRACTORS, skip=1),
        "algorithms": {name: each.published for name, each in DEFINED.items()},
    }
    return _probe(added, step=True).model_copy(update=registered)


def probe_devices() -> Catalogue:
    from rldeck_engine.nets.torch.devices import gpus, obstacle  # Importing torch takes a while.

    tried = {name: obstacle(name) for name in gpus()}
    return Catalogue(
        devices=("cpu", *(name for name, reason in tried.items() if not reason)),
        unusable_devices={name: reason for name, reason in tried.items() if reason},
    )


def _probe(specs: Iterable[EnvSpec], step: bool = False) -> Catalogue:
    environments: dict[str, EnvInfo] = {}
    unavailable: dict[str, str] = {}
    a_game: EnvInfo | None = None
    for spec in specs:
        family = family_of(spec)
        if family and not family.installed:
            unavailable[spec.id] = family.remedy
            continue
        try:
            if family and family.name == "atari" and not step:
                # Loading every game is slow, so one stands for all, with the full action set.
                a_game = a_game or describe_env(gym.spec("ALE/Pong-v5"), step)
                update = {
                    "id": spec.id,
                    "action_space": _ATARI_ACTIONS,
                    "vec_env_types": _vec_env_types(spec),
                    "vector_kwargs": _vector_arguments(spec, a_game.kwargs),
                }
                environments[spec.id] = a_game.model_copy(update=update)
            else:
                environments[spec.id] = describe_env(spec, step)
        except Exception as error:
            unavailable[spec.id] = _reason(error)
    return Catalogue(environments=environments, unavailable=unavailable)


def _reason(error: Exception) -> str:
    return explain(error)[:800]


def describe_env(spec: EnvSpec, step: bool, kwargs: Mapping[str, Any] | None = None) -> EnvInfo:
    """With `step` it is a plugin's, and is tried out. Raises what it raises.

    Without `kwargs` it is only being listed, so a failure that a spec's arguments may mend is just noted.
    """
    prepare_for(spec)
    located = with_data_files(kwargs or {})
    factory, arguments = _factory(spec.entry_point or spec.vector_entry_point), _env_arguments(spec)
    metadata = getattr(factory, "metadata", None)
    info = EnvInfo(
        id=spec.id,
        family=family_name(spec),
        max_episode_steps=spec.max_episode_steps,
        reward_threshold=spec.reward_threshold,
        kwargs=arguments,
        renders=_renders(spec, factory),
        single_instance=isinstance(metadata, dict) and bool(metadata.get("single_instance")),
        vec_env_types=_vec_env_types(spec),
        vector_kwargs=_vector_arguments(spec, arguments),
    )
    if info.single_instance:  # A training may have it.
        return info.model_copy(update={"required_kwargs": _required_arguments(spec, factory)})
    try:
        info = info.model_copy(update=_try_out(spec, step, located))
        return (
            _with_compiled_form(info, spec, located, kwargs is not None) if has_compiled_form(spec) else info
        )
    except (EnvError, ImportError, gym.error.DependencyNotInstalled):
        raise
    except Exception as error:
        if not step or kwargs is not None or arguments == ("max_episode_steps",):
            raise
        if required := _required_arguments(spec, factory):
            return info.model_copy(update={"required_kwargs": required})
        return info.model_copy(update={"default_failure": _reason(error)})


def _try_out(spec: EnvSpec, step: bool, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of an `EnvInfo` that only an instance tells."""
    kwargs = {key: value for key, value in kwargs.items() if key != "max_episode_steps"}
    env: Any
    if spec.entry_point is None:
        env = gym.make_vec(spec, 2, "vector_entry_point", **kwargs)
    else:
        env = gym.make(spec, **(kwargs | {"disable_env_checker": True}))
    with closing(env):
        if spec.entry_point is None:
            observation_space, action_space = env.single_observation_space, env.single_action_space
        else:
            env = check_beneath_limits(env, spec.id) if step and not family_of(spec) else env
            observation_space, action_space = env.observation_space, env.action_space
        masks = _play_a_step(env) if step or family_name(spec) == "toy_text" else None
    has_both = masks not in (None, "none") and spec.entry_point and spec.vector_entry_point
    return {
        "masks": masks or ("none" if family_of(spec) else None),
        "native_masks": _vector_form_masks(spec, kwargs) if has_both else spec.entry_point is None,
        "observation_space": describe_space(observation_space),
        "action_space": describe_space(action_space),
        "renders": _renders(spec, env),
    }


def _play_a_step(env: Any) -> MaskSource:
    """With a valid action, since a strict environment raises on another. Returns where its masks are."""
    obs, info = env.reset(seed=0)
    copies = env.num_envs if isinstance(env, gym.vector.VectorEnv) else 0
    finder = MaskFinder(env, env.single_observation_space if copies else env.observation_space)
    space = env.single_action_space if copies else env.action_space
    action = _mild_action(env.action_space)
    if finder.finds_any(info) and choice_sizes(space):
        given, form, rng = finder.find(obs, info), MaskFormat(space), np.random.default_rng(0)
        try:
            masks = form.many(finder.by_copy(given), copies) if copies else form.many([given], 1)
        except MaskError:  # which is for a training to name: with `action_masking: false` it does no harm
            return finder.source
        if form.dead_ends(masks).any():
            return finder.source
        actions = [random_action(space, row, rng) for row in masks]
        action = np.array(actions) if copies else actions[0]
    later = env.step(action)[4]
    return finder.source if finder.finds_any(info) or finder.finds_any(later) else "none"


def _vector_form_masks(spec: EnvSpec, kwargs: Mapping[str, Any]) -> bool:
    """A fault of that form is for a run that uses it to meet."""
    try:
        with closing(gym.make_vec(spec, 1, "vector_entry_point", **kwargs)) as env:
            return _play_a_step(env) != "none"
    except Exception:
        return True


def _with_compiled_form(info: EnvInfo, spec: EnvSpec, kwargs: Mapping[str, Any], submitted: bool) -> EnvInfo:
    """A twin is matched against Gymnasium. A user's code is compiled, but only for a submission."""
    try:
        model = compiled_model(EnvRecipe(spec, dict(kwargs), ()))
    except NotCompiledError as obstacle:
        types = tuple(kind for kind in info.vec_env_types if kind != "compiled")
        return info.model_copy(update={"not_compiled": str(obstacle), "vec_env_types": types})
    if submitted and not twin_of(spec):
        from rldeck_engine.envs.compiled.vec_env import CompiledVecEnv  # Importing numba takes a while.

        try:
            CompiledVecEnv(model, 1)
        except EnvError as error:
            return info.model_copy(update={"compile_error": str(error)})
    return info


def _mild_action(space: gym.Space[Any]) -> Any:
    """The same each time, so that a verdict is too. A sample of very wide bounds would overflow."""
    if isinstance(space, gym.spaces.Box):
        return np.clip(np.zeros_like(space.low), space.low, space.high)
    space.seed(0)
    return space.sample()


def _renders(spec: EnvSpec, env_or_factory: Any) -> bool:
    """A function does not tell, so its environment is given the benefit of the doubt."""
    metadata = getattr(env_or_factory, "metadata", None)
    draws = not isinstance(metadata, dict) or "rgb_array" in metadata.get("render_modes", ())
    return spec.entry_point is not None and draws


def _required_arguments(spec: EnvSpec, factory: Callable[..., Any]) -> tuple[str, ...]:
    given = {*spec.kwargs, "num_envs", "render_mode"}
    return tuple(
        name
        for name, parameter in inspect.signature(factory).parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and name not in given
    )


def _env_arguments(spec: EnvSpec) -> tuple[str, ...] | None:
    factory = _factory(spec.entry_point or spec.vector_entry_point)
    names = _argument_names(factory, skip=0)
    if names is None and family_name(spec) == "mujoco" and inspect.isclass(factory):
        # These hand their other arguments to MujocoEnv, of which only the camera's are left to choose.
        names = (*inspect.signature(factory).parameters, "width", "height", "camera_id", "camera_name")
    if names is None:
        return None
    return tuple(sorted({*names, "max_episode_steps"} - {"render_mode", "num_envs", "kwargs"}))


def _vector_arguments(spec: EnvSpec, plain: tuple[str, ...] | None) -> dict[VecEnvType, tuple[str, ...]]:
    types = _vec_env_types(spec)
    found: dict[VecEnvType, tuple[str, ...]] = {}
    if "native" in types and (names := _argument_names(_factory(spec.vector_entry_point), 0)) is not None:
        found["native"] = tuple(sorted(set(names) - {"render_mode", "num_envs"}))
    if "envpool" in types and plain is not None:
        found["envpool"] = tuple(name for name in plain if pool_honours(spec, name))
    if honoured := compiled_arguments(spec):
        found["compiled"] = honoured
    return found


def _factory(entry: Any) -> Any:
    return load_env_creator(entry) if isinstance(entry, str) else entry


def _vec_env_types(spec: EnvSpec) -> tuple[str, ...]:
    types = ["dummy", "subproc"] if spec.entry_point else []
    # ALE's vector form has preprocessing of its own built in, so its models would not fit the plain game.
    if spec.vector_entry_point and family_name(spec) != "atari":
        types.append("native")
    if pool_task(spec):
        types.append("envpool")
    if has_compiled_form(spec):
        types.append("compiled")
    return tuple(types)


def _argument_names(factory: Callable[..., Any], skip: int) -> tuple[str, ...] | None:
    """The names that `factory` takes after its first `skip`, or None if it takes any."""
    try:
        parameters = list(
            inspect.signature(factory.__init__ if inspect.isclass(factory) else factory).parameters.values()
        )
    except (TypeError, ValueError):
        return None
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return tuple(parameter.name for parameter in parameters[skip + inspect.isclass(factory) :])


def _describe_plugins(registry: plugins.Registry, skip: int) -> dict[str, PluginInfo]:
    return {
        name: PluginInfo(
            description=(factory.__doc__ or "").strip().partition("\n")[0],
            kwargs=_argument_names(factory, skip),
        )
        for name, factory in registry.factories.items()
    }


def main() -> None:
    request = json.load(sys.stdin)
    warnings.simplefilter("ignore")
    probes: dict[str, Callable[..., Catalogue]] = {"families": probe_families, "devices": probe_devices}
    catalogue = probes[request["probe"]](*request["arguments"])
    Path(request["output"]).write_text(catalogue.model_dump_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
