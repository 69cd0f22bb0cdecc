import csv
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.helpers import button, chart, download, drawn, log_experiment, log_points, main_line
from tests.support.waiting import wait_until

RETURN_TAG = "rollout/ep_rew_mean"


def open_experiment(page, run, query=""):
    page.goto(f"/experiments/{run['experiment_id']}{query}")
    return chart(page, "Return")


def wait_for_line(chart, points):
    wait_until(lambda: main_line(chart) == pytest.approx(points), f"the line {points}", timeout=90)


@pytest.mark.quick
def test_the_view_is_read_with_the_cursor_and_reproduced_by_its_link(page, server, project):
    runs = log_experiment(server, project, "three", [[0, 10, 40], [0, 20, 50], [0, 60]])
    returns = open_experiment(page, runs[0])
    wait_for_line(returns, {0: 0, 100: 30, 200: 45})
    expect(returns.get_by_role("list")).to_contain_text("95% confidence interval")

    page.get_by_label("Aggregate").select_option("median")
    page.get_by_label("Band").select_option("minmax")
    page.get_by_label("Smoothing").fill("0.5")
    button(page, "Index").click()
    page.wait_for_url(lambda url: "smooth=0.5" in url and "x=index" in url)
    page.reload()
    wait_for_line(returns, {0: 0, 1: 20 / 1.5, 2: 30})
    assert [0, 10, 40, None, 0, 20, 50, None, 0, 60, None, 0, 20, 45, None] in [
        trace["y"] for trace in drawn(returns)
    ]

    returns.get_by_role("application").focus()
    page.keyboard.press("End")
    rows = returns.get_by_role("row")
    expect(rows).to_have_text(["Median45smoothed 3025.71 to 34.29n = 2", "seed 040", "seed 150", "seed 2–"])

    button(page, "Log scale").click()
    plot = returns.locator(".js-plotly-plot")
    wait_until(lambda: plot.evaluate("plot => plot.layout.yaxis.type") == "log", "a log axis")


def test_a_chart_that_leaves_while_it_is_redrawn_is_freed_without_an_error(page, server, project):
    runs = log_experiment(server, project, "hasty", [[1, 2], [1, 2]])
    returns = open_experiment(page, runs[0])
    wait_for_line(returns, {0: 1, 100: 2})
    plot = returns.locator(".js-plotly-plot").element_handle()

    # A select's change makes React render at once, so one task redraws the chart and then removes it.
    page.evaluate(
        """([select, ...buttons]) => buttons.forEach((button) => {
            button.click();
            select.selectedIndex += 1;
            select.dispatchEvent(new Event("change", { bubbles: true }));
        })""",
        [
            control.element_handle()
            for control in (page.get_by_label("Aggregate"), button(page, "Log scale"), button(page, "Index"))
        ],
    )
    wait_for_line(returns, {0: 1, 1: 2})
    wait_until(lambda: plot.evaluate("plot => !plot.isConnected && !plot.data"), "the old chart to be freed")


def test_zoom_fetches_detail_for_every_chart(page, server, project):
    [run] = log_experiment(server, project, "long", [[step % 7 for step in range(20_000)]])
    log_points(server, run, "train/loss", range(0, 2_000_000, 100), [step % 5 for step in range(20_000)])
    returns = open_experiment(page, run)
    assert len(wait_until(lambda: main_line(returns), "the curve")) < 2000

    box = returns.get_by_role("application").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.52, box["y"] + 50)
    page.mouse.up()

    def shows_every_point(title):
        steps = list(main_line(chart(page, title)))
        return 300 < len(steps) < 500 and steps == list(range(steps[0], steps[-1] + 1, 100))

    wait_until(lambda: shows_every_point("Return") and shows_every_point("train/loss"), "full detail")
    button(page, "Reset zoom").click()
    wait_until(lambda: 0 in main_line(chart(page, "Return")), "the whole curve")


def test_tags_are_filtered_and_pinned_and_non_finite_points_marked(page, server, project):
    [run] = log_experiment(server, project, "tags", [[1, 2]])
    log_points(server, run, "train/loss", [0, 1, 2], ["NaN", 3, "Infinity"])
    log_points(server, run, "time/fps", [0], [100])
    open_experiment(page, run)
    page.get_by_label("Filter tags").fill("LOSS")
    expect(page.get_by_role("heading", level=3)).to_have_text(["train/loss"])
    loss = chart(page, "train/loss")
    expect(loss).to_contain_text("NaN or infinite")
    wait_until(lambda: [trace["x"] for trace in drawn(loss)][-2:] == [[1], [0, 2]], "the marks")

    button(page, "Pin train/loss").click()
    page.get_by_label("Filter tags").fill("")
    expect(page.get_by_role("heading", level=3)).to_have_text(
        ["Return", "train/loss", RETURN_TAG, "time/fps"]
    )


def test_a_chart_is_saved_with_its_names_as_text(page, server, project):
    name, tag = "=1+1 <b>bold</b>", "<a href='x'>link</a> &amp;"
    [run] = log_experiment(server, project, name, [[4, 8]], tag=tag)
    page.goto(f"/experiments/{run['experiment_id']}")
    wait_for_line(chart(page, tag), {0: 4, 100: 8})

    def save(kind):
        button(page, f"Save {tag}").click()
        return download(page, page.get_by_role("menuitem", name=kind))

    texts = {"".join(text.itertext()) for text in ElementTree.parse(save("SVG")).iterfind(".//{*}text")}
    assert {name, tag} <= texts
    with Image.open(save("PNG")) as picture:
        assert picture.size == (2000, 1120)
        assert len(picture.getcolors(1 << 20)) > 10
    rows = list(csv.reader(save("CSV").read_text(encoding="utf-8-sig").splitlines()))
    assert [row[:4] for row in rows[1:3]] == [
        [f"'{name}", "mean", "0", "4"],
        [f"'{name}", "mean", "100", "8"],
    ]


def test_points_arrive_live_and_none_is_missed_while_offline(page, server, project):
    [run] = log_experiment(server, project, "live", [[1]])
    returns = open_experiment(page, run)
    wait_for_line(returns, {0: 1})
    log_points(server, run, RETURN_TAG, [100], [2])
    wait_for_line(returns, {0: 1, 100: 2})

    page.context.set_offline(True)
    expect(page.get_by_text("Connection lost")).to_be_visible()
    log_points(server, run, RETURN_TAG, [200, 300], [3, 4])
    log_points(server, run, "train/new", [300], [9])
    assert main_line(returns) == {0: 1, 100: 2}

    page.context.set_offline(False)
    wait_for_line(returns, {0: 1, 100: 2, 200: 3, 300: 4})
    wait_for_line(chart(page, "train/new"), {300: 9})
    expect(page.get_by_text("Connection lost")).to_be_hidden()
