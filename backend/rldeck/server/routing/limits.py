"""How much a request may hold, and which part of a list it may ask for."""

from typing import Annotated, Any

from fastapi import Query

MAX_BODY_BYTES = 1 << 20
BODY_LIMIT_KEY = "x-max-body-bytes"
Offset = Annotated[int, Query(ge=0, le=2**31, description="A page's `next`.")]


def body_limit(max_bytes: int | None) -> dict[str, Any]:
    """A route's `openapi_extra`, to take more than `MAX_BODY_BYTES`. With `None` the route sets the limit."""
    return {BODY_LIMIT_KEY: max_bytes}
