"""The images, videos, histograms and texts that scripts send."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from rldeck.media.items import BATCH_ITEMS, MAX_TAG_LENGTH
from rldeck.schemas.base import Body, Text
from rldeck.schemas.requests.transfer import Step


class NewHistogram(Body):
    edges: list[FiniteFloat] = Field(fail_fast=True, description="One more than the counts.")
    counts: list[FiniteFloat] = Field(fail_fast=True)
    total: FiniteFloat | None = Field(default=None, description="With the values that are in no bin.")
    sum: FiniteFloat | None = None
    sum_squares: FiniteFloat | None = None


class NewItem(Body):
    tag: Annotated[Text, Field(min_length=1, max_length=MAX_TAG_LENGTH)]
    kind: Literal["image", "video", "histogram", "text"]
    step: Step
    wall_time: FiniteFloat | None = Field(default=None, description="By default, now.")
    content: str | NewHistogram = Field(
        description="The text, the histogram, or in base64 an image's PNG or JPEG or a video's GIF."
    )


class NewMedia(Body):
    items: list[NewItem] = Field(max_length=BATCH_ITEMS, fail_fast=True)
    key: Annotated[Text, Field(min_length=16, max_length=255)] | None = Field(
        default=None, description="Random text. A later batch with the same key adds nothing."
    )
