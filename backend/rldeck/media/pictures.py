"""Images and GIF videos: made from arrays, and checked without being decoded."""

import io
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rldeck.media.items import MAX_PICTURE_BYTES, Kind, MediaError, TooLargeError, check_size

MAX_FRAME_PIXELS = 2**25
MAX_PIXELS = 2**30
"""Of all frames together."""

_FORMATS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif"}
_AXES = "NTHWC"
_IMAGES_IN_A_ROW = 8
_SHORTEST_FRAME_MS = 20  # browsers show a shorter one for 100 ms


class Picture(NamedTuple):
    kind: Kind
    width: int
    height: int


def format_of(content: bytes) -> str:
    """By its first bytes, as a browser tells it."""
    for start, name in _FORMATS.items():
        if content.startswith(start):
            return name
    raise MediaError("it is not a PNG, a JPEG or a GIF")


def inspect(content: bytes) -> Picture:
    """Refuses all that a browser should not be given: other formats, and small files of huge pictures."""
    check_size(len(content), MAX_PICTURE_BYTES)
    name = format_of(content)
    try:
        with Image.open(io.BytesIO(content), formats=[name]) as image:
            width, height = image.size
            _check_pixels(width, height, 1)
            _check_pixels(width, height, getattr(image, "n_frames", 1))
            image.verify()
    except TooLargeError:
        raise
    except Image.DecompressionBombError:
        raise TooLargeError(f"it has more than {MAX_FRAME_PIXELS:,} pixels, the limit") from None
    except Exception:  # Pillow's parsers raise errors of many kinds
        raise MediaError(f"it is a damaged {name.upper()}") from None
    return Picture("video" if name == "gif" else "image", width, height)


def encode_image(values: NDArray[Any], dataformats: str) -> bytes:
    """A PNG. A batch becomes a grid."""
    batch = _arranged(values, dataformats, "NHWC")
    (image,) = _frames(batch, min(len(batch), _IMAGES_IN_A_ROW))
    return _saved(image, format="PNG")


def encode_video(values: NDArray[Any], dataformats: str, fps: float) -> bytes:
    """A GIF. A batch becomes a grid."""
    if not 0 < fps < math.inf:
        raise MediaError(f"fps must be above 0, not {fps}")
    batch = _arranged(values, dataformats, _AXES)
    first, *later = _frames(batch[..., :3], math.ceil(math.sqrt(len(batch))))
    duration = max(10 * round(100 / fps), _SHORTEST_FRAME_MS)
    return _saved(first, format="GIF", save_all=True, append_images=later, duration=duration, loop=0)


def _check_pixels(width: int, height: int, frames: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise TooLargeError(f"it has more than {MAX_FRAME_PIXELS:,} pixels, the limit")
    if width * height * frames > MAX_PIXELS:
        raise TooLargeError(f"its frames have more than {MAX_PIXELS:,} pixels together, the limit")


def _arranged(values: NDArray[Any], dataformats: str, allowed: str) -> NDArray[Any]:
    """With all of `_AXES`, in that order."""
    given = dataformats.upper()
    if len(set(given)) < len(given) or not set("HW") <= set(given) <= set(allowed):
        raise MediaError(f"dataformats must have H and W, and each of {allowed} at most once, not {given!r}")
    if values.ndim != len(given) or not values.size:
        raise MediaError(f"its shape is {values.shape}, which does not fit dataformats={given!r}")
    order = given + "".join(axis for axis in _AXES if axis not in given)
    arranged = values.reshape(values.shape + (1,) * (len(order) - len(given)))
    arranged = arranged.transpose([order.index(axis) for axis in _AXES])
    if (channels := np.size(arranged, -1)) not in (1, 3, 4):
        raise MediaError(
            f"its shape {values.shape} has {channels} channels by dataformats={given!r}, and not 1, 3 or 4"
        )
    return arranged


def _frames(batch: NDArray[Any], columns: int) -> list[Image.Image]:
    count, length, height, width, channels = batch.shape
    rows = math.ceil(count / columns)
    _check_pixels(columns * width, rows * height, length)
    frames = []
    for tiles in batch.swapaxes(0, 1):
        grid = np.zeros((rows * columns, height, width, channels), np.uint8)
        grid[:count] = tiles if tiles.dtype == np.uint8 else np.nan_to_num(tiles * 255.0).clip(0, 255)
        grid = grid.reshape(rows, columns, height, width, channels).swapaxes(1, 2)
        pixels = grid.reshape(rows * height, columns * width, channels)
        frames.append(Image.fromarray(pixels[..., 0] if channels == 1 else pixels))
    return frames


def _saved(image: Image.Image, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, **options)
    check_size(file.tell(), MAX_PICTURE_BYTES)
    return file.getvalue()
