"""Shapes that many routes share."""

from typing import Annotated, Any, Generic, Self, TypeVar

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from rldeck.schemas.runs import View

Item = TypeVar("Item")

MAX_BODY_BYTES = 1 << 20
BODY_LIMIT_KEY = "x-max-body-bytes"

# PostgreSQL cannot hold a NUL in text.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
Offset = Annotated[int, Query(ge=0, le=2**31, description="A page's `next`.")]


class Body(BaseModel):
    """The base of request bodies: a key that means nothing here is refused, not dropped."""

    model_config = ConfigDict(extra="forbid")


class Page(View, Generic[Item]):
    items: list[Item]
    next: str | None = Field(default=None, description="The `cursor` of the next page, if there is one.")


class CountedPage(Page[Item], Generic[Item]):
    total: int = Field(description="Items on all pages.")

    @classmethod
    def at(cls, offset: int, items: list[Item], total: int) -> Self:
        end = offset + len(items)
        return cls(items=items, total=total, next=str(end) if end < total else None)


def body_limit(max_bytes: int | None) -> dict[str, Any]:
    """A route's `openapi_extra`, to take more than `MAX_BODY_BYTES`. With `None` the route sets the limit."""
    return {BODY_LIMIT_KEY: max_bytes}
