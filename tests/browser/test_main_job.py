"""What a new user does, from the printed link to a restart."""

import io
import re

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import expect

from rldeck_engine import load_policy
from tests.browser.helpers import button, chart, check_accessibility, download, drawn, main_line
from tests.support.server import Server
from tests.support.waiting import wait_until

RETURN_TAG = "rollout/ep_rew_mean"


def test_the_example_ends_in_a_verdict_plays_and_outlives_a_restart(open_page, tmp_path):
    with Server(tmp_path / "data") as server:
        page = open_page(server)
        example = _try_the_example(page, server)
        _download_a_model_and_watch_a_gif(page)
        _interrupt_a_run_and_start_again(page, server)

        page.goto(f"/experiments/{example}")
        expect(chart(page, "Return").get_by_text("Mean of 6 seeds")).to_be_visible()
        expect(page.get_by_label(re.compile("^MP4 of Seed"))).to_be_visible()


def _try_the_example(page, server):
    page.goto(server.link)
    expect(button(page, "Try an example")).to_be_visible()
    assert server.token not in page.url
    check_accessibility(page)

    button(page, "Try an example").click()
    expect(page.get_by_role("heading", name="Compare")).to_be_visible()
    example, rival = page.url.rpartition("=")[2].split(",")
    server.wait(f"/experiments/{rival}")
    verdict = "“cartpole gamma=0.99” is better than “cartpole gamma=0.5”"
    expect(page.get_by_role("region", name="Verdict")).to_contain_text(verdict)

    page.get_by_role("link", name="cartpole gamma=0.99").first.click()
    expect(page.get_by_text("6 finished")).to_be_visible()

    curve = server.get(f"/experiments/{example}/curve", tag=RETURN_TAG)
    mean = dict(zip(curve["step"], curve["center"], strict=True))
    wait_until(lambda: main_line(chart(page, "Return")) == mean, "the whole mean curve")
    assert curve["center"][-1] > 300
    # The seeds' lines are one trace, with a gap after each.
    assert any(trace["y"].count(None) == 6 for trace in drawn(chart(page, "Return")))
    return example


def _download_a_model_and_watch_a_gif(page):
    button(page, "Download model").click()
    model = download(page, button(page, "Download"))
    policy = load_policy(model)
    falling_left, falling_right = np.float32([[0, 0, -0.1, -1], [0, 0, 0.1, 1]])
    assert (policy.predict(falling_left), policy.predict(falling_right)) == (0, 1)
    page.keyboard.press("Escape")

    button(page, "GIF").click()
    picture = page.get_by_role("img", name=re.compile("^GIF of Seed"))
    expect(picture).to_have_js_property("naturalWidth", 600)
    with Image.open(io.BytesIO(page.request.get(picture.get_attribute("src")).body())) as gif:
        assert gif.n_frames > 50


def _interrupt_a_run_and_start_again(page, server):
    # Far too long to end by itself, however fast the machine is.
    experiment = server.submit(n_timesteps=100_000_000, eval_freq=0)
    run = f"/runs/{experiment['runs'][0]['id']}"
    page.goto(f"/experiments/{experiment['id']}")
    expect(page.get_by_text(re.compile(r"(s|min|h) left"))).to_be_visible()
    expect(page.get_by_role("progressbar", name="Progress", exact=True)).to_be_visible()

    def last_step_drawn():
        return max(main_line(chart(page, "Return")), default=0)

    first = wait_until(last_step_drawn, "a first point")
    wait_until(lambda: last_step_drawn() > first, "the curve to grow")
    before = server.get(f"{run}/series", tag=RETURN_TAG)

    processes = server.processes()
    assert server.stop() == 0
    wait_until(lambda: not any(map(_is_alive, processes)), "every process to end", timeout=30)
    expect(page.get_by_text("Connection lost")).to_be_visible()
    interrupted_at = last_step_drawn()

    server.start()
    expect(page.get_by_text("Connection lost")).to_be_hidden()
    wait_until(lambda: last_step_drawn() > interrupted_at + 100_000, "the run to carry on")
    button(page, "Cancel").click()
    assert server.wait(run, "cancelled")["attempt"] == 2
    after = server.get(f"{run}/series", tag=RETURN_TAG)
    # The same wall times show that the points were kept, and not logged again by a fresh start.
    assert after["wall_time"][: before["count"]] == before["wall_time"]
    assert after["step"] == sorted(set(after["step"]))
    wait_until(lambda: last_step_drawn() == after["step"][-1], "the page to catch up")


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
