"""Plain records that describe networks, optimisers and distributions to the kernels.

numba charges for every argument of a call, so one record stands for many arrays: its `ADDRESS` fields point
at float32 arrays, which the Python object that filled it in keeps alive.
"""

from typing import Any

import numpy as np

Record = Any
Boxed = Any
"""An array of one record, which numba takes from Python several times faster than the bare record."""
Layers = Any
"""An array of `LAYER` records, from input to output."""

ADDRESS = np.int64

IDENTITY, TANH, RELU = range(3)
LAYER = np.dtype(
    [
        ("n_inputs", np.int64),
        ("n_outputs", np.int64),
        ("input_width", np.int64),  # row lengths, padding included
        ("width", np.int64),
        ("activation", np.int64),
        ("capacity", np.int64),  # rows in the arrays of inputs and outputs
        ("weights", ADDRESS),  # (n_inputs + 1, width); the last row is the bias
        ("weight_gradients", ADDRESS),
        ("transposed", ADDRESS),  # scratch, (n_outputs, input_width)
        ("zeros", ADDRESS),  # one row, as long as any here
        ("one", ADDRESS),
        ("inputs", ADDRESS),
        ("input_gradients", ADDRESS),
        ("side_gradients", ADDRESS),  # what reaches the inputs by another way than this layer; 0 for none
        ("outputs", ADDRESS),
        ("output_gradients", ADDRESS),  # before the activation
        ("forward", np.int64),  # the addresses of the passes' machine code
        ("backward", np.int64),
    ],
    align=True,
)

ADAM, ADAMW, RMSPROP, RMSPROP_TF, SGD = range(5)
OPTIMIZER = np.dtype(
    [
        ("rule", np.int64),
        ("step", np.int64),
        ("size", np.int64),
        ("weights", ADDRESS),
        ("gradients", ADDRESS),
        ("means", ADDRESS),
        ("squares", ADDRESS),
        ("mean_decay", np.float64),
        ("square_decay", np.float64),
        ("eps", np.float64),
        ("weight_decay", np.float64),
        ("max_grad_norm", np.float64),
    ],
    align=True,
)

CATEGORICAL, GAUSSIAN, STATE_DEPENDENT, TWO_HEADS, DETERMINISTIC = range(5)
"""With `TWO_HEADS`, the outputs after the means are the logarithms of the deviations."""
DISTRIBUTION = np.dtype(
    [
        ("kind", np.int64),
        ("action_dim", np.int64),
        ("sizes", ADDRESS),  # categorical: the number of choices for each part of an action
        ("log_std", ADDRESS),  # (action_dim,); for gSDE (action_dim if full_std else 1, latent)
        ("log_std_gradients", ADDRESS),
        ("std", ADDRESS),  # scratch for gSDE, shaped like log_std
        ("variances", ADDRESS),  # scratch, (capacity, action_dim)
        ("mean_limit", np.float32),
        ("full_std", np.bool_),
        ("use_expln", np.bool_),
        ("squashed", np.bool_),
    ],
    align=True,
)

ACTOR_CRITIC_LOSS = np.dtype(
    [
        ("ent_coef", np.float64),
        ("vf_coef", np.float64),
        ("log_probs", ADDRESS),  # scratch, (capacity,)
        ("log_prob_gradients", ADDRESS),
        ("normalize_advantage", np.bool_),
    ],
    align=True,
)

ACTOR = np.dtype(
    [
        ("layers", ADDRESS),  # `depth` records
        ("depth", np.int64),
        ("actions", ADDRESS),  # scratch, (rows, action_dim)
        ("action_gradients", ADDRESS),
    ],
    align=True,
)

SOFT_SAMPLE = np.dtype(
    [
        ("distribution", DISTRIBUTION),
        ("offsets", ADDRESS),  # from the means, (rows, action_dim)
        ("variances", ADDRESS),  # for gSDE, likewise
        ("noise", ADDRESS),  # for gSDE, a padded row for each part of an action
        ("spread", ADDRESS),  # scratch for gSDE, one such row
    ],
    align=True,
)

CRITICS = np.dtype(
    [
        ("count", np.int64),
        ("depth", np.int64),
        ("n_outputs", np.int64),  # of each critic
        ("rows", np.int64),
        ("layers", ADDRESS),  # (count, depth) records
        ("target_layers", ADDRESS),
        ("target_weights", ADDRESS),
        ("values", ADDRESS),  # (count * n_outputs, rows)
        ("targets", ADDRESS),  # at most as many
        ("slopes", ADDRESS),  # of the loss in the values
        ("by_row", ADDRESS),  # scratch, (rows,)
    ],
    align=True,
)


def make_record(dtype: np.dtype[Any], **fields: Any) -> Boxed:
    """Fields that are not named are zero."""
    record = np.zeros(1, dtype)
    for name, value in fields.items():
        record[name] = value
    return record
