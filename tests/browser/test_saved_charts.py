"""What is saved is what is drawn, at any zoom."""

import base64
import csv
import re
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

from tests.browser.helpers import button, chart, download, log_experiment, main_line
from tests.support.waiting import wait_until


def test_a_smoothed_line_is_the_same_when_zoomed_and_in_its_csv(page, server, project):
    values = np.random.default_rng(0).normal(100, 30, (2, 3000))
    runs = log_experiment(server, project, "noisy", values.tolist())
    weights = 0.9 ** np.arange(3000)
    expected = np.convolve(values.mean(axis=0), weights)[:3000] / np.cumsum(weights)

    for zoom in ("", "&zoom=150000~160000"):
        page.goto(f"/experiments/{runs[0]['experiment_id']}?smooth=0.9&seeds=0{zoom}")
        line = wait_until(lambda: main_line(chart(page, "Return")), "the curve")
        assert line == pytest.approx({step: expected[step // 100] for step in line})

        button(page, "Save Return").click()
        text = download(page, page.get_by_role("menuitem", name="CSV")).read_text(encoding="utf-8-sig")
        rows = list(csv.DictReader(text.splitlines()))
        assert {row["series"] for row in rows} == {"mean", "unsmoothed mean"}
        assert {int(row["step"]): float(row["value"]) for row in rows if row["series"] == "mean"} == line


def test_a_comparisons_documents_follow_the_chart_controls(page, server, project):
    ids = [log_experiment(server, project, name, [[1, 2], [3, 5]])[0]["experiment_id"] for name in "ab"]
    page.goto(f"/compare?experiments={','.join(ids)}&x=index&smooth=0.5&log=1&zoom=0~1")
    page.get_by_label("Aggregate").select_option("iqm")
    page.get_by_label("Band").select_option("std")

    def save(item):
        button(page, "Export").click()
        return download(page, page.get_by_role("menuitem", name=item))

    with page.expect_request("**/comparisons/figure*") as asked:
        assert save("Curves as PDF").read_bytes().startswith(b"%PDF")
    view = "stat=iqm&band=std&x=index&smoothing=0.5&log=true&seeds=true&x_min=0&x_max=1"
    assert set(parse_qsl(view)) <= set(parse_qsl(urlsplit(asked.value.url).query))
    figure = base64.b64decode(re.search(r'base64,([^"]+)', save("Report as HTML").read_text())[1]).decode()
    assert "Interquartile mean across seeds. Band: ± one standard deviation." in figure
    assert "Point index" in figure
