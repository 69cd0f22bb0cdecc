"""The time to draw a comparison of 100 runs of 100,000 points: python -m benchmarks.comparison"""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Browser
from sqlalchemy import select

from rldeck.points import make_points
from rldeck.settings import Settings
from rldeck.store import series
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Run
from tests.browser.chromium import find_and_build, launch
from tests.support.server import Server

RUNS, POINTS, REPEATS, TARGET_SECONDS = 100, 100_000, 3, 2.0
TAG = "rollout/ep_rew_mean"
# Experiments, and whether their seeds logged at the same steps.
CASES = [(10, True), (10, False), (2, False)]
_MILLISECONDS_TO_SELECT = 3000

# Until the tables are filled and a frame has shown every curve: from the page's start, or from going there.
_SECONDS_UNTIL_DRAWN = """async ({ experiments, goTo }) => {
  const start = goTo ? performance.now() : 0;
  if (goTo) {
    history.pushState(null, "", goTo);
    dispatchEvent(new PopStateEvent("popstate"));
  }
  const curves = () => document.querySelector(".js-plotly-plot")?.data?.filter((trace) => trace.showlegend);
  const rows = () => document.querySelectorAll("table[aria-label=Scores] tbody tr");
  while (curves()?.length !== experiments || rows().length !== experiments) {
    if (performance.now() - start > 120_000) throw new Error("The comparison was not drawn.");
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return (performance.now() - start) / 1000;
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
                series.append(session, run, {TAG: make_points(steps, values, steps / 1000)})
        ids.append(experiment.id)
    return ids


def change_every_series(database: Database, ids: list[str]) -> None:
    """So that the server remembers nothing from the repeat before."""
    with database.write() as session:
        for run in session.scalars(select(Run).where(Run.experiment_id.in_(ids))).all():
            point = series.read(session, run.id, TAG, series.counts(session, run.id)[TAG] - 1).copy()
            point["step"] += 10
            series.append(session, run, {TAG: point})


def seconds_to_draw(browser: Browser, server: Server, ids: list[str], from_link: bool) -> float:
    """In a new browser context, with nothing cached. A link must also load the dashboard itself."""
    path = f"/compare?experiments={','.join(ids)}"
    with browser.new_context(base_url=server.url, viewport={"width": 1360, "height": 1000}) as context:
        context.request.post("/api/v1/session", headers={"Authorization": f"Bearer {server.token}"})
        page = context.new_page()
        if from_link:
            page.goto(path, wait_until="commit")
        else:
            page.goto("/")
            page.wait_for_timeout(_MILLISECONDS_TO_SELECT)
        arguments = {"experiments": len(ids), "goTo": None if from_link else path}
        return float(page.evaluate(_SECONDS_UNTIL_DRAWN, arguments))


def main() -> None:
    chromium = find_and_build()
    print(f"Medians of {REPEATS}; the target is {TARGET_SECONDS:g} s.\n")
    print("| experiments × seeds | steps | from the list, s | from a link, s |")
    print("| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        database = Database(Settings(data_dir=server.data_dir).database)
        with launch(chromium) as browser:
            for count, same_steps in CASES:
                ids = store_experiments(database, count, same_steps)
                seconds: dict[bool, list[float]] = {False: [], True: []}
                for from_link in [*seconds] * REPEATS:
                    change_every_series(database, ids)
                    seconds[from_link].append(seconds_to_draw(browser, server, ids, from_link))
                steps = "the same in all seeds" if same_steps else "each seed's own"
                medians = " | ".join(f"{median(each):.2f}" for each in seconds.values())
                print(f"| {count} × {RUNS // count} | {steps} | {medians} |", flush=True)
        database.close()


if __name__ == "__main__":
    main()
