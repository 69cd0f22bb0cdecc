"""The methods of torch's `SummaryWriter` that log media, for every writer of rldeck."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, SupportsInt

from rldeck.media.items import Item, Kind, MediaError, TooLargeError, check_tag, encode_text

logger = logging.getLogger("rldeck")


class MediaMethods(ABC):
    """They take numpy's arrays and torch's tensors. Pixels are uint8, or else run from 0 to 1.

    Wrong arguments raise ValueError. An item past a size limit costs a warning, and not the training.
    """

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: SupportsInt | None = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
    ) -> None:
        """What an environment renders has `dataformats="HWC"`."""
        from rldeck.media.pictures import encode_image

        self._log(tag, "image", global_step, walltime, lambda: encode_image(_array(img_tensor), dataformats))

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: SupportsInt | None = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        """A batch, as one image of a grid."""
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: SupportsInt | None = None,
        close: bool = True,
        walltime: float | None = None,
    ) -> None:
        """A figure of matplotlib, or a list of them, as an image."""
        from matplotlib import pyplot
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        drawn = []
        for each in figure if isinstance(figure, list) else [figure]:
            canvas: Any = each.canvas if isinstance(each.canvas, FigureCanvasAgg) else FigureCanvasAgg(each)
            canvas.draw()
            drawn.append(_array(canvas.buffer_rgba())[..., :3].copy())
            if close:
                pyplot.close(each)
        self.add_image(tag, drawn, global_step, walltime, "NHWC")

    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: SupportsInt | None = None,
        fps: float = 4,
        walltime: float | None = None,
        dataformats: str = "NTCHW",
    ) -> None:
        """As a GIF. A list of what an environment renders has `dataformats="THWC"`."""
        from rldeck.media.pictures import encode_video

        self._log(
            tag, "video", global_step, walltime, lambda: encode_video(_array(vid_tensor), dataformats, fps)
        )

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: SupportsInt | None = None,
        bins: Any = "tensorflow",
        walltime: float | None = None,
        max_bins: int | None = None,
    ) -> None:
        """`bins` may also be anything that `numpy.histogram` takes."""
        from rldeck.media.histograms import of_values

        self._log(
            tag,
            "histogram",
            global_step,
            walltime,
            lambda: of_values(_array(values), bins, max_bins).encode(),
        )

    def add_text(
        self,
        tag: str,
        text_string: str,
        global_step: SupportsInt | None = None,
        walltime: float | None = None,
    ) -> None:
        """It is shown as Markdown, without any HTML or image."""
        if not isinstance(text_string, str):
            raise ValueError(f"The text {tag!r} must be a str, not {type(text_string).__name__}.")
        self._log(tag, "text", global_step, walltime, lambda: encode_text(text_string))

    @abstractmethod
    def _add_media(self, item: Item) -> None: ...

    def _warn_of_media(self, message: str) -> None:
        logger.warning("rldeck: %s", message)

    def _log(
        self,
        tag: str,
        kind: Kind,
        step: SupportsInt | None,
        walltime: float | None,
        encode: Callable[[], bytes],
    ) -> None:
        check_tag(tag)
        if not -(2**63) <= (step := 0 if step is None else int(step)) < 2**63:
            raise ValueError(f"The step {step} does not fit in 64 bits.")
        is_dated = walltime is not None and math.isfinite(walltime)
        wall_time = float(walltime or 0) if is_dated else time.time()
        try:
            content = encode()
        except TooLargeError as error:
            self._warn_of_media(f"The {kind} {tag!r} was not kept: {error}.")
        except MediaError as error:
            raise ValueError(f"The {kind} {tag!r} cannot be logged: {error}.") from None
        else:
            self._add_media(Item(tag, kind, step, wall_time, content))


def _array(values: Any) -> Any:
    import numpy as np

    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:  # numpy has no bfloat16
            values = values.float()
        values = values.numpy()
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise MediaError(f"it must be an array of numbers, not of {array.dtype.name}")
    return array
