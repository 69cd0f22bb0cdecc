"""What is known of environments by their ids, and why an id cannot be used."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from rldeck.extras import how_to_install
from rldeck.spec.arguments import KWARGS, path_errors, unknown_arguments
from rldeck.spec.catalogue import Catalogue, EnvInfo, Family, Record
from rldeck.spec.errors import FieldError, closest, dotted, field_errors, show

# The current ids of the optional packages, for advice on a machine that lacks them.
_OPTIONAL: dict[Family, str] = {
    "box2d": "LunarLander-v3 LunarLanderContinuous-v3 BipedalWalker-v3 BipedalWalkerHardcore-v3 CarRacing-v3 "
    "LunarLanderNoVel-v3 LunarLanderContinuousNoVel-v3",
    "mujoco": "Ant-v5 HalfCheetah-v5 Hopper-v5 Humanoid-v5 HumanoidStandup-v5 InvertedDoublePendulum-v5 "
    "InvertedPendulum-v5 Pusher-v5 Reacher-v5 Swimmer-v5 Walker2d-v5",
    "highway": "exit-v0 highway-v0 highway-fast-v0 intersection-v0 merge-v0 parking-v0 racetrack-v0 "
    "roundabout-v0 two-way-v0 u-turn-v0",
}
_OPTIONAL_IDS = {env_id: family for family, ids in _OPTIONAL.items() for env_id in ids.split()}
_PATTERNS: dict[Family, str] = {
    "atari": r"^ALE/|(NoFrameskip|Deterministic)-v\d+$",
    "pybullet": r"BulletEnv-v\d+$",
    "minigrid": r"^(MiniGrid|BabyAI)-",
}
_EXAMPLES: dict[Family, str] = {
    **_OPTIONAL,
    "atari": "PongNoFrameskip-v4 BreakoutNoFrameskip-v4 SpaceInvadersNoFrameskip-v4 ALE/Pong-v5",
    "pybullet": "AntBulletEnv-v0 HalfCheetahBulletEnv-v0 HopperBulletEnv-v0 Walker2DBulletEnv-v0",
    "minigrid": "MiniGrid-Empty-5x5-v0 MiniGrid-DoorKey-5x5-v0 MiniGrid-FourRooms-v0",
}
REGISTERING_MODULES: Mapping[Family, str] = {
    "atari": "ale_py",
    "highway": "highway_env",
    "minigrid": "minigrid",
    "pybullet": "pybullet_envs_gymnasium",
}
"""The families whose ids exist only once a module is imported."""
_MAKE_ARGUMENTS = ("max_episode_steps", "render_mode")


class MissingFamily(Record):
    """Environments that an optional package would add."""

    family: Family
    examples: tuple[str, ...]
    remedy: str


def missing_families(catalogue: Catalogue) -> list[MissingFamily]:
    installed = {info.family for info in catalogue.environments.values()}
    return [
        MissingFamily(family=family, examples=tuple(ids.split()), remedy=_remedy(family))
        for family, ids in _EXAMPLES.items()
        if family not in installed
    ]


def _remedy(family: Family) -> str:
    return f"It needs a package that no worker has. {how_to_install(family)}"


def _split(env_id: str) -> tuple[str, int]:
    """The name, and the version or -1."""
    match = re.fullmatch(r"(.*)-v([0-9]{1,6})", env_id)
    return (match[1], int(match[2])) if match else (env_id, -1)


def family_of(env_id: str, catalogue: Catalogue | None = None) -> Family:
    """The family that a worker reports, else the one that the id suggests."""
    if catalogue and env_id in catalogue.environments and catalogue.environments[env_id].family != "other":
        return catalogue.environments[env_id].family
    for known, family in _OPTIONAL_IDS.items():
        if _split(known)[0] == _split(env_id)[0]:
            return family
    return next((family for family, pattern in _PATTERNS.items() if re.search(pattern, env_id)), "other")


def explain_missing(env_id: str, catalogue: Catalogue) -> str:
    """Why no worker can make `env_id`, and what to do."""
    installed = {info.family for info in catalogue.environments.values()}
    absent = [known for known, family in _OPTIONAL_IDS.items() if family not in installed]
    latest = {
        _split(known)[0].lower(): known for known in sorted([*absent, *catalogue.environments], key=_split)
    }
    name, version = _split(env_id)
    meant = latest.get(name.lower()) or latest.get(f"ale/{name.lower()}")

    def install(id_: str) -> str:
        family = family_of(id_)
        missing = family in _EXAMPLES and family not in installed and id_ not in catalogue.environments
        return f" {_remedy(family)}" if missing else ""

    if meant and _split(meant)[0] == name and 0 <= version < _split(meant)[1]:
        return f"{env_id} is retired or not available. Did you mean '{meant}'?{install(meant)}"
    if install(env_id) and meant in (None, env_id):
        return f"{env_id} is not installed.{install(env_id)}"
    if env_id in catalogue.unavailable:
        return f"{env_id} cannot be made: {catalogue.unavailable[env_id]}"
    if meant := meant or latest.get(closest(name, latest) or ""):
        return f"Unknown environment {show(env_id)}. Did you mean '{meant}'?{install(meant)}"
    return f"Unknown environment {show(env_id)}. Your own are added by starting a worker with --plugin."


def missing_arguments(field: str, info: EnvInfo, kwargs: Mapping[str, Any]) -> Iterator[FieldError]:
    """`kwargs` are all that the environment will be made with."""
    for key in info.required_kwargs:
        if key not in kwargs:
            yield FieldError(dotted(field, key), f"{info.id} needs this argument, which has no default.")
    if info.default_failure and kwargs.keys() <= set(_MAKE_ARGUMENTS):
        yield FieldError(field, f"{info.id} fails with its default arguments: {info.default_failure}")


def check_env_kwargs(
    field: str, env_id: str, kwargs: Mapping[str, Any], catalogue: Catalogue | None
) -> list[FieldError]:
    """The faults of an environment's arguments. `field` is where the request holds them."""
    try:
        return list(_argument_errors(field, env_id, KWARGS.validate_python(kwargs), catalogue))
    except ValidationError as error:
        return field_errors(error, field)


def _argument_errors(
    field: str, env_id: str, kwargs: Mapping[str, Any], catalogue: Catalogue | None
) -> Iterator[FieldError]:
    # Only a worker can tell where a path leads, so for a plugin's environment the worker decides.
    if not (catalogue and (catalogue.allow_paths or catalogue.plugin_of(f"env:{env_id}"))):
        yield from path_errors(field, kwargs)
    info = catalogue.environments.get(env_id) if catalogue else None
    if info and info.kwargs is not None:
        own = {key: value for key, value in kwargs.items() if key not in _MAKE_ARGUMENTS}
        yield from unknown_arguments(field, own, env_id, info.kwargs)
    if "render_mode" in kwargs:
        yield FieldError(dotted(field, "render_mode"), "It is set when a video is rendered. Leave it out.")
    limit = kwargs.get("max_episode_steps")
    if limit is not None and not (type(limit) is int and (limit > 0 or limit == -1)):
        message = f"Must be a whole number above 0, or -1 for no limit, not {show(limit)}."
        yield FieldError(dotted(field, "max_episode_steps"), message)
