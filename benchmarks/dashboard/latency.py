"""From submitting, or from logging a point, until a frame shows it."""

import random
import time

from playwright.sync_api import Browser, Page

from benchmarks.dashboard.common import RETURN_TAG, new_tab, report
from tests.support.server import Server

_REPEATS = 5
_WATCH_SECONDS = 15

_LAST_STEP = """() => document
  .querySelector(":is([aria-label=Return], [aria-label=CartPole-v1]) .js-plotly-plot")
  ?.data?.find((trace) => trace.showlegend)?.x.at(-1)"""

_CLICK_AND_WAIT = f"""async (button) => {{
  const start = performance.now();
  button.click();
  while (({_LAST_STEP})() === undefined) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}}"""

# Notes each new last step with the time of the frame after the one that drew it.
_WATCH = f"""async () => {{
  window.sightings = [];
  for (;;) {{
    const step = ({_LAST_STEP})();
    await new Promise(requestAnimationFrame);
    if (step !== sightings.at(-1)?.[0]) sightings.push([step, Date.now() / 1000]);
  }}
}}"""


def first_point(browser: Browser, server: Server) -> None:
    server.train()
    server.api.delete(f"/experiments/{server.get('/experiments')['items'][0]['id']}")
    seconds = []
    for _ in range(_REPEATS):
        server.wait_until_idle()
        with new_tab(browser, server) as page:
            page.goto("/")
            button = page.get_by_role("button", name="Try an example")
            button.wait_for()
            page.wait_for_timeout(2000)  # reading the page
            seconds.append(button.evaluate(_CLICK_AND_WAIT))
            for experiment in server.get("/experiments")["items"]:
                server.api.delete(f"/experiments/{experiment['id']}")
    report("From “Try an example” to the first point", seconds, 2)


def trained_points(browser: Browser, server: Server) -> None:
    experiment = server.submit(n_timesteps=100_000_000, eval_freq=0)
    run = experiment["runs"][0]["id"]
    with new_tab(browser, server) as page:
        _watch(page, experiment["id"])
        page.wait_for_timeout(_WATCH_SECONDS * 1000)
        server.post(f"/runs/{run}/cancel")
        server.wait(f"/runs/{run}", "cancelled")
        report("From a training's point to the screen", _delays(page, server, run), 1)


def posted_points(browser: Browser, server: Server) -> None:
    run = server.post("/runs", {"experiment": "script", "seed": 0})
    pauses = random.Random(0)

    def post(step: int) -> None:
        point = {"tag": RETURN_TAG, "step": [step], "value": [step % 7], "wall_time": [time.time()]}
        server.post(f"/runs/{run['id']}/metrics", {"series": [point]})

    post(0)
    with new_tab(browser, server) as page:
        _watch(page, run["experiment_id"])
        for step in range(1, 41):
            page.wait_for_timeout(pauses.uniform(20, 600))
            post(step)
        report("From a script's point to the screen", _delays(page, server, run["id"]), 1)


def _watch(page: Page, experiment_id: str) -> None:
    page.goto(f"/experiments/{experiment_id}")
    page.wait_for_function(f"() => ({_LAST_STEP})() !== undefined")
    page.evaluate(f"() => void ({_WATCH})()")


def _delays(page: Page, server: Server, run_id: str) -> list[float]:
    """Of every point that was logged after the watch began."""
    series = server.get(f"/runs/{run_id}/series", tag=RETURN_TAG)
    page.wait_for_function("(last) => sightings.at(-1)[0] === last", arg=series["step"][-1])
    sightings: list[tuple[int, float]] = page.evaluate("sightings")
    return [
        next(seen for shown, seen in sightings if shown >= step) - logged
        for step, logged in zip(series["step"], series["wall_time"], strict=True)
        if logged > sightings[0][1]
    ]
