"""An environment that draws, on a machine with no display."""

import dataclasses
import functools
import math
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rldeck.spec import Spec
from rldeck.spec.video import HOW_TO_RENDER
from rldeck_engine.envs.families import family_name, has_display, prepare_for
from rldeck_engine.envs.masked_play import offering_masks
from rldeck_engine.envs.monitor import Monitor, monitor_of
from rldeck_engine.envs.recipe import EnvRecipe, describe

_DEFAULT_FPS = 30


class RenderError(RuntimeError):
    """A video cannot be made. The message says why, and what would help."""


class Stage:
    """The spec's evaluation environment, with its running totals and its picture."""

    def __init__(self, spec: Spec, env_kwargs: Mapping[str, Any]) -> None:
        recipe = EnvRecipe.of(spec, {**spec.evaluation_env_kwargs, **env_kwargs}, must_end=True)
        self._id = spec.env_id
        _prepare_to_draw(recipe.registration)
        kwargs = {**recipe.kwargs, "render_mode": "rgb_array"}
        is_mujoco = family_name(recipe.registration) == "mujoco"
        if is_mujoco and "camera_id" not in kwargs:
            # Gymnasium's default camera stands still, and a good runner is out of the picture in a second.
            kwargs.setdefault("camera_name", "track")
        env = dataclasses.replace(recipe, kwargs=kwargs).make()
        if is_mujoco:
            # Drawn in software, shadows at their usual resolution take half of a frame's time.
            quality = env.get_wrapper_attr("model").vis.quality
            quality.shadowsize = min(quality.shadowsize, 2048)
        monitor = monitor_of(env)
        self.monitor = monitor or Monitor(env)
        self.env = offering_masks(env if monitor else self.monitor, spec)
        self.steps_per_second = steps_per_second(env.metadata.get("render_fps"), spec)

    def draw(self) -> np.ndarray:
        try:
            picture = np.asarray(self.env.render())
        except Exception as error:
            raise RenderError(f"{self._id} failed to draw a frame: {describe(error)}") from error
        if picture.dtype.kind not in "iu" or picture.shape[2:] not in ((3,), (4,)) or not picture.size:
            given = "None" if picture.shape == () else f"{picture.dtype} of shape {picture.shape}"
            raise RenderError(
                f"The render() of {self._id} must return bytes of shape (height, width, 3), not {given}."
            )
        return picture.astype(np.uint8, copy=False)


def steps_per_second(render_fps: float | None, spec: Spec) -> float:
    """The agent's, at the environment's own pace."""
    skips = (each.kwargs["skip"] for each in spec.hyperparams.env_wrapper if each.name == "frame_skip")
    return float(render_fps or _DEFAULT_FPS) / float(math.prod(skips))


def _prepare_to_draw(registration: EnvSpec) -> None:
    entry = registration.entry_point
    if family_name(registration) == "mujoco" and "MUJOCO_GL" not in os.environ and not has_display():
        os.environ["MUJOCO_GL"] = _headless_gl()
    prepare_for(registration)
    metadata = getattr(load_env_creator(entry) if isinstance(entry, str) else entry, "metadata", None)
    if entry is None or (isinstance(metadata, dict) and "rgb_array" not in metadata.get("render_modes", ())):
        raise RenderError(f"{registration.id} cannot render. {HOW_TO_RENDER}")


@functools.cache
def _headless_gl() -> str:
    """The first backend that works. A failed one spoils its process, so each is tried in another."""
    for backend in ("egl", "osmesa"):
        trial = subprocess.run(
            [sys.executable, "-P", "-c", "import mujoco; mujoco.GLContext(8, 8).make_current()"],
            env={**os.environ, "MUJOCO_GL": backend},
            capture_output=True,
        )
        if trial.returncode == 0:
            return backend
    raise RenderError(
        "MuJoCo needs OpenGL to render, and neither EGL nor OSMesa works on this machine. "
        "Install one, on Debian or Ubuntu with: apt install libosmesa6"
    )
