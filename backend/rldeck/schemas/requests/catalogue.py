"""What a check of an environment is asked with."""

from typing import Any

from pydantic import Field

from rldeck.schemas.base import Body


class CheckRequest(Body):
    env_id: str = Field(max_length=200)
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
