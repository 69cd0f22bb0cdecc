"""The episode inspector in Chromium."""

import re

import pyarrow.parquet as pq
from PIL import Image
from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility, download
from tests.support.api import TINY


def lane(page, name):
    return page.get_by_role("listitem", name=name, exact=True)


def drag(page, name, positions, start, end):
    """Along a lane, from one of the cursor's positions to another."""
    plot = lane(page, name).locator(".lane-plot")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    x, y = (lambda step: box["x"] + box["width"] * (step + 0.5) / positions), box["y"] + box["height"] / 2
    page.mouse.move(x(start), y)
    page.mouse.down()
    page.mouse.move(x(end), y, steps=3)
    page.mouse.up()


def open_worst(page, server, **fields):
    """From the page of a lone run, or else from that of the experiment."""
    experiment = server.train(**TINY | fields)
    run = min(experiment["runs"], key=lambda run: run["score"]["mean"])
    if len(experiment["runs"]) > 1:
        page.goto(f"/experiments/{experiment['id']}")
    else:
        page.goto(f"/runs/{run['id']}")
    page.get_by_role("link", name="Worst episode").click()
    evaluation = server.get(f"/runs/{run['id']}/score/evaluation")
    episode = server.get(f"/evaluations/{evaluation['id']}/episodes/worst")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Episode {episode['index']}")
    expect(page.get_by_role("link", name=f"Seed {run['seed']}", exact=True)).to_be_visible()
    return episode, run


def test_dragging_the_cursor_moves_every_lane_where_there_is_no_video(page, server, project):
    episode, run = open_worst(page, server, project=project, env_id="Depot-v0", n_final_episodes=4, seeds=2)

    drag(page, "shelf: stock", 7, 0, 4)

    expect(page.get_by_role("slider", name="Step")).to_have_value("4")
    expect(lane(page, "day").locator(".lane-value")).to_have_text("5")
    expect(lane(page, "weather").locator(".lane-value")).to_have_text("<b>rain</b>")
    shown = float(lane(page, "Reward").locator(".lane-value").inner_text().replace("−", "-"))
    assert abs(shown - episode["reward"][4]) < 1e-3
    decision = page.get_by_role("list", name="The decision at the cursor")
    expect(decision.locator("[aria-current]")).to_contain_text(
        episode["choices"][episode["action"][4] - 1]["name"]
    )
    expect(decision.get_by_role("listitem").last).to_have_text("order fivemasked")
    demand = lane(page, "shelf: demand").locator(".lane-value")
    assert abs(float(demand.inner_text()) - episode["observation"][4]["shelf"][1]) < 1e-3
    drag(page, "day", 7, 4, 6)
    expect(lane(page, "day").locator(".lane-value")).to_have_text("7")
    expect(button(page, "GIF")).to_have_count(0)
    assert pq.read_table(download(page, button(page, "Parquet")))["reward"].to_pylist() == episode["reward"]
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("slider", name="Step")).to_have_value("5")
    check_accessibility(page)

    button(page, "Side by side").click()
    rival = page.get_by_label("Run", exact=True).locator("option:checked")
    expect(rival).to_contain_text(f"Seed {1 - run['seed']}")
    page.go_back()
    expect(page.get_by_text("Depot-v0 · Actions masked")).to_be_visible()


def test_the_video_follows_the_cursor_alone_and_side_by_side(page, server, project):
    episode, _ = open_worst(page, server, project=project, env_kwargs={"max_episode_steps": 7})

    drag(page, "pole angle", 8, 1, 5)

    frames = "fps => [...document.querySelectorAll('video')].map(each => Math.floor(each.currentTime * fps))"
    page.wait_for_function(f"fps => ({frames})(fps).join() === '5'", arg=episode["fps"])
    assert Image.open(download(page, button(page, "GIF"))).n_frames == 8

    button(page, "Side by side").click()
    button(page, "Play it").click()
    expect(lane(page, "Value against return, B")).to_be_visible()
    drag(page, "pole angle", 8, 5, 2)

    page.wait_for_function(f"fps => ({frames})(fps).join() === '2,2'", arg=episode["fps"])
    button(page, "Play").click()
    expect(page.get_by_role("slider", name="Step")).to_have_attribute("aria-valuetext", "End")

    button(page, "Parquet").click()
    with page.expect_request(re.compile(r"/file\?run=")):
        assert pq.read_table(download(page, page.get_by_role("menuitem", name="Parquet of B"))).num_rows == 7

    refusal = {"detail": "It does not repeat."}
    page.route(re.compile("format=mp4"), lambda route: route.fulfill(status=409, json=refusal))
    page.reload()
    expect(page.get_by_text(refusal["detail"])).to_have_count(2)
    expect(page.get_by_role("button", name=re.compile("Parquet|MP4|GIF"))).to_have_text(["Parquet"])
