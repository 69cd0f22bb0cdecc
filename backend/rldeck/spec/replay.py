"""The options of off-policy collection and replay."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import GetCoreSchemaHandler, TypeAdapter

from rldeck.spec.base import Model, Named, written_as
from rldeck.spec.values import Count, Flag, Fraction, Positive, choice, whole

Unit = Literal["step", "episode"]
UnitName = Annotated[Unit, choice("unit", Unit, {"steps": "step", "episodes": "episode"})]
GoalStrategy = Literal["future", "final", "episode"]
BufferClass = Literal["ReplayBuffer", "HerReplayBuffer", "PrioritizedReplayBuffer"]
BufferName = Annotated[
    BufferClass,
    choice(
        "replay buffer",
        BufferClass,
        {
            "DictReplayBuffer": "ReplayBuffer",
            "NStepReplayBuffer": "ReplayBuffer",
            "her": "HerReplayBuffer",
            "prioritized": "PrioritizedReplayBuffer",
            "prioritised": "PrioritizedReplayBuffer",
        },
    ),
]

_COUNT: TypeAdapter[int] = TypeAdapter(Count)
_PAIR: TypeAdapter[tuple[int, Unit]] = TypeAdapter(tuple[Count, UnitName])


@dataclass(frozen=True)
class TrainFreq:
    """Every `n` episodes, or every `n` steps of each environment."""

    n: int
    unit: Unit = "step"

    @classmethod
    def read(cls, value: object) -> "TrainFreq":
        if isinstance(value, TrainFreq):
            return value
        if isinstance(value, list | tuple):
            return cls(*_PAIR.validate_python(value))
        return cls(_COUNT.validate_python(value))

    def written(self) -> Any:
        return self.n if self.unit == "step" else [self.n, self.unit]

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return written_as(Count | tuple[Count, Unit], cls.read, cls.written, handler, Named("train_freq"))


class ReplayOptions(Model):
    """The arguments of `ReplayBuffer`, which every buffer takes."""

    handle_timeout_termination: Flag = True
    """Bootstrap from the last observation of an episode that was truncated."""


class HerOptions(ReplayOptions):
    """The arguments of `HerReplayBuffer`: hindsight replay, for goal environments."""

    hints: ClassVar[Mapping[str, str]] = {
        "copy_info_dict": "Leave it out: compute_reward always gets each step's info."
    }

    n_sampled_goal: Annotated[int, whole(0, 1000)] = 4
    """Relabelled transitions per real one in a batch."""
    goal_selection_strategy: Annotated[GoalStrategy, choice("strategy", GoalStrategy)] = "future"
    """Where a new goal comes from: a later step, the last step, or any step of the episode."""


class PrioritizedOptions(ReplayOptions):
    """The arguments of `PrioritizedReplayBuffer`: DQN's replay in proportion to the TD error."""

    alpha: Fraction = 0.6
    """The exponent of the priorities; 0 samples uniformly."""
    beta: Fraction = 0.4
    """The first exponent of the importance weights. It rises linearly to 1 over the budget."""
    eps: Positive = 1e-6
    """Added to each absolute TD error, so that no transition is left out."""


BUFFER_OPTIONS: dict[str, type[ReplayOptions]] = {
    "ReplayBuffer": ReplayOptions,
    "HerReplayBuffer": HerOptions,
    "PrioritizedReplayBuffer": PrioritizedOptions,
}
