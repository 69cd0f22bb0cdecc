"""The Kullback-Leibler divergence between two policies, in closed form."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from rldeck_engine.nets.torch.distributions import (
    Bernoulli,
    Categorical,
    Distribution,
    Gaussian,
    MultiCategorical,
    Squashed,
)
from rldeck_engine.plugins import PluginError


def divergence(new: Distribution, old: Distribution) -> Tensor:
    """KL(new, old) for each row. The paper has KL(old, new), which is the same to second order.

    The direction is sb3-contrib's, and so is taking the mean over a Box's or a MultiBinary's dimensions,
    and not their sum. RL Zoo's values of `target_kl` were tuned that way.
    """
    match new, old:
        case Categorical(), Categorical():
            return (new.log_probs.exp() * (new.log_probs - old.log_probs)).sum(-1)
        case MultiCategorical(), MultiCategorical():
            return torch.stack(list(map(divergence, new.parts, old.parts))).sum(0)
        case Bernoulli(), Bernoulli():
            on, off = (logsigmoid(sign * new.logits) - logsigmoid(sign * old.logits) for sign in (1, -1))
            return torch.lerp(off, on, new.logits.sigmoid()).mean(-1)
        case Gaussian(), Gaussian():
            widening, shift = new.log_std - old.log_std, (new.mean - old.mean) / old.log_std.exp()
            return (0.5 * ((2 * widening).expm1() + shift.square()) - widening).mean(-1)
        case Squashed(), Squashed():  # an invertible function of the actions changes no divergence
            return divergence(new.gaussian, old.gaussian)
    raise PluginError(f"TRPO knows no divergence between policies of the class {type(new).__name__}.")
