"""From the start of the navigation until a frame shows an episode of 10,000 steps of 100 values."""

from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.dashboard.common import new_tab, report
from tests.support.api import TINY
from tests.support.server import Server

PLUGIN = Path(__file__).with_name("wide_env.py")
_EPISODES = 5

_SECONDS_UNTIL_DRAWN = """async () => {
  while (!document.querySelector(".lane.dense canvas")) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() / 1000;
}"""


def opening(browser: Browser, server: Server) -> None:
    [run] = server.train(**TINY, env_id="Wide-v0", n_final_episodes=_EPISODES)["runs"]
    evaluation = server.get(f"/runs/{run['id']}/score/evaluation")
    first, again = [], []
    for index in range(_EPISODES):
        path = f"/evaluations/{evaluation['id']}/episodes/{index}"
        with new_tab(browser, server) as page:
            first.append(_open(page, path))
            again.append(_open(page, path))
    report("An episode of 10,000 steps of 100 values, prepared by a worker, with nothing cached", first, 2)
    report("The same, on a later visit", again, 2)


def _open(page: Page, path: str) -> float:
    page.goto(path, wait_until="commit")
    return float(page.evaluate(_SECONDS_UNTIL_DRAWN))
