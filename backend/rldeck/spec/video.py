"""What a video shows, and how."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from rldeck.spec.arguments import Kwargs
from rldeck.spec.base import Model, located
from rldeck.spec.submission import Seed
from rldeck.spec.values import Count, Flag, choice, real, whole

VideoFormat = Literal["gif", "mp4"]
MAX_SIDE = 1920
Side = Annotated[int, whole(16, MAX_SIDE)]

MAX_VIDEO_STEPS: dict[VideoFormat, int] = {"gif": 2_000, "mp4": 100_000}
MAX_GIF_BYTES = 50_000_000
MAX_GIF_FPS = 50  # Browsers slow down any frame shorter than two hundredths of a second.
HOW_TO_RENDER = (
    "For videos, an environment takes render_mode, lists rgb_array under metadata['render_modes'], "
    "and returns a picture from render()."
)


class VideoOptions(Model):
    """A video ends after `episodes` or `steps`, whichever comes first; with neither, after one episode."""

    format: Annotated[VideoFormat, choice("format", VideoFormat)] = "mp4"
    """An MP4 is H.264. A GIF holds at most 2,000 steps and 50 MB, an MP4 100,000 steps."""
    episodes: Annotated[int, whole(1, 1000)] | None = None
    """Episodes to play."""
    steps: Count | None = None
    """Steps to play."""
    seed: Seed = 0
    """Seeds the first episode, and the agent where it draws its actions."""
    deterministic: Flag | None = None
    """Take the most likely action. By default, as in evaluation."""
    env_kwargs: Kwargs | None = None
    """Arguments for the environment, laid over those of evaluation."""
    fps: Annotated[float, real(ge=1, le=120)] | None = None
    """Steps shown per second. By default the environment's own pace, in at most 50 frames a second."""
    width: Side | None = None
    """In pixels. By default it follows from `height`, or from the environment."""
    height: Side | None = None
    """In pixels. An MP4 rounds odd sides up."""
    overlay: Flag = False
    """Show the step and the return so far."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        limit = MAX_VIDEO_STEPS[self.format]
        remedy = " Ask for an MP4." if self.format == "gif" else ""
        if self.steps is not None and self.steps > limit:
            raise located([(("steps",), f"At most {limit:,} steps fit the format {self.format}.{remedy}")])
        if self.format == "gif" and self.fps is not None and self.fps > MAX_GIF_FPS:
            raise located([(("fps",), f"A GIF plays at most {MAX_GIF_FPS} frames a second.{remedy}")])
        if self.episodes is None and self.steps is None:
            self._settle(episodes=1)
        return self
