"""Writers that pass each frame on to the file, so that memory does not grow with a video's length."""

from fractions import Fraction
from pathlib import Path
from typing import Protocol

import av
import numpy as np
from PIL import GifImagePlugin, Image

_TRANSPARENT = 255


class Encoder(Protocol):
    def add(self, frame: Image.Image) -> None: ...

    def close(self) -> None: ...


class Mp4Encoder:
    """H.264 as browsers want it: 4:2:0, the index at the front, and a key frame every two seconds."""

    def __init__(self, path: Path, size: tuple[int, int], fps: float) -> None:
        self._container = av.open(str(path), "w", format="mp4", options={"movflags": "+faststart"})
        options = {"preset": "veryfast", "crf": "22", "g": str(max(1, round(2 * fps))), "threads": "1"}
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1000), options)
        self._stream.width, self._stream.height = size
        self._stream.pix_fmt = "yuv420p"
        # Name the matrix that the conversion from RGB uses, or players guess one from the size.
        self._stream.codec_context.colorspace = 6  # SMPTE 170M, which is BT.601

    def add(self, frame: Image.Image) -> None:
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))


class GifEncoder:
    """Stores only the pixels that changed, each frame with a palette of its own.

    Pillow's `save` would hold every frame in memory, so its frames are written one by one.
    """

    def __init__(self, path: Path, size: tuple[int, int], fps: float) -> None:
        self._file = path.open("wb")
        self._fps, self._count = fps, 0
        self._previous: np.ndarray | None = None
        header, _ = GifImagePlugin.getheader(Image.new("P", size), info={"loop": 0})
        self._file.writelines(header)

    def add(self, frame: Image.Image) -> None:
        pixels = np.asarray(frame)
        if self._previous is None:
            changed = np.ones(pixels.shape[:2], np.bool_)
        else:
            differs = pixels != self._previous
            changed = differs[..., 0] | differs[..., 1] | differs[..., 2]
            changed[0, 0] |= not changed.any()  # A frame cannot be empty.
        self._previous = pixels
        rows, columns = np.flatnonzero(changed.any(1)), np.flatnonzero(changed.any(0))
        left, top = int(columns[0]), int(rows[0])
        box = np.s_[top : rows[-1] + 1, left : columns[-1] + 1]
        patch = _indexed(pixels[box], changed[box])
        options = {"disposal": 1, "transparency": _TRANSPARENT, "include_color_table": True}
        chunks = GifImagePlugin.getdata(patch, (left, top), duration=self._next_delay(), **options)
        self._file.writelines(chunks)
        chunks.clear()  # The list belongs to a class that only the cycle collector would free.

    def _next_delay(self) -> int:
        """In milliseconds. GIF counts hundredths, so the rounding is spread to keep the average rate."""
        self._count += 1
        return 10 * (round(100 * self._count / self._fps) - round(100 * (self._count - 1) / self._fps))

    def close(self) -> None:
        with self._file:
            self._file.write(b";")


def _indexed(pixels: np.ndarray, changed: np.ndarray) -> Image.Image:
    """The changed pixels in up to 255 colours, and the others transparent."""
    strip = Image.fromarray(pixels[changed][None])
    # Median cut is exact for drawings with few colours, and slow for anything else.
    method = Image.Quantize.MEDIANCUT if strip.getcolors(4096) else Image.Quantize.FASTOCTREE
    reduced = strip.quantize(_TRANSPARENT, method, dither=Image.Dither.NONE)
    indices = np.full(changed.shape, _TRANSPARENT, np.uint8)
    indices[changed] = np.asarray(reduced)[0]
    patch = Image.fromarray(indices)
    patch.putpalette(bytes(reduced.getpalette() or ()).ljust(3 * 256, b"\0"))
    return patch
