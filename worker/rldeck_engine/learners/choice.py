"""Chooses between the fused and the torch learner, and builds it.

Each of the two packages is imported only when it is needed: torch alone takes seconds.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.protocols import Learner
from rldeck_engine.learners.settings import Settings
from rldeck_engine.learners.weights import initial_weights

Compute = Literal["fused", "torch"]


class Choice(NamedTuple):
    compute: Compute
    reason: str


def choose_compute(architecture: Architecture, settings: Settings, compute: str, device: str) -> Choice:
    """The fused kernels wherever they can do the job, unless the spec asks for torch or an accelerator."""
    if compute == "torch":
        return Choice("torch", "the spec asks for torch")
    obstacle: str | None
    if device not in ("auto", "cpu"):
        obstacle = f"the fused kernels run on the CPU, and the spec asks for {device}"
    elif not architecture.is_flat:
        obstacle = (
            f"the fused kernels cover MLP policies, and this one has a {architecture.extractor} extractor"
        )
    else:
        from rldeck_engine.learners import fused

        obstacle = fused.unsupported(architecture, settings)
    if obstacle is not None:
        return Choice("torch", obstacle)
    return Choice("fused", "an MLP policy on the CPU")


def build_learner(
    architecture: Architecture, settings: Settings, compute: Compute, *, device: str = "cpu", seed: int = 0
) -> Learner:
    """The learner of `architecture.family`, with its initial weights."""
    if compute == "fused":
        from rldeck_engine.learners import fused

        learner = fused.make_learner(architecture, settings)
    else:
        from rldeck_engine.learners import torch

        learner = torch.make_learner(architecture, settings, device=device, seed=seed)
    learner.set_weights(initial_weights(architecture, settings, learner.get_weights(), seed))
    return learner
