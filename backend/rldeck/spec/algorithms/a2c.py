"""A2C, the synchronous form of A3C (Mnih et al. 2016)."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from rldeck.spec.hyperparams import (
    ActionMasking,
    OnPolicyHyperparams,
)
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Count, Flag, Fraction, Positive


class A2CHyperparams(OnPolicyHyperparams):
    """One policy-gradient step on each short rollout."""

    title = "Advantage Actor-Critic"
    position = 2
    sb3_class = "stable_baselines3.A2C"
    search_space = {
        **OnPolicyHyperparams.search_space,
        "n_steps": [32, 64, 128, 256, 512, 1024, 2048],
        "policy_kwargs.net_arch": [[64, 64], [256, 256]],
    }

    learning_rate: PositiveSchedule = Schedule.constant(7e-4)
    """The optimiser's step size: a number, or a schedule such as `lin_7e-4`."""
    n_steps: Count = 5
    """Steps of each environment in a rollout."""
    gae_lambda: Fraction = 1.0
    """Trades bias (0) against variance (1) in the advantage estimate."""
    normalize_advantage: Flag = False
    """Standardise the advantages of each rollout."""
    use_rms_prop: Flag = True
    """Use RMSprop, not Adam, where `policy_kwargs` names no optimiser."""
    rms_prop_eps: Positive = 1e-5
    """That RMSprop's `eps`."""
    action_masking: ActionMasking = "auto"

    @model_validator(mode="after")
    def _settle_optimizer(self) -> Self:
        policy = self.policy_kwargs
        if self.use_rms_prop and "optimizer_class" not in policy.model_fields_set:
            kwargs = policy.optimizer_kwargs
            if kwargs.eps == policy.adam_eps or "eps" not in kwargs.model_fields_set:
                kwargs = kwargs.model_copy(update={"eps": self.rms_prop_eps})
            changes = {"optimizer_class": "rmsprop", "optimizer_kwargs": kwargs}
            self._settle(policy_kwargs=policy.model_copy(update=changes))
        return self

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if not self.use_rms_prop and self.policy_kwargs.optimizer_class.startswith("rmsprop"):
            yield "use_rms_prop has no effect: policy_kwargs.optimizer_class names RMSprop."
