"""From what an environment draws to a video's frames: their size, and the overlay."""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rldeck.spec.video import MAX_SIDE

_SMALL_SIDE = 300


def wanted_size(drawn: tuple[int, int], width: int | None, height: int | None) -> tuple[int, int]:
    """The size asked for, a missing side following the drawing's shape. By default, small drawings grow."""
    if width is None and height is None:
        scale: float = -(-_SMALL_SIDE // max(drawn))
    else:
        scale = width / drawn[0] if width else (height or 0) / drawn[1]
    return width or max(1, round(drawn[0] * scale)), height or max(1, round(drawn[1] * scale))


def allowed_size(wanted: tuple[int, int], even: bool) -> tuple[int, int]:
    """Shrunk, in the same shape, until both sides are within the limit."""
    scale = min(1, MAX_SIDE / max(wanted))
    width, height = (max(1, round(side * scale)) for side in wanted)
    return (width + width % 2, height + height % 2) if even else (width, height)


def fit(pixels: np.ndarray, size: tuple[int, int]) -> Image.Image:
    image = Image.fromarray(pixels).convert("RGB")
    if image.size == size:
        return image
    whole_multiple = size[0] % image.width == 0 and size[1] % image.height == 0
    return image.resize(size, Image.Resampling.NEAREST if whole_multiple else Image.Resampling.BICUBIC)


def draw_overlay(image: Image.Image, text: str) -> None:
    """Write in the bottom left corner, since games keep their score at the top."""
    size = max(10, min(image.width // 28, image.height // 26))
    font, pad = _font(size), size // 2
    right, top = pad + font.getlength(text) + 2 * pad, image.height - size - 2 * pad
    draw = ImageDraw.Draw(image, "RGBA")
    draw.rounded_rectangle((pad, top, right, image.height - pad), pad, fill=(15, 18, 25, 190))
    draw.text((2 * pad, top + (size + pad) / 2), text, "white", font, anchor="lm")


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
