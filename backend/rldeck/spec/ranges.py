"""The ranges of a search space, written as a study's request has them."""

from typing import Any

# Not hyperparameters: as in RL Zoo's search spaces, each ties one of them to another.
SUBSAMPLE = "subsample_steps"
"""Sets `gradient_steps` from `train_freq`."""
TOP_SHARE = "top_frac_size"
"""Sets `n_top` from `n_delta`."""


def between(low: float, high: float, scale: str = "linear") -> dict[str, Any]:
    return {"type": "float", "low": low, "high": high, "scale": scale}


def whole_numbers(low: int, high: int, scale: str = "linear") -> dict[str, Any]:
    return {"type": "int", "low": low, "high": high, "scale": scale}


def powers_of_two(low: int, high: int) -> dict[str, Any]:
    return whole_numbers(low, high, "powers_of_two")
