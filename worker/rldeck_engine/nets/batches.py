"""What goes into an update, as numpy arrays or as tensors on the learner's device.

Arrays are C-contiguous and float32, except Discrete and MultiDiscrete actions (int64), images (uint8) and
masks (bool). An update never writes to them.
"""

from typing import Generic, NamedTuple, TypeVar

Column = TypeVar("Column")


class Samples(NamedTuple, Generic[Column]):
    """N on-policy steps, all environments together."""

    observations: Column | dict[str, Column]  # (N, ...)
    actions: Column  # (N, ...) as `act` returned them
    values: Column  # (N,), when the step was taken
    log_probs: Column  # (N,), likewise
    advantages: Column  # (N,), not normalised
    returns: Column  # (N,)
    masks: Column | None = None  # (N, n_outputs), with `action_masking`: the actions that were valid


class Transitions(NamedTuple, Generic[Column]):
    """A minibatch of B replayed transitions, or several along a leading axis, one for each gradient step."""

    observations: Column | dict[str, Column]  # (B, ...)
    actions: Column  # (B,) if discrete, else (B, action_dim) in [-1, 1]
    rewards: Column  # (B,), summed over n steps
    next_observations: Column | dict[str, Column]  # (B, ...)
    discounts: Column  # (B,): target = reward + discount * next value; zero after a termination
    weights: Column | None = None  # (B,), with prioritised replay: the factor on each sample's loss
    next_masks: Column | None = None  # (B, n_actions), with `action_masking`: the valid next actions
