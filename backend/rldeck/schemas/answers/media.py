"""A run's images, videos, histograms and texts."""

from pydantic import Field

from rldeck.media.items import Kind
from rldeck.schemas.base import Number, Open, View


class MediaTag(View):
    tag: str
    kind: Open[Kind]
    count: int


class MediaTags(View):
    items: list[MediaTag]


class MediaSteps(View):
    """A tag's items by their steps, as columns. Those that were logged together share both numbers."""

    id: list[str]
    step: list[int]
    wall_time: list[float]


class Distribution(View):
    """Quantiles of a tag's histograms, as if the values of each bin lay evenly in it."""

    levels: list[float] = Field(description="From 0, the least value, to 1, the greatest.")
    step: list[int]
    quantiles: list[list[Number]] = Field(description="For each level, its value at each step.")
    count: int = Field(
        description="How many histograms the tag has. Those given are spread evenly over them."
    )


class RenderedText(View):
    text: str
    html: str | None = Field(description="Its Markdown, with no HTML of its own. Null for a very long text.")


class StoredMedia(View):
    items: int = Field(description="How many items of the batch the run has.")
    warning: str | None = Field(default=None, description="Why that is not all of them.")
