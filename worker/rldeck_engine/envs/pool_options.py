"""A Gymnasium environment's id and arguments, in EnvPool's terms."""

import functools
import importlib.util
from collections.abc import Mapping
from typing import Any

from gymnasium.envs.registration import EnvSpec

from rldeck.spec.envpool import POOLED_GAME_ARGUMENTS, STICKINESS, pooled_game_errors
from rldeck.spec.errors import show
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.families import family_name, is_game
from rldeck_engine.envs.recipe import NO_LIMIT, EnvRecipe

_RENAMED = {"use_contact_forces": "use_contact_force"}
# Only videos depend on these, and they are made in the plain environment.
_CAMERA = ("camera_id", "camera_name", "default_camera_config", "height", "width")


@functools.cache
def pool_tasks() -> frozenset[str]:
    if importlib.util.find_spec("envpool") is None:
        return frozenset()
    import envpool

    return frozenset(envpool.list_all_envs())


def pool_task(registration: EnvSpec) -> str | None:
    """EnvPool's name for an environment, if it is installed and has one with the same spaces."""
    if family_name(registration) not in ("classic_control", "box2d", "mujoco", "atari"):
        return None
    game = registration.kwargs.get("game")
    task = f"{game.title().replace('_', '')}-v5" if game else registration.id
    return task if task in pool_tasks() else None


def pool_honours(registration: EnvSpec, argument: str) -> bool:
    """Whether EnvPool can play as the plain environment does with this argument."""
    if is_game(registration):
        return argument in POOLED_GAME_ARGUMENTS
    if argument == "xml_file":  # EnvPool has one too, but looks only among its own files.
        return False
    return argument in _CAMERA or _option_names(argument) <= _known_options(registration.id)


@functools.cache
def _known_options(task: str) -> frozenset[str]:
    import envpool

    return frozenset(envpool.make_spec(task).config._fields)


def _option_names(argument: str) -> frozenset[str]:
    return frozenset(_as_options(argument, (0, 0)))


def _as_options(argument: str, value: Any) -> dict[str, Any]:
    if argument.endswith("_range"):
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise EnvError(f"{argument} must be a lower and an upper bound, not {show(value)}.")
        stem = argument.removesuffix("_range")
        return {f"{stem}_min": value[0], f"{stem}_max": value[1]}
    return {_RENAMED.get(argument, argument): value}


def pool_options(recipe: EnvRecipe) -> dict[str, Any]:
    """Raises EnvError where the pool would not play the recipe's game."""
    registration = recipe.registration
    if foreign := [name for name in recipe.kwargs if not pool_honours(registration, name)]:
        raise EnvError(
            f"EnvPool's {registration.id} cannot take {foreign[0]!r}. "
            "Leave it out, or use another vec_env_type."
        )
    names = [name for name, _, _ in recipe.wrappers]
    if is_game(registration):
        if names != ["atari"]:
            raise EnvError("EnvPool's Atari games need the atari wrapper, and no other")
        return _game_options({**registration.kwargs, **recipe.kwargs}, recipe.wrappers[0][2])
    if names:
        raise EnvError("Wrappers apply to single environments, so not to EnvPool's")
    options: dict[str, Any] = {}
    for name, value in recipe.kwargs.items():
        options |= {} if name in _CAMERA else _as_options(name, value)
    if "post_constraint" in _known_options(registration.id):
        # Without it the contact forces of MuJoCo's v4 ids are zero, where Gymnasium computes them.
        options["post_constraint"] = True
    return options | {"max_episode_steps": min(recipe.step_limit or NO_LIMIT, NO_LIMIT)}


def _game_options(game: Mapping[str, Any], atari: Mapping[str, Any]) -> dict[str, Any]:
    for error in pooled_game_errors(game, atari):
        raise EnvError(f"{error.field}: {error.message}")
    return {
        "stack_num": 1,
        "noop_max": max(atari["noop_max"], 1),
        "frame_skip": atari["frame_skip"],
        "img_height": atari["screen_size"],
        "img_width": atari["screen_size"],
        STICKINESS: atari["action_repeat_probability"] or game.get(STICKINESS, 0.25),
        **{
            name: game[name]
            for name in ("full_action_space", "mode", "difficulty")
            if game.get(name) is not None
        },
        # `PooledGames` does these, since EnvPool's differ from the atari wrapper's.
        "episodic_life": False,
        "use_fire_reset": False,
        "reward_clip": False,
        "max_episode_steps": NO_LIMIT,
    }
