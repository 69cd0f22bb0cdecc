"""TQC (Kuznetsov et al. 2020)."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from rldeck.spec.algorithms.sac import SACHyperparams, SACKwargs
from rldeck.spec.ranges import whole_numbers
from rldeck.spec.values import whole


class TQCKwargs(SACKwargs):
    """The networks of TQC."""

    n_critics: Annotated[int, whole(1, 32)] = 2
    """Q-networks, whose quantiles are pooled."""
    n_quantiles: Annotated[int, whole(1, 1000)] = 25
    """Quantiles of the return that each Q-network gives."""

    @property
    def critic_outputs(self) -> int:
        return self.n_quantiles


class TQCHyperparams(SACHyperparams):
    """SAC whose critics learn the distribution of returns, and leave its top out of their targets."""

    title = "Truncated Quantile Critics"
    position = 7
    networks = "quantile_critics"
    sb3_class = "sb3_contrib.TQC"
    search_space = {
        **SACHyperparams.search_space,
        "policy_kwargs.n_quantiles": whole_numbers(5, 50),
        "top_quantiles_to_drop_per_net": whole_numbers(0, 4),
    }

    policy_kwargs: TQCKwargs = Field(default_factory=TQCKwargs)
    """The networks and their optimiser."""
    top_quantiles_to_drop_per_net: Annotated[int, whole(0, 999)] = 2
    """The highest quantiles left out of the target, per Q-network. More makes the values more cautious."""

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.top_quantiles_to_drop_per_net >= (count := self.policy_kwargs.n_quantiles):
            yield "top_quantiles_to_drop_per_net", f"Must be less than n_quantiles, which is {count}."
