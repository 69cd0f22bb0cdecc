"""A curve's value at a step is the same however the curve is asked for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rldeck.points import make_points
from tests.compare.lab import RETURN


def averaged(values, weight):
    total, result = 0.0, []
    for count, value in enumerate(values, 1):
        total = weight * total + (1 - weight) * value
        result.append(total / (1 - weight**count))
    return np.array(result)


def evenly(values):
    return make_points(np.arange(len(values)), values)


@pytest.fixture(scope="module")
def seeds():
    """Noisy, and each at steps of its own."""
    random = np.random.default_rng(0)
    return [
        make_points(np.cumsum(random.integers(1, 40, 4000)), random.normal(100, 30, 4000)) for _ in range(3)
    ]


@pytest.fixture(scope="module")
def noisy(store, seeds):
    return store(*seeds)


@pytest.mark.parametrize("weight", [0, 0.9])
@pytest.mark.parametrize(
    "view",
    [{}, {"max_points": 100}, {"x_min": 30_000, "x_max": 30_200}, {"x_min": 9000, "max_points": 500}],
    ids=["whole", "thinned", "zoomed", "both"],
)
def test_zoom_and_thinning_change_no_value(curve, noisy, seeds, view, weight):
    got = curve(noisy, smoothing=weight, band="minmax", **view)
    assert 10 < len(got["step"]) <= view.get("max_points", 12_000)

    def on_grid(weight):
        lines = [(seed["step"], averaged(seed["value"], weight)) for seed in seeds]
        return np.array([np.interp(got["step"], *line, left=np.nan, right=np.nan) for line in lines])

    expected = on_grid(weight)
    assert got["n"] == np.isfinite(expected).sum(axis=0).tolist()
    for name, statistic in (("center", np.nanmean), ("low", np.nanmin), ("high", np.nanmax)):
        assert_allclose(got[name], statistic(expected, axis=0))
    if weight:
        assert_allclose(got["unsmoothed"], np.nanmean(on_grid(0), axis=0))


def test_smoothing_is_debiased_and_steps_over_what_is_not_finite(store, curve):
    def smoothed(values, weight):
        return curve(store(evenly(values)), smoothing=weight)["center"]

    assert smoothed([100, 0, np.inf, 0], 0.9) == pytest.approx([100, 47.368421, "NaN", 29.889299])
    assert smoothed([0.1] * 20, 0.999) == [0.1] * 20
    assert smoothed([1e308, 1e308, 0], 0.5) == pytest.approx([1e308, 1e308, 1e308 / 7 * 3])
    assert smoothed([np.nan], 0.5) == ["NaN"]


def test_later_points_change_no_smoothed_value(store, curve):
    values = np.random.default_rng(1).normal(size=60_000)
    so_far, whole = (
        curve(store(evenly(each)), smoothing=0.999, max_points=300) for each in (values[:900], values)
    )
    for got in (so_far, whole):
        assert_allclose(got["center"], averaged(values, 0.999)[got["step"]], atol=1e-12)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("weight", [0, 0.9])
def test_a_thinned_curve_keeps_its_ends_and_spikes(store, curve, count, weight):
    values = np.zeros(30_000)
    values[[1235, 22_223]] = 500, -500
    got = curve(store(*[evenly(values)] * count), smoothing=weight, max_points=20)
    raw = dict(zip(got["step"], got["unsmoothed" if weight else "center"], strict=True))
    assert raw.items() >= {0: 0, 1235: 500, 22_223: -500, 29_999: 0}.items()


def test_a_repeated_seed_is_drawn_and_not_counted(store, curve):
    got = curve(store(evenly([1]), evenly([1]), seed=7), runs=True)
    assert (got["n"], got["low"]) == ([1], ["NaN"])
    assert sorted(run["counted"] for run in got["runs"]) == [False, True]


def test_a_range_without_points_is_empty(curve, noisy):
    assert curve(noisy, x_min=1e9, smoothing=0.5, max_points=10)["center"] == []


def test_a_weight_that_would_never_move_is_refused(lab, noisy):
    response = lab.api.get(f"/experiments/{noisy}/curve", params={"tag": RETURN, "smoothing": 1})
    assert response.status_code == 422
    assert "smoothing" in response.text


@pytest.mark.parametrize("options", [{}, {"max_points": 20}, {"x": "time", "smoothing": 0.5}])
def test_the_mean_breaks_where_no_seed_has_data(store, curve, options):
    steps = (np.arange(0, 100), np.arange(50, 200), np.arange(500, 600))
    experiment = store(*(make_points(each, np.ones(len(each)), each.astype(float)) for each in steps))
    mean = curve(experiment, **options)
    empty = [
        (x, center) for x, center, n in zip(mean["step"], mean["center"], mean["n"], strict=True) if not n
    ]
    assert empty == [(pytest.approx(349.5, abs=0.5), "NaN")]
