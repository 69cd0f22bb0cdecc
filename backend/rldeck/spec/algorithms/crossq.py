"""CrossQ (Bhatt et al. 2024)."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from rldeck.spec.algorithms.sac import SACHyperparams, SACKwargs
from rldeck.spec.arguments import null_as_empty
from rldeck.spec.policies import NetArch, OptimizerKwargs
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Count, Flag, Positive, real, whole

RENORM_OPTIONS = ("batch_norm", "batch_norm_momentum", "batch_norm_eps", "renorm_warmup_steps")


class CrossQKwargs(SACKwargs):
    """The networks of CrossQ."""

    optimizer_kwargs: Annotated[OptimizerKwargs, BeforeValidator(null_as_empty)] = Field(
        default_factory=lambda: OptimizerKwargs(betas=(0.5, 0.999))
    )
    """The optimiser's arguments. If none is given, `betas` is 0.5 and 0.999."""
    batch_norm: Flag = True
    """Put batch renormalisation before every layer."""
    batch_norm_momentum: Annotated[float, real(gt=0, le=1)] = 0.01
    """The share of a batch's statistics that the running ones take."""
    batch_norm_eps: Positive = 0.001
    """Added to its variances."""
    # A model holds its count of batches as a float32, which stops counting at 2**24.
    renorm_warmup_steps: Annotated[int, whole(0, 10_000_000)] = 100_000
    """Gradient steps of plain batch normalisation, before the running statistics correct it."""

    def default_net_arch(self, extractor: str) -> NetArch:
        return NetArch((256, 256), (1024, 1024), "qf")


class CrossQHyperparams(SACHyperparams):
    """SAC with batch normalisation in place of target networks. Needs fewer samples, and wider critics."""

    title = "CrossQ"
    has_fused_update = False
    position = 10
    networks = "renormalized_soft_actor"
    sb3_class = "sb3_contrib.CrossQ"
    search_space = {name: each for name, each in SACHyperparams.search_space.items() if name != "tau"}
    hints = {
        **SACHyperparams.hints,
        **dict.fromkeys(("tau", "target_update_interval"), "CrossQ has no target networks."),
    }
    # The critics are their own targets.
    tau: ClassVar[float] = 1.0  # type: ignore[misc]
    target_update_interval: ClassVar[int] = 1  # type: ignore[misc]

    policy_kwargs: CrossQKwargs = Field(default_factory=CrossQKwargs)
    """The networks and their optimiser."""
    learning_rate: PositiveSchedule = Schedule.constant(1e-3)
    """The optimisers' step size: a number, or a schedule such as `lin_1e-3`."""
    policy_delay: Count = 3
    """Critic updates for each update of the actor and of the entropy's weight."""

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.policy_kwargs.batch_norm and self.batch_size == 1:
            yield "batch_size", "Batch normalisation needs at least 2 transitions."

    def unused(self) -> Iterator[tuple[list[str], str]]:
        yield from super().unused()
        if not self.policy_kwargs.batch_norm:
            yield [f"policy_kwargs.{name}" for name in RENORM_OPTIONS[1:]], "without batch_norm"
