"""The packages that bring environments. Each is imported only when one of its ids is asked for."""

import importlib
import importlib.util
import logging
import os
import re
import sys
from dataclasses import dataclass

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from rldeck.extras import how_to_install
from rldeck.spec import Family
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.no_velocity import register_ids

register_ids()


@dataclass(frozen=True)
class EnvFamily:
    name: Family
    """Also that of the extra that installs it."""
    home: str
    """The module under which its environments are defined."""
    needs: str = "gymnasium"
    """The module without which they cannot be made."""
    ids: str = ""
    """A pattern for the ids that exist only once `needs` is imported."""

    @property
    def installed(self) -> bool:
        return importlib.util.find_spec(self.needs) is not None

    @property
    def remedy(self) -> str:
        return f"It needs a package that is not installed. {how_to_install(self.name)}"


FAMILIES = (
    EnvFamily("classic_control", "gymnasium.envs.classic_control"),
    EnvFamily("toy_text", "gymnasium.envs.toy_text"),
    EnvFamily("box2d", "gymnasium.envs.box2d", "Box2D"),
    EnvFamily("mujoco", "gymnasium.envs.mujoco", "mujoco"),
    EnvFamily("pybullet", "pybullet_envs_gymnasium", "pybullet_envs_gymnasium", r"\w+BulletEnv-v\d+"),
    EnvFamily("minigrid", "minigrid", "minigrid", r"(MiniGrid|BabyAI)-.+"),
    EnvFamily(
        "highway",
        "highway_env",
        "highway_env",
        r"(exit|highway|intersection|lane-keeping|merge|parking|racetrack|roundabout|two-way|u-turn)-.+",
    ),
    EnvFamily("atari", "ale_py", "ale_py", r"ALE/.+|\w+NoFrameskip-v\d+"),
)


def family_of(env_spec: EnvSpec) -> EnvFamily | None:
    """None for a user's own, also in a module such as `minigrid_mazes`."""
    entry = env_spec.entry_point or env_spec.vector_entry_point
    module = entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")
    return next((family for family in FAMILIES if f"{module}.".startswith(f"{family.home}.")), None)


def family_name(registration: EnvSpec) -> Family:
    family = family_of(registration)
    return family.name if family else "other"


def is_game(registration: EnvSpec) -> bool:
    """Whether it is an Atari game."""
    return family_name(registration) == "atari"


def import_families(families: tuple[EnvFamily, ...] = FAMILIES) -> None:
    """Have the installed packages register their ids."""
    for family in families:
        if family.ids and family.installed:
            importlib.import_module(family.needs)


def find_env(env_id: str) -> EnvSpec:
    """The registration of an id. Unlike `gymnasium.make`, this never imports a module that the id names."""
    family = next((family for family in FAMILIES if re.fullmatch(family.ids, env_id)), None)
    if env_id not in gym.registry:
        import_families((family,) if family else FAMILIES)
    if env_id in gym.registry:
        family = family_of(gym.registry[env_id])
    if family and not family.installed:
        raise EnvError(f"{env_id} cannot be made. {family.remedy}")
    if env_id in gym.registry:
        return gym.registry[env_id]
    name = re.sub(r"-v\d+$", "", env_id)
    versions = [
        known.id for known in gym.registry.values() if re.fullmatch(rf"{re.escape(name)}-v\d+", known.id)
    ]
    hint = (
        f"Did you mean {versions[-1]}?"
        if versions
        else "If it is your own, load the plugin that registers it."
    )
    raise EnvError(f"No environment is registered as {env_id}. {hint}")


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def prepare_for(registration: EnvSpec) -> None:
    """Set up the libraries beneath an environment for a machine that nobody sits at."""
    # Under SDL's `dummy` driver, highway-env silently draws nothing.
    if os.environ.get("SDL_VIDEODRIVER", "" if has_display() else "dummy") == "dummy":
        os.environ["SDL_VIDEODRIVER"] = "offscreen"
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if family_name(registration) == "mujoco":
        import mujoco

        # Left to itself, MuJoCo writes its warnings to a file in the working folder.
        mujoco.set_mju_user_warning(logging.getLogger("mujoco").warning)
