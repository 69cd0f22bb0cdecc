"""How stored things look on the wire, in answers and in events."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

from rldeck.store.tables import Status

_NUMBER = {"anyOf": [{"type": "number"}, {"type": "string", "enum": ["NaN", "Infinity", "-Infinity"]}]}
Number = Annotated[float, WithJsonSchema(_NUMBER)]
# As a plain array, since few readers of OpenAPI know `prefixItems`.
Interval = Annotated[
    tuple[float, float], WithJsonSchema({"type": "array", "items": _NUMBER, "minItems": 2, "maxItems": 2})
]
Time = Annotated[
    datetime,
    PlainSerializer(lambda time: time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"), when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
_StoredMean = Annotated[
    Number | None, BeforeValidator(lambda stored: stored["mean"] if isinstance(stored, dict) else stored)
]


class View(BaseModel):
    """The base of every answer: reads rows, and writes non-finite numbers as strings."""

    model_config = ConfigDict(
        from_attributes=True, ser_json_inf_nan="strings", json_schema_serialization_defaults_required=True
    )

    @classmethod
    def of(cls, row: object, **given: Any) -> Self:
        """From a row's attributes, but for the fields that are given."""
        read = {name: getattr(row, name) for name in cls.model_fields if name not in given}
        return cls.model_validate(read | given)


class RunScore(View):
    mean: Number
    std: Number
    episodes: int
    success_rate: float | None = None


class RunView(View):
    id: str
    experiment_id: str
    seed: int
    status: Status
    waiting: str | None = Field(description="Why no worker can take it, if it is queued and none can.")
    attempt: int = Field(description="How many times a worker has started the run.")
    step: int
    progress: float = Field(description="The share of the budget that is spent, from 0 to 1.")
    seconds_left: float | None
    training_seconds: float | None = Field(description="Time on a worker so far, without pauses and outages.")
    checkpoint_step: int | None = Field(description="The step from which a crash would resume.")
    compute: str | None = Field(description="The learner in use: `fused` or `torch`.")
    compute_reason: str | None
    started_at: Time | None
    finished_at: Time | None
    error: str | None
    traceback: str | None
    score: RunScore | None = Field(description="The closing evaluation, on unseen seeds.")
    last_tenth: _StoredMean = Field(
        description="The score of a finished run from elsewhere: the mean of the last tenth of its return."
    )
    notes: list[str]
    versions: dict[str, str] | None
    source: str | None = Field(description="An imported run's folder inside its upload.")
    config: dict[str, Any] | None = Field(description="Hyperparameters of a run that was trained elsewhere.")


class JobView(View):
    id: str
    kind: str
    status: Status
    waiting: str | None
    priority: int
    run_id: str | None
    experiment_id: str | None
    worker_id: str | None
    attempt: int
    error: str | None
    created_at: Time
    started_at: Time | None
    finished_at: Time | None
