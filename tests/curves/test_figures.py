"""A comparison's figure draws what its chart does."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from rldeck.points import make_points

VIEW = {"stat": "median", "band": "minmax", "x": "time", "smoothing": 0.5, "log": True, "seeds": True}


def words(svg):
    return " ".join("".join(text.itertext()) for text in ElementTree.fromstring(svg).iterfind(".//{*}text"))


@pytest.fixture(scope="module")
def pair(store):
    times = 1.7e9 + np.array([0, 10, 20])
    logs = [make_points([100, 200, 300], [1, top, top], times) for top in (4, 7, 100)]
    return [store(*logs), store(make_points([100, 200, 300], [-5, np.nan, 3], times))]


@pytest.fixture
def axes_of(lab, pair, monkeypatch):
    figures, save = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda self, *args, **named: (figures.append(self), save(self, *args, **named))
    )

    def drawn(**params):
        lab.post("/comparisons/figure", pair, params=params)
        return figures[-1].axes[0]

    return drawn


def test_the_pdf_has_the_statistic_band_axis_smoothing_scale_and_zoom(axes_of):
    axes = axes_of(**VIEW, x_min=5, x_max=18)
    assert (axes.get_yscale(), axes.get_xlim()) == ("log", (5, 18))
    *seeds, raw, bold = axes.lines[:5]
    assert [line.get_ydata()[-1] for line in (*seeds, raw)] == [4, 7, 100, 7]
    assert_allclose(bold.get_xydata(), [[0, 1], [10, 7.5 / 1.5], [20, 10.75 / 1.75]])
    (band,) = axes.collections
    assert_allclose(sorted({y for x, y in band.get_paths()[0].vertices if x == 10}), [4.5 / 1.5, 100.5 / 1.5])


def test_by_default_it_is_the_mean_by_step_and_a_wide_band_does_not_flatten_it(axes_of):
    axes = axes_of()
    assert_allclose(axes.lines[0].get_xydata(), [[100, 1], [200, 37], [300, 37]])
    assert axes.get_ylim() == pytest.approx((-5 - 12.6, 37 + 12.6))
    assert list(axes.lines[-1].get_xdata()) == [200]  # the cross at NaN


def test_the_figure_and_the_report_say_what_they_draw(lab, pair):
    report = lab.post("/comparisons/report", pair, params=VIEW).text
    in_report = base64.b64decode(re.search(r"svg\+xml;base64,([^\"]+)", report)[1])
    for svg in (in_report, lab.post("/comparisons/figure", pair, params=VIEW | {"format": "svg"}).content):
        text = words(svg)
        assert "Seconds of training" in text
        assert "Median across seeds. Band: lowest to highest." in text
        assert "Smoothed at 0.5" in text
        assert "95%" not in text


def test_a_figure_says_what_its_axis_cannot_show(lab, store):
    def text(experiments, **params):
        answer = lab.post(
            "/comparisons/figure", experiments, params={"format": "svg", **params}, threshold=475
        )
        return words(answer.content)

    low, lower, crossing = (
        store(make_points([1, 2], values, 0.0)) for values in ([-9, -5], [-7, -8], [-1, 3])
    )
    assert "linear, as no value is above 0" in text([low, lower], log=True)
    assert "values ≤ 0 are not shown" in text([low, crossing], log=True)
    assert "solved at 475 ↑" in text([low, crossing])


def test_an_empty_range_is_refused_and_one_without_points_is_drawn(lab, pair):
    refusal = lab.post("/comparisons/figure", pair, params={"x_min": 2, "x_max": 1}, expect=422)
    assert "`x_max` must be above `x_min`" in refusal.text
    far = {"x_min": 1e9, "x_max": 1e308, "log": True}
    assert lab.post("/comparisons/figure", pair, params=far).content.startswith(b"%PDF")
