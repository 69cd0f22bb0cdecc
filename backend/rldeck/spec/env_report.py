"""What a check of an environment found. The engine writes it, and what shows it needs no Gymnasium."""

from pydantic import Field

from rldeck.spec.catalogue import Record, SpaceInfo


class Scale(Record):
    """The values that were seen."""

    low: float
    high: float
    mean: float
    std: float


class EnvReport(Record):
    """A figure is null where a fault came before it could be measured."""

    env_id: str
    faults: tuple[str, ...] = ()
    """What would fail a training."""
    warnings: tuple[str, ...] = ()
    """What may make one worse, or impossible to repeat."""
    observation_space: SpaceInfo | None = None
    action_space: SpaceInfo | None = None
    steps: int = 0
    """Of a random policy, from which the figures come."""
    steps_per_second: float | None = None
    compiled_steps_per_second: float | None = None
    """Of one copy of a `CompiledEnv`, with a call from Python for each step."""
    seed_repeats: bool | None = None
    resumes_exactly: bool | None = None
    allows_second_instance: bool | None = None
    observations: dict[str, Scale] = Field(default_factory=dict)
    """By the key that the policy sees, which is `obs` where there is no Dict."""
    rewards: Scale | None = None
    valid_share: float | None = None
    """The mean share of the actions that its masks allowed; null if it gives none."""
    episodes: int = 0
    returns: Scale | None = None
    mean_length: float | None = None
