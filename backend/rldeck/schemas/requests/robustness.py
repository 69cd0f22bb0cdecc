"""What a robustness check is asked with."""

from typing import Annotated, Any

from pydantic import Field

from rldeck.schemas.requests.checkpoints import EvaluationRequest
from rldeck.spec.arguments import PlainValue

MAX_VALUES = 50
MAX_EVALUATIONS = 1000
MAX_EPISODES_IN_ALL = 100_000


class RobustnessRequest(EvaluationRequest):
    argument: str = Field(
        max_length=200,
        pattern=r"^[^\x00]+$",
        description="An argument of the environment. Dots lead into one that is a mapping: `config.lanes`.",
    )
    values: list[PlainValue] = Field(min_length=1, max_length=MAX_VALUES)
    checkpoint: Annotated[str, Field(max_length=100)] | Annotated[int, Field(strict=True)] = Field(
        default="final", description="`final`, `best`, `best_training` or a step: the same for every seed."
    )
    env_kwargs: dict[str, Any] | None = Field(
        default=None, description="Other arguments to change, alike at every value."
    )
