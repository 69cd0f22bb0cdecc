"""Videos of agents, made with no display and no system ffmpeg."""

from rldeck_engine.rendering.film import Video
from rldeck_engine.rendering.render import render_video
from rldeck_engine.rendering.stage import RenderError

__all__ = ["RenderError", "Video", "render_video"]
