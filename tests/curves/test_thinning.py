import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rldeck.features.curves.thinning import thin


@given(arrays(np.float64, st.integers(1, 400)), st.integers(2, 60))
def test_keeps_the_ends_and_extremes_within_the_limit(values, max_points):
    kept = thin(values, max_points)
    assert len(kept) <= max_points
    assert (kept[0], kept[-1]) == (0, len(values) - 1)
    assert np.all(np.diff(kept) > 0)
    finite = np.isfinite(values)
    if max_points >= 5:
        assert finite[kept].all() == finite.all()
        if finite.any():
            assert {values[finite].min(), values[finite].max()} <= set(values[kept])


def test_keeps_a_spike_in_every_part_of_a_long_series():
    values = np.zeros(100_003)
    spikes = np.arange(17, len(values), 1000)
    values[spikes] = 1
    values[spikes[:-1] + 1] = -1
    assert {*spikes, *(spikes[:-1] + 1)} <= set(thin(values, 1000))
