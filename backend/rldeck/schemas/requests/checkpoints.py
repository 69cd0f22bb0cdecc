"""What evaluations and videos are asked with."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PlainValidator

from rldeck.schemas.base import Body
from rldeck.schemas.vocabulary import EpisodeRank
from rldeck.spec.submission import MAX_SEED, CheckpointName
from rldeck.spec.values import Count, read_whole, whole
from rldeck.spec.video import VideoOptions

MAX_EPISODES = 10_000
MAX_WAIT_SECONDS = 60
CHECKPOINT_HELP = "`final`, `best`, `best_training` or a step. By default final, else best, else the latest."


class EvaluationRequest(Body):
    checkpoint: Annotated[str, Field(max_length=100)] | Annotated[int, Field(strict=True)] | None = Field(
        default=None, description=CHECKPOINT_HELP
    )
    episodes: int = Field(default=30, ge=1, le=MAX_EPISODES, strict=True)
    deterministic: bool | None = Field(
        default=None, strict=True, description="By default, the spec's `deterministic_eval`."
    )
    env_kwargs: dict[str, Any] | None = Field(
        default=None, description="Laid over the arguments of the spec's evaluation environment."
    )
    seed: int | None = Field(
        default=None,
        ge=0,
        le=MAX_SEED,
        strict=True,
        description="By default that of the run's closing evaluation, which training never sees.",
    )
    code: Literal["own", "current"] = Field(
        default="own",
        description="`current` plays the environment's plugins as they were last saved, and its data as they "
        "are now, in place of those that the experiment is pinned to.",
    )


CheckpointChoice = CheckpointName | Literal["random"] | int


def _read_checkpoint(value: object) -> object:
    if value in ("final", "best", "best_training", "random"):
        return value
    try:
        return read_whole(value)
    except ValueError:
        raise ValueError("Must be final, best, best_training, random or a step.") from None


def _read_episode(value: object) -> object:
    if value in get_args(EpisodeRank):
        return value
    try:
        return read_whole(value)
    except ValueError:
        raise ValueError("Must be worst, median, best or an episode's index.") from None


EpisodeChoice = Annotated[
    EpisodeRank | int, PlainValidator(_read_episode, json_schema_input_type=EpisodeRank | int)
]


class RolloutRequest(VideoOptions):
    checkpoint: (
        Annotated[CheckpointChoice, PlainValidator(_read_checkpoint, json_schema_input_type=CheckpointChoice)]
        | None
    ) = None
    """A kind, a step, or `random` for a random agent. By default final, else best, else the latest."""


class StripRequest(VideoOptions):
    episodes: Annotated[int, whole(1, 1000)] | None = 1
    """Episodes to play with each checkpoint."""
    steps: Count | None = 2_000
    """The most steps to play with each checkpoint."""
    count: Annotated[int, whole(2, 24)] = 6
    """At most this many checkpoints, spread evenly from the first to the last."""
