"""ARS (Mania et al. 2018)."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rldeck.spec.hyperparams import Hyperparams
from rldeck.spec.policies import NetArch, PolicyKwargs
from rldeck.spec.ranges import Tie, between, powers_of_two
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Flag, Real, choice, whole

ARSPolicy = Literal["auto", "LinearPolicy", "MlpPolicy", "CnnPolicy", "MultiInputPolicy"]
Directions = Annotated[int, whole(1, 100_000)]
_LINEAR = {"net_arch": NetArch((), ()), "with_bias": False, "squash_output": False}


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1


class ARSKwargs(PolicyKwargs):
    """The network of ARS."""

    with_bias: Flag = True
    """The layers have biases. With LinearPolicy, false by default."""
    squash_output: Flag = True
    """Squash continuous actions with tanh, and do not clip them. With LinearPolicy, false by default."""

    @property
    def squashes_actions(self) -> bool:
        return self.squash_output


class ARSHyperparams(Hyperparams):
    """Tries random directions in the policy's weights, and steps along the best. Needs no gradients."""

    title = "Augmented Random Search"
    position = 12
    networks = "lone_actor"
    sb3_class = "sb3_contrib.ARS"
    action_spaces = ("discrete", "box")
    search_space = {
        "n_delta": powers_of_two(4, 64),
        "top_frac_size": between(0.05, 1),
        "learning_rate": between(1e-5, 0.1, "log"),
        "delta_std": between(0.01, 0.3),
    }
    policy_extractors = {**Hyperparams.policy_extractors, "LinearPolicy": "flatten"}

    policy: Annotated[ARSPolicy, choice("policy", ARSPolicy)] = "auto"  # type: ignore[assignment]
    """As for the other algorithms, or LinearPolicy: one matrix from observations to actions."""
    policy_kwargs: ARSKwargs = Field(default_factory=ARSKwargs)
    """The network."""
    learning_rate: PositiveSchedule = Schedule.constant(0.02)
    """The step size: a number, or a schedule such as `lin_0.02`."""
    n_delta: Directions = 8
    """Random directions for each update. Each is tried both ways."""
    n_top: Directions | None = None
    """The best directions, along which the update steps. By default, all."""
    delta_std: PositiveSchedule = Schedule.constant(0.05)
    """The deviation of the noise on each weight: a number or a schedule."""
    zero_policy: Flag = True
    """Start with all weights at zero."""
    alive_bonus_offset: Real = 0.0
    """Added to each step's reward when candidates are compared, to cancel a bonus for staying alive."""
    n_eval_episodes: Annotated[int, whole(1, 10_000)] = 1
    """Episodes that score each candidate. The spec's field of this name is for evaluations."""

    @classmethod
    def ties(cls) -> Mapping[str, Tie]:
        rule = "It must be from 0 to 1, and n_delta must be in the space too."
        return {"top_frac_size": Tie("n_delta", "n_top", _is_share, lambda n, share: int(share * n), rule)}

    @property
    def n_followed(self) -> int:
        return min(self.n_top or self.n_delta, self.n_delta)

    @property
    def _is_linear(self) -> bool:
        return str(self.policy) == "LinearPolicy"

    @model_validator(mode="after")
    def _settle_linear_policy(self) -> Self:
        if self._is_linear:
            kwargs = self.policy_kwargs
            given = kwargs.model_fields_set - (set() if kwargs.net_arch else {"net_arch"})
            unset = {key: value for key, value in _LINEAR.items() if key not in given}
            self._settle(policy_kwargs=kwargs.model_copy(update=unset))
        return self

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self._is_linear and self.policy_kwargs.layers.actor:
            yield (
                "policy_kwargs.net_arch",
                "LinearPolicy has no hidden layers. Set this to [], or policy to MlpPolicy.",
            )

    def unused(self) -> Iterator[tuple[list[str], str]]:
        yield from super().unused()
        if self._is_linear:
            yield ["policy_kwargs.activation_fn"], "with LinearPolicy"

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if self.n_top and self.n_top > self.n_delta:
            yield f"n_top acts as {self.n_delta:,}: there are only n_delta directions."
        if self.n_envs > self.n_eval_episodes:
            yield (
                f"Each candidate plays in all {self.n_envs:,} environments, so an update takes more steps "
                "than n_eval_episodes asks for. RL Zoo's n_envs only shares the candidates out: for its "
                "training, set n_envs to 1."
            )
