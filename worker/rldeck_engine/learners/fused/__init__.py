"""The learners' updates as compiled CPU kernels, for MLP policies. This package never imports torch."""

from .factory import make_learner, unsupported
from .warming import warm_up

__all__ = ["make_learner", "unsupported", "warm_up"]
