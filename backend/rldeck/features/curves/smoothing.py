"""TensorBoard's smoothing: an exponential average, debiased so that it starts at the first value."""

import numpy as np
from scipy.linalg.blas import dtbsv

from rldeck.features.curves.statistics import Floats

_HEADROOM = 1024.0  # a sum is at most 1 / (1 - MAX_SMOOTHING) values large, and must not overflow
_SETTLED = 50_000  # MAX_SMOOTHING to this power is lost in rounding


def smooth(values: Floats, weight: float) -> Floats:
    """Non-finite values stay as they are, and do not enter the average."""
    finite = np.isfinite(values)
    if not finite.any():
        return values
    taken = values[finite] / _HEADROOM
    masses = np.full(len(taken), 1 / (1 - weight))
    masses[:_SETTLED] = _decayed_sums(np.ones(min(len(taken), _SETTLED)), weight)
    smoothed = values.copy()
    # Clipped, so that rounding leaves a constant exactly flat.
    smoothed[finite] = np.clip(_decayed_sums(taken, weight) / masses, taken.min(), taken.max()) * _HEADROOM
    return smoothed


def _decayed_sums(values: Floats, weight: float) -> Floats:
    """`s[i] = weight * s[i - 1] + values[i]`, as a banded system: `scipy.signal` takes a second to load."""
    bands = np.full((2, len(values)), -weight, order="F")
    sums: Floats = dtbsv(1, bands, values, lower=True, diag=True)
    return sums
