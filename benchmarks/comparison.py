"""The time to draw a comparison of 100 runs of 100,000 points: python -m benchmarks.comparison"""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Browser

from rldeck.settings import Settings
from rldeck.store import series
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Run
from tests.browser.chromium import CHROMIUM_NAMES, build_dashboard, launch
from tests.support.server import Server

RUNS, POINTS, REPEATS, TARGET_SECONDS = 100, 100_000, 5, 2.0
TAG = "rollout/ep_rew_mean"
# Experiments, and whether their seeds logged at the same steps.
CASES = [(10, True), (10, False), (2, False), (20, True)]

# Seconds from the start of the navigation, once the tables are filled and a frame has shown every curve.
_SECONDS_UNTIL_DRAWN = """async (experiments) => {
  const frame = () => new Promise(requestAnimationFrame);
  const curves = () => document.querySelector(".js-plotly-plot")?.data?.filter((trace) => trace.showlegend);
  const rows = () => document.querySelectorAll("table[aria-label=Scores] tbody tr");
  while (curves()?.length !== experiments || rows().length !== experiments) {
    if (performance.now() > 120_000) throw new Error("The comparison was not drawn.");
    await frame();
  }
  await frame();
  return performance.now() / 1000;
}"""


def store_experiments(database: Database, count: int, same_steps: bool) -> list[str]:
    rng, ids = np.random.default_rng(0), []
    for number in range(count):
        experiment = Experiment(
            name=f"agent {number}", source="imported", status="finished", return_tag=TAG, reward_threshold=475
        )
        for seed in range(RUNS // count):
            steps = np.cumsum(np.full(POINTS, 10) if same_steps else rng.integers(1, 20, POINTS))
            learned = 1 - np.exp(-np.linspace(0, rng.uniform(2, 4) + number / 5, POINTS))
            values = 500 * learned + rng.normal(0, 5, POINTS)
            with database.write() as session:
                run = Run(seed=seed, status="finished", experiment=experiment)
                session.add(run)
                session.flush()
                series.append(session, run, {TAG: series.make_points(steps, values, steps / 1000)})
        ids.append(experiment.id)
    return ids


def seconds_to_draw(browser: Browser, server: Server, ids: list[str]) -> float:
    """In a new browser context, so with nothing cached."""
    with browser.new_context(base_url=server.url, viewport={"width": 1360, "height": 1000}) as context:
        context.request.post("/api/v1/session", headers={"Authorization": f"Bearer {server.token}"})
        page = context.new_page()
        page.goto(f"/compare?experiments={','.join(ids)}", wait_until="commit")
        return float(page.evaluate(_SECONDS_UNTIL_DRAWN, len(ids)))


def main() -> None:
    chromium, npm = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None), shutil.which("npm")
    if chromium is None or npm is None:
        sys.exit("This needs chromium and npm.")
    build_dashboard(npm)
    print(
        f"| experiments × seeds | steps | median of {REPEATS}, s | slowest, s | under {TARGET_SECONDS:g} s |"
    )
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        database = Database(Settings(data_dir=server.data_dir).database)
        with launch(chromium) as browser:
            for count, same_steps in CASES:
                ids = store_experiments(database, count, same_steps)
                seconds = [seconds_to_draw(browser, server, ids) for _ in range(REPEATS)]
                layout = (
                    f"{count} × {RUNS // count} | {'the same in all seeds' if same_steps else 'their own'}"
                )
                met = "yes" if median(seconds) < TARGET_SECONDS else "no"
                print(f"| {layout} | {median(seconds):.2f} | {max(seconds):.2f} | {met} |", flush=True)
        database.close()


if __name__ == "__main__":
    main()
