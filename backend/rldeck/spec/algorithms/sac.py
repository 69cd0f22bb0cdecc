"""SAC (Haarnoja et al. 2018)."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, PlainValidator

from rldeck.spec.errors import show
from rldeck.spec.hyperparams import ContinuousHyperparams
from rldeck.spec.policies import ContinuousCriticKwargs, LogStd
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Auto, Count, Flag, NonNegative, Real, auto_or, meaning, read_number, whole


class SACKwargs(ContinuousCriticKwargs):
    """The networks of SAC."""

    log_std_init: LogStd = -3.0
    """With gSDE, the first log standard deviation."""
    use_expln: Flag = False
    """With gSDE, let the deviation grow slowly above 1 (`expln` instead of `exp`)."""
    clip_mean: NonNegative = 2.0
    """With gSDE, the bound on the mean action before squashing; 0 for none."""

    default_layers = (256, 256)


def _read_ent_coef(value: object) -> float | str:
    if isinstance(value, str) and value.lower() == "auto":
        return "auto"
    learned = isinstance(value, str) and value.lower().startswith("auto_")
    number = float(read_number(str(value)[5:] if learned else value, "a number, auto or auto_0.1"))
    if number < 0 or (learned and number == 0):
        raise ValueError(f"Must be {'greater than' if learned else 'at least'} 0, not {show(value)}.")
    return f"auto_{number!r}" if learned else number


class SACHyperparams(ContinuousHyperparams):
    """A stochastic actor that maximises reward and entropy. Needs few samples on continuous actions."""

    title = "Soft Actor-Critic"
    position = 6
    networks = "soft_actor"
    sb3_class = "stable_baselines3.SAC"

    policy_kwargs: SACKwargs = Field(default_factory=SACKwargs)
    """The networks and their optimiser."""
    learning_rate: PositiveSchedule = Schedule.constant(3e-4)
    """The optimisers' step size: a number, or a schedule such as `lin_3e-4`."""
    ent_coef: Annotated[float | str, PlainValidator(_read_ent_coef, json_schema_input_type=float | str)] = (
        "auto"
    )
    """The weight of entropy: a number, `auto` to learn it from 1, or `auto_0.1` to learn it from 0.1."""
    target_entropy: Annotated[float | Auto, auto_or(Real)] = "auto"
    """The entropy that a learned weight aims for; `auto` is minus the number of action dimensions."""
    target_update_interval: Annotated[Count, meaning("gradient steps")] = 1
    """Gradient steps between target updates. As in SB3, the first step of every update has one."""
    use_sde: Flag = False
    """Explore with state-dependent noise (gSDE)."""
    sde_sample_freq: Annotated[int, whole(-1)] = -1
    """With gSDE, steps between new noise matrices; -1 for once a rollout."""
    use_sde_at_warmup: Flag = False
    """Explore with gSDE, not uniformly, before learning starts."""

    @property
    def learns_ent_coef(self) -> bool:
        return isinstance(self.ent_coef, str)

    @property
    def initial_ent_coef(self) -> float:
        return float(self.ent_coef[5:] or 1) if isinstance(self.ent_coef, str) else self.ent_coef

    @property
    def uses_sde(self) -> bool:
        return self.use_sde

    def unused(self) -> Iterator[tuple[list[str], str]]:
        yield from super().unused()
        if not self.use_sde:
            network = [f"policy_kwargs.{key}" for key in ("log_std_init", "use_expln", "clip_mean")]
            yield ["sde_sample_freq", "use_sde_at_warmup", *network], "without use_sde"
        if not self.learns_ent_coef:
            yield ["target_entropy"], "with a fixed ent_coef"

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if 0 < self.gradient_steps < self.target_update_interval:
            yield (
                f"target_update_interval acts as {self.gradient_steps:,}: as in SB3, it counts within "
                "each update of gradient_steps. Lower tau for slower targets."
            )
