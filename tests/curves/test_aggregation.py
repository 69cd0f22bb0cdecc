import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from rldeck.features.curves.grid import shared_grid, values_on
from rldeck.features.curves.lines import Line, as_function, window
from rldeck.features.curves.statistics import summarise

NAN = np.nan


def line(x, y):
    return Line(np.array(x), np.array(y, float))


@pytest.mark.parametrize("seeds", [2, 3, 5, 8, 21])
def test_centres_and_intervals_are_scipys(seeds):
    sample = np.random.default_rng(seeds).gamma(2, size=seeds)
    matrix = np.r_[NAN, sample, NAN][:, np.newaxis]

    mean = summarise(matrix, "mean", "ci95")
    assert_allclose([*mean.low, *mean.high], stats.ttest_1samp(sample, 0).confidence_interval())
    assert mean.n == seeds
    assert_allclose(summarise(matrix, "median", "std").high, np.median(sample) + sample.std(ddof=1))
    iqm = summarise(matrix, "iqm", "minmax")
    assert_allclose(np.ravel(iqm[:3]), [stats.trim_mean(sample, 0.25), sample.min(), sample.max()])


def test_each_point_of_the_iqms_band_is_of_the_seeds_that_are_there():
    matrix = np.random.default_rng(0).normal(size=(12, 2))
    matrix[:8, 1] = NAN
    whole, few = np.transpose(summarise(matrix, "iqm", "ci95")[1:3])
    assert_allclose(whole, np.ravel(summarise(matrix[:, :1], "iqm", "ci95")[1:3]))
    assert_allclose(few, [matrix[8:, 1].min(), matrix[8:, 1].max()])


@pytest.mark.parametrize("seeds", [6, 10, 25])
def test_the_medians_interval_is_scipys(seeds):
    sample = np.random.default_rng(0).normal(size=seeds)
    summary = summarise(sample[:, np.newaxis], "median", "ci95")
    assert_allclose([*summary.low, *summary.high], stats.quantile_test(sample).confidence_interval())


@pytest.mark.parametrize("statistic", ["mean", "median", "iqm"])
def test_one_seed_has_no_interval_and_none_has_no_centre(statistic):
    summary = summarise(np.array([[4.0, NAN], [NAN, NAN]]), statistic, "ci95")
    assert_array_equal(summary, [[4, NAN], [NAN, NAN], [NAN, NAN], [1, 0]])


def test_seeds_are_interpolated_between_their_points_and_never_beyond():
    lines = [line([0, 10, 20], [0, 1, 4]), line([5, 10, 30], [7, 0.1, NAN])]
    grid = shared_grid(lines, 100)
    assert grid.tolist() == [0, 5, 10, 20, 30]
    assert_array_equal(values_on(grid, lines[0]), [0, 0.5, 1, 4, NAN])
    assert_array_equal(values_on(grid, lines[1]), [NAN, 7, 0.1, NAN, NAN])


def test_steps_past_what_a_float_holds_stay_apart():
    big = line([2**62, 2**62 + 1, 2**62 + 2], [1, 2, 3])
    assert values_on(shared_grid([big, big], 10), big).tolist() == [1, 2, 3]


def test_a_limited_grid_still_reaches_each_seeds_ends():
    lines = [
        line(np.arange(start, 5000 - start, 7), np.arange(start, 5000 - start, 7)) for start in (0, 13, 501)
    ]
    grid = shared_grid(lines, 20)
    assert len(grid) <= 26
    assert {end for each in lines for end in each.x[[0, -1]]} <= set(grid)


def test_a_repeated_step_takes_its_last_value():
    assert_array_equal(as_function(line([3, 1, 3, 2], [1, 2, 3, 4])), [[1, 2, 3], [2, 4, 3]])


def test_a_window_keeps_a_neighbour_on_each_side():
    whole = line([0, 10, 20, 30, 40, 50], range(6))
    assert window(whole, 15, 35).x.tolist() == [10, 20, 30, 40]
    assert window(whole, 12, 13).x.tolist() == [10, 20]
    assert window(whole, 60, None).x.tolist() == []
