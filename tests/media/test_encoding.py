"""Arrays become pictures and histograms, and what a browser should not be given is refused."""

import io
import json
import math
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from rldeck.features.media.markdown import to_html
from rldeck.media import pictures
from rldeck.media.histograms import Histogram
from rldeck.media.items import MediaError
from rldeck_engine import MemoryWriter
from tests.media.samples import SVG, clip, encoded, frame, frames_of, png, png_that_claims

NOISE = np.random.default_rng(0)


def logged(method, *arguments, **options):
    getattr(writer := MemoryWriter(), method)("tag", *arguments, **options)
    (item,) = writer.media
    return item.content


@pytest.mark.parametrize(
    ("shape", "dataformats"),
    [((3, 4, 5), "CHW"), ((4, 5, 1), "HWC"), ((5, 4), "WH"), ((4, 5, 4), "HWC"), ((11, 3, 4, 5), "NCHW")],
)
def test_an_image_has_the_pixels_that_torch_gives_it(shape, dataformats):
    from torch.utils.tensorboard.summary import image

    floats = NOISE.integers(-20, 300, shape) / 256
    for values in (floats, NOISE.integers(0, 256, shape, np.uint8)):
        theirs = image("tag", values, dataformats=dataformats).value[0].image.encoded_image_string
        ours = logged("add_image", values, dataformats=dataformats)
        assert np.array_equal(frames_of(ours), frames_of(theirs))


def test_tensors_with_gradients_and_figures_are_taken():
    import torch
    from matplotlib.figure import Figure

    half = torch.full((3, 2, 2), 0.5, dtype=torch.bfloat16, requires_grad=True)
    assert np.unique(frames_of(logged("add_image", half))).tolist() == [127]
    (drawn,) = frames_of(logged("add_figure", Figure((2, 1), dpi=10, facecolor="red")))
    assert (drawn.shape, drawn[5, 5].tolist()) == ((10, 20, 3), [255, 0, 0])


def test_a_batch_of_videos_is_a_grid_at_its_frame_rate():
    content = logged("add_video", np.concatenate([clip(10), clip(20), clip(30)]), fps=10)
    first, second = frames_of(content)
    assert first[::6, ::8, 0].tolist() == [[10, 20], [30, 0]]
    assert (second[0, 0].tolist(), Image.open(io.BytesIO(content)).info["duration"]) == ([200, 0, 255], 100)


@pytest.mark.parametrize(
    ("method", "values", "cause"),
    [
        ("add_image", np.zeros((400, 600, 3)), "has 400 channels by dataformats='CHW'"),
        ("add_video", np.zeros((2, 3, 4, 4)), "does not fit dataformats='NTCHW'"),
        ("add_histogram", [], "no values"),
        ("add_histogram", ["a"], "array of numbers"),
        ("add_text", 3, "must be a str"),
    ],
)
def test_wrong_arguments_are_named(method, values, cause):
    with pytest.raises(ValueError, match=cause):
        logged(method, values)


def test_an_item_past_a_limit_costs_a_warning_and_not_the_training(caplog):
    (writer := MemoryWriter()).add_text("long", "x" * (2**20 + 1))
    writer.add_image("wide", np.broadcast_to(np.uint8(0), (1, 6000, 6000)))
    assert writer.media == []
    assert ["1 MiB" in caplog.messages[0], "33,554,432 pixels" in caplog.messages[1]] == [True, True]


def test_a_histogram_keeps_every_value_and_counts_those_that_are_not_finite():
    values = np.concatenate([np.linspace(100, 101, 999), [math.nan, math.inf]])
    histogram = Histogram.decode(logged("add_histogram", values))
    assert (sum(histogram.counts), histogram.total, histogram.sum) == (999, 1001, pytest.approx(999 * 100.5))
    assert histogram.quantiles([0, 0.25, 1]) == pytest.approx([100, 100.25, 101], abs=0.002)
    assert Histogram.decode(logged("add_histogram", [7, 7])).quantiles([0, 0.5, 1]) == [7, 7, 7]
    assert Histogram.decode(logged("add_histogram", [-1e308, 1e308])).quantiles([0, 1]) == [-1e308, 1e308]
    assert math.isnan(Histogram.decode(logged("add_histogram", [math.nan])).quantiles([0.5])[0])


def test_a_histogram_has_the_bins_that_are_asked_for():
    def bins(**options):
        found = json.loads(logged("add_histogram", [0, 0, 1, 7, 8], **options))
        return found["edges"], found["counts"]

    assert bins(bins=8) == ([0, 1, 2, 7, 8], [2, 1, 0, 2])
    assert bins(bins=8, max_bins=2) == ([0, 4, 8], [3, 2])
    assert bins(bins=[0.5, 3, 7.5]) == ([0.5, 3, 7.5], [1, 1])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SVG, "not a PNG"),
        (encoded([frame(0)], "BMP"), "not a PNG"),
        (b"GIF89a<html><script>alert(1)</script>", "damaged GIF"),
        (png(0)[:-20], "damaged PNG"),
        (png_that_claims(6000, 6000), "33,554,432 pixels"),
        (png_that_claims(10**6, 10**6), "33,554,432 pixels"),
        (b"GIF89a\x88\x13\x88\x13\0\0\0" + b",\0\0\0\0\1\0\1\0\0\2\2D\1\0" * 50 + b";", "together"),
    ],
    ids=["svg", "bmp", "html", "cut", "large", "huge", "many large frames"],
)
def test_only_a_whole_picture_of_bounded_size_passes(content, cause):
    with pytest.raises(MediaError, match=cause):
        pictures.inspect(content)


def test_markdown_can_run_nothing_and_fetch_nothing():
    html = to_html(
        "**a** <img src=x onerror=y> ![b](https://example.org/b.png) [c](javascript:alert(1)) "
        '[d](/api/v1/export) [e](data:text/html,x) <vbscript:f> [g](https://example.org/"x)'
    )
    assert "<strong>a</strong> &lt;img" in html
    assert "<img" not in html
    assert [part.split('"')[0] for part in html.split('href="')[1:]] == [
        "https://example.org/b.png",
        "https://example.org/%22x",
    ]
    assert to_html("*" * 100_001) is None


def test_a_writer_of_scalars_and_text_loads_no_library_for_pictures():
    script = "import sys; from rldeck import Writer; sys.exit(bool({'numpy', 'PIL'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
