"""TRPO (Schulman et al. 2015)."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

from rldeck.spec.hyperparams import GradientHyperparams, OnPolicyHyperparams
from rldeck.spec.ranges import between, powers_of_two, whole_numbers
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Count, NonNegative, Positive, meaning, real, whole

Iterations = Annotated[int, whole(1, 10_000)]


class TRPOHyperparams(OnPolicyHyperparams):
    """On each rollout, the largest natural-gradient step that keeps the policy within a trust region."""

    title = "Trust Region Policy Optimization"
    has_fused_update = False
    position = 11
    sb3_class = "sb3_contrib.TRPO"
    search_space = {
        **GradientHyperparams.search_space,
        "gae_lambda": OnPolicyHyperparams.search_space["gae_lambda"],
        "n_steps": powers_of_two(32, 4096),
        "batch_size": powers_of_two(4, 1024),
        "n_critic_updates": whole_numbers(5, 30),
        "cg_max_steps": whole_numbers(5, 30),
        "target_kl": between(0.001, 0.1, "log"),
        "policy_kwargs.net_arch": [[64, 64], [256, 256]],
        "policy_kwargs.activation_fn": ["tanh", "relu"],
    }
    # The actor and the critic have no loss in common, and the trust region does the work of clipping.
    ent_coef: ClassVar[float] = 0.0  # type: ignore[misc]
    vf_coef: ClassVar[float] = 1.0  # type: ignore[misc]
    max_grad_norm: ClassVar[float] = float("inf")  # type: ignore[misc]

    learning_rate: PositiveSchedule = Schedule.constant(1e-3)
    """The step size of the critic's optimiser: a number, or a schedule such as `lin_1e-3`."""
    batch_size: Count = 128
    """Transitions in each of the critic's minibatches."""
    n_critic_updates: Annotated[int, whole(0, 10_000)] = 10
    """The critic's passes over each rollout."""
    target_kl: Annotated[Positive, meaning("trust region")] = 0.01
    """The bound on the KL divergence of an update. For Box and MultiBinary actions, per dimension."""
    cg_max_steps: Iterations = 15
    """Steps of conjugate gradients that solve for the natural gradient."""
    cg_damping: NonNegative = 0.1
    """Added to the diagonal of the Fisher matrix."""
    line_search_shrinking_factor: Annotated[float, real(gt=0, lt=1)] = 0.8
    """What a step is multiplied by when it fails."""
    line_search_max_iter: Iterations = 10
    """Steps that are tried before the policy is left as it was."""
    sub_sampling_factor: Count = 1
    """The policy's step uses one in so many of the rollout's transitions."""

    @property
    def largest_batch(self) -> tuple[str, int]:
        return "n_steps", -(-self.rollout_size // self.sub_sampling_factor)

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.sub_sampling_factor >= self.rollout_size > 1:
            yield "sub_sampling_factor", f"Must be less than the rollout of {self.rollout_size:,} steps."
