"""Media as event files hold them.

torch and tensorboardX write `image` and `histo` values. TensorFlow 2 writes tensors, which the plugin that
their tag names explains, and so do all three for text.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rldeck.logs.events import messages
from rldeck.media import histograms, pictures
from rldeck.media.histograms import Histogram
from rldeck.media.items import MAX_TEXT_BYTES, Item, Kind, MediaError, check_size, encode_text

PLUGINS = ("images", "histograms", "text")

_TEXT_SUFFIX = "/text_summary"
_DT_STRING = 7


def tag_of(written: str, kind: Kind) -> str:
    """As the user gave it."""
    return (kind == "text" and written.removesuffix(_TEXT_SUFFIX)) or written


def contents_of(value: Any, plugin: str | None) -> Iterator[tuple[Kind, bytes] | MediaError]:
    """What a summary holds, or for each that is not kept, why. TensorFlow's may hold several images."""
    if value.HasField("image") or (plugin == "images" and value.HasField("tensor")):
        # A tensor's first two strings are the width and the height.
        for content in [value.image.encoded] if value.HasField("image") else value.tensor.strings[2:]:
            try:
                yield pictures.inspect(content).kind, content
            except MediaError as error:
                yield error
        return
    try:
        if value.HasField("histogram"):
            yield "histogram", _old_histogram(value.histogram).encode()
        elif plugin == "text":
            yield "text", _text(value.tensor)
        else:
            yield "histogram", _tensor_histogram(value.tensor).encode()
    except MediaError as error:
        yield error


def value_of(items: Sequence[Item]) -> Any:
    """The summary of one item, or of the images that were logged together."""
    first = items[0]
    value = messages.Value(tag=first.tag.encode())
    if first.kind == "histogram":
        histogram = Histogram.decode(first.content)
        edges, written = histogram.edges or [0.0], value.histogram
        written.min, written.max, written.total = edges[0], edges[-1], histogram.total
        written.sum = math.nan if histogram.sum is None else histogram.sum
        written.sum_squares = math.nan if histogram.sum_squares is None else histogram.sum_squares
        written.limits.extend(edges)
        written.counts.extend([0.0, *histogram.counts])
    elif first.kind == "text":
        value.tag += _TEXT_SUFFIX.encode()
        _set_strings(value, b"text", [first.content])
    else:
        _, width, height = pictures.inspect(first.content)
        if len(items) > 1:
            _set_strings(value, b"images", [b"%d" % width, b"%d" % height, *(each.content for each in items)])
        else:
            value.image.width, value.image.height, value.image.encoded = width, height, first.content
    return value


def _set_strings(value: Any, plugin: bytes, strings: list[bytes]) -> None:
    value.metadata.plugin_data.plugin_name, value.tensor.dtype = plugin, _DT_STRING
    value.tensor.shape.dim.add(size=len(strings))
    value.tensor.strings.extend(strings)


def _old_histogram(written: Any) -> Histogram:
    """It has each bin's right edge only, and its outer bins may reach far past the values."""
    if len(written.limits) != len(written.counts):
        raise MediaError("it has not as many edges as counts")
    rights, counts = np.array(written.limits), np.array(written.counts)
    lefts = np.concatenate([[-np.inf], rights])[:-1]
    if len(full := np.flatnonzero(counts)):
        first, last = full[0], full[-1]
        if lefts[first] <= written.min <= rights[first]:
            lefts[first] = written.min
        if lefts[last] <= written.max <= rights[last]:
            rights[last] = written.max
        if first == 0 and np.isinf(lefts[0]):
            lefts[0] = rights[0]
    return histograms.of_bins(lefts, rights, counts, written.total, written.sum, written.sum_squares)


def _tensor_histogram(tensor: Any) -> Histogram:
    """A row of left edge, right edge and count for each bin."""
    numbers = messages.tensor_floats(tensor)
    shape = [dim.size for dim in tensor.shape.dim]
    if numbers is None or shape != [len(numbers) // 3, 3] or len(numbers) % 3:
        raise MediaError("it is not a table of edges and counts")
    return histograms.of_bins(numbers[::3], numbers[1::3], numbers[2::3])


def _text(tensor: Any) -> bytes:
    """Several strings become a table, as in TensorBoard."""
    if tensor.dtype != _DT_STRING:
        raise MediaError("it is not text")
    check_size(tensor.ByteSize(), 2 * MAX_TEXT_BYTES)
    texts = [each.decode(errors="replace") for each in tensor.strings]
    if len(texts) <= 1:
        return encode_text("".join(texts))
    width = min(max(tensor.shape.dim[-1].size, 1), len(texts)) if len(tensor.shape.dim) > 1 else 1
    cells = [" ".join(text.replace("|", "\\|").splitlines()) for text in texts]
    rows = [[""] * width, ["-"] * width, *(cells[at : at + width] for at in range(0, len(cells), width))]
    return encode_text("\n".join(f"| {' | '.join(row)} |" for row in rows))
