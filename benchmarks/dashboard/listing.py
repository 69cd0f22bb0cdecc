"""From the start of the navigation until a frame shows the list's rows."""

import numpy as np
from playwright.sync_api import Browser, Page

from benchmarks.dashboard.common import RETURN_TAG, new_tab, report
from rldeck.points import make_points
from rldeck.settings import Settings
from rldeck.spec import resolve
from rldeck.store import series
from rldeck.store.database import Database
from rldeck.store.tables import Experiment, Run
from tests.support.server import Server

_EXPERIMENTS, _SEEDS, _POINTS, _REPEATS = 2000, 5, 100, 7

_SECONDS_UNTIL_LISTED = """async () => {
  while (document.querySelectorAll("tbody tr").length < 50) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() / 1000;
}"""


def opening(browser: Browser, server: Server) -> None:
    _store_runs(server)
    first, again = [], []
    for _ in range(_REPEATS):
        with new_tab(browser, server) as page:
            first.append(_open(page))
            again.append(_open(page))
    report(f"The list of {_EXPERIMENTS * _SEEDS:,} runs, with nothing cached", first, 0.5)
    report("The same, on a later visit", again, 0.5)


def _open(page: Page) -> float:
    page.goto("/", wait_until="commit")
    seconds = float(page.evaluate(_SECONDS_UNTIL_LISTED))
    page.wait_for_timeout(1500)  # so that its sparklines do not hold up the next visit
    return seconds


def _store_runs(server: Server) -> None:
    spec = resolve({"algo": "ppo", "env_id": "CartPole-v1"}).spec.model_dump(mode="json")
    rng, steps = np.random.default_rng(0), np.arange(_POINTS) * 1000
    database = Database(Settings(data_dir=server.data_dir).database)
    for number in range(_EXPERIMENTS):
        experiment = Experiment(
            name=f"experiment {number}",
            project=f"project {number % 10}",
            labels=[f"batch {number % 30}"],
            spec=spec,
            algo=spec["algo"],
            env_id=spec["env_id"],
            return_tag=RETURN_TAG,
            status="finished",
        )
        with database.write() as session:
            for seed in range(_SEEDS):
                values = rng.uniform(0, 10, _POINTS).cumsum()
                score = {"mean": values[-1], "std": 1.0, "episodes": 30}
                run = Run(experiment=experiment, seed=seed, status="finished", progress=1.0, score=score)
                session.add(run)
                session.flush()
                series.append(session, run, {RETURN_TAG: make_points(steps, values, steps)})
    database.close()
