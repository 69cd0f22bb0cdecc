"""Plays an agent and films it."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from rldeck.spec.video import MAX_GIF_BYTES, MAX_GIF_FPS, MAX_SIDE, MAX_VIDEO_STEPS, VideoOptions
from rldeck_engine.envs.carryover import reset_with_seed
from rldeck_engine.rendering.encoders import Encoder, GifEncoder, Mp4Encoder
from rldeck_engine.rendering.frames import allowed_size, draw_overlay, fit, wanted_size
from rldeck_engine.rendering.stage import Stage

Agent: TypeAlias = Callable[[Any, bool], Any]
"""From an observation, and whether it starts an episode, to an action."""


@dataclass
class Video:
    """What a file shows. `returns` and `lengths` are those of the episodes that it shows to their end."""

    width: int
    height: int
    fps: float
    frames: int = 0
    steps: int = 0
    returns: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    note: str | None = None
    """Why it is shorter or smaller than was asked for."""


def film(stage: Stage, agent: Agent, path: Path, options: VideoOptions, pause: Callable[[], None]) -> Video:
    # Unless a rate is asked for, a fast simulation keeps its pace and loses frames that nobody would see.
    stride = 1 if options.fps else math.ceil(stage.steps_per_second / MAX_GIF_FPS)
    obs, _ = reset_with_seed(stage.env, options.seed)
    stage.monitor.pop_finished()
    first = stage.draw()
    wanted = wanted_size((first.shape[1], first.shape[0]), options.width, options.height)
    size = allowed_size(wanted, even=options.format == "mp4")
    video = Video(*size, fps=options.fps or stage.steps_per_second / stride)
    if max(wanted) > MAX_SIDE:
        video.note = f"The video was shrunk to {size[0]:,} by {size[1]:,} pixels, the limit for its shape."
    encoder: Encoder = (GifEncoder if options.format == "gif" else Mp4Encoder)(path, size, video.fps)

    def shoot(pixels: Any) -> None:
        frame = fit(pixels, size)
        if options.overlay:
            episode = "" if options.episodes == 1 else f"episode {len(video.returns) + 1}   "
            draw_overlay(
                frame, f"{episode}step {stage.monitor.length:,}   return {stage.monitor.reward:,.1f}"
            )
        encoder.add(frame)
        video.frames += 1

    with closing(encoder):
        shoot(first)
        starting = True
        while True:
            pause()
            obs, _, terminated, truncated, _ = stage.env.step(agent(obs, starting))
            starting = bool(terminated or truncated)
            video.steps += 1
            if starting or video.steps % stride == 0 or video.steps == options.steps:
                shoot(stage.draw())
            if starting:
                obs, _ = stage.env.reset()
            # After a lost Atari life the game goes on, and nothing has finished.
            if totals := stage.monitor.pop_finished():
                video.returns.append(totals[0])
                video.lengths.append(totals[1])
            if len(video.returns) == options.episodes or video.steps == options.steps:
                return video
            if cut := _limit_reached(video, path, options):
                video.note = f"{cut} {video.note}" if video.note else cut
                return video
            if totals:
                shoot(stage.draw())


def _limit_reached(video: Video, path: Path, options: VideoOptions) -> str | None:
    remedy = " An MP4 can be longer." if options.format == "gif" else ""
    if video.steps >= MAX_VIDEO_STEPS[options.format]:
        return f"The video was cut at the limit of {video.steps:,} steps.{remedy}"
    if options.format == "gif" and path.stat().st_size >= MAX_GIF_BYTES:
        return (
            f"The video was cut at step {video.steps:,}, at the limit of {MAX_GIF_BYTES / 1e6:g} MB.{remedy}"
        )
    return None
