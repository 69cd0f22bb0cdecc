"""Make the pictures in docs/images by doing what the manual says: python -m scripts.pictures [PART]

It needs Chromium, npm and the environment that ./scripts/test makes.
"""

import argparse
import io
import re
import tempfile
from pathlib import Path
from typing import Literal

from PIL import Image
from playwright.sync_api import Page, expect

from tests.browser.chromium import HEADLESS_SHELL, find_and_build, launch
from tests.manual import pages
from tests.support.server import Server

IMAGES = pages.ROOT / "docs" / "images"
WIDTH, HEIGHT = 1280, 800
SHARPNESS = 1.5
SEEDS = 6
DRAG_FRAMES = 32
PATIENCE_MS = 120_000


class Camera:
    """Takes the tutorial's stills, and the frames of the README's film."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._frames: list[Image.Image] = []
        self._milliseconds: list[int] = []

    def still(self, name: str) -> None:
        expect(self._page.get_by_role("status", name="Loading")).to_have_count(0)
        self._page.wait_for_timeout(1500)  # the charts are drawn after their data has come
        self._shoot("device").save(IMAGES / f"{name}.webp", quality=85, method=6)

    def frame(self, milliseconds: int) -> None:
        self._frames.append(self._shoot("css"))
        self._milliseconds.append(milliseconds)

    def squeeze(self, count: int) -> None:
        """Keeps `count` of the frames so far, since how many a training lasts depends on the machine."""
        last = len(self._frames) - 1
        kept = sorted({round(last * index / (count - 1)) for index in range(count)})
        self._frames = [self._frames[index] for index in kept]
        self._milliseconds = [self._milliseconds[index] for index in kept]

    def save_film(self, name: str) -> None:
        first, *rest = self._frames
        first.save(
            IMAGES / f"{name}.webp",
            save_all=True,
            append_images=rest,
            duration=self._milliseconds,
            quality=80,
            minimize_size=True,
        )

    def _shoot(self, scale: Literal["css", "device"]) -> Image.Image:
        return Image.open(io.BytesIO(self._page.screenshot(scale=scale))).convert("RGB")


def press(page: Page, name: str) -> None:
    control = page.get_by_role("button", name=name, exact=True)
    control.or_(page.get_by_role("link", name=name, exact=True)).first.click()


def fill(page: Page, label: str, text: str) -> None:
    page.get_by_label(label, exact=True).fill(text)


def train(page: Page, camera: Camera) -> None:
    press(page, "New experiment")
    page.get_by_role("combobox", name="Environment").fill("CartPole-v1")
    page.keyboard.press("Enter")
    page.get_by_role("checkbox", name="PPO Proximal").check()
    page.get_by_label("Preset", exact=True).select_option("fast")
    fill(page, "Seeds", str(SEEDS))
    fill(page, "Name", "far-sighted")
    camera.still("form")
    press(page, "Start training")


def watch(page: Page, camera: Camera) -> None:
    expect(page.get_by_role("region", name="Return", exact=True).locator(".js-plotly-plot")).to_be_visible()
    while not page.get_by_text(f"{SEEDS} finished").is_visible():
        camera.frame(350)
    camera.squeeze(12)

    video = page.get_by_label(re.compile("^MP4 of Seed"))
    expect(video).to_have_js_property("readyState", 4)
    video.evaluate("video => { video.controls = false }")
    camera.still("experiment")
    seek = "(video, time) => new Promise(done => { video.onseeked = done; video.currentTime = time })"
    for tenth in range(1, 11):
        video.evaluate(seek, tenth / 10)
        camera.frame(100)

    press(page, "Download model")
    expect(page.get_by_role("button", name="Download", exact=True)).to_be_visible()
    camera.still("model")
    page.keyboard.press("Escape")


def compare(page: Page, camera: Camera) -> None:
    press(page, "More actions")
    page.get_by_role("menuitem", name="Clone").click()
    fill(page, "gamma", "0.5")
    fill(page, "Name", "short-sighted")
    press(page, "Start training")
    expect(page.get_by_role("heading", name="short-sighted")).to_be_visible()
    expect(page.get_by_text(f"{SEEDS} finished")).to_be_visible()

    press(page, "Experiments")
    for name in ("far-sighted", "short-sighted"):
        page.get_by_label(f"Select {name}").check()
    page.get_by_role("region", name="Selection").get_by_role("link", name="Compare").click()
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("“far-sighted” is better")
    page.mouse.move(0, 0)
    camera.still("compare")
    camera.frame(3000)


def inspect(page: Page, camera: Camera) -> None:
    page.get_by_role("link", name="short-sighted").first.click()
    page.get_by_role("link", name="Worst episode").click()

    video = page.locator("video")
    expect(video).to_have_js_property("readyState", 4)
    lane = page.locator(".lane-plot").first.bounding_box()
    assert lane
    middle = lane["y"] + lane["height"] / 2
    page.mouse.move(lane["x"] + 1, middle)
    page.mouse.down()
    for position in range(1, DRAG_FRAMES):
        page.mouse.move(lane["x"] + lane["width"] * position / DRAG_FRAMES, middle)
        page.wait_for_timeout(100)  # for the video to begin its seek
        expect(video).to_have_js_property("seeking", False)
        camera.frame(120)
        if position == DRAG_FRAMES * 3 // 4:
            camera.still("inspector")
    page.mouse.up()
    camera.frame(1500)

    with page.expect_download() as saved:
        press(page, "GIF")
    Image.open(saved.value.path(), formats=["GIF"]).close()


def tutorial(folder: Path) -> None:
    chromium = find_and_build(HEADLESS_SHELL)
    expect.set_options(timeout=PATIENCE_MS)
    # With more slots, the training would be over before the camera had a second frame.
    with Server(folder / "data", slots=1) as server, launch(chromium) as browser:
        page = browser.new_page(
            viewport={"width": WIDTH, "height": HEIGHT},
            device_scale_factor=SHARPNESS,
            reduced_motion="reduce",  # the camera moves the videos itself
        )
        page.set_default_timeout(PATIENCE_MS)
        page.goto(server.link)
        camera = Camera(page)
        for step in (train, watch, compare, inspect):
            step(page, camera)
        camera.save_film("dashboard")


def method(folder: Path) -> None:
    text = pages.page("own-method.md")
    with Server(folder / "data", plugins=pages.plugins_of(text)) as server:
        print(pages.follow(text, folder, server.client_env))
    with Image.open(folder / "discount.png") as figure:
        figure.thumbnail((WIDTH, HEIGHT), Image.Resampling.LANCZOS)
        figure.save(IMAGES / "discount.webp", quality=90, method=6)


def main() -> None:
    parts = {"tutorial": tutorial, "method": method}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="By default, both.")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
