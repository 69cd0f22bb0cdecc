"""A chart of 1,000 points from a series of 1,000,000, over HTTP."""

from functools import partial
from statistics import median

import numpy as np

from benchmarks.logs.timing import measure
from tests.support.server import Server

_POINTS = 1_000_000
_SHOWN = 1000
_REQUESTS = 11


def report(server: Server) -> None:
    values = np.random.default_rng(0).normal(size=_POINTS)
    spikes = np.arange(2500, _POINTS, 5000)
    values[spikes] = np.where(np.arange(len(spikes)) % 2, 100, -100)
    run = server.post("/runs", {"experiment": "chart"})
    for steps in np.arange(_POINTS).reshape(10, -1):
        series = {"tag": "r", "step": steps.tolist(), "value": values[steps].tolist()}
        server.post(f"/runs/{run['id']}/metrics", {"series": [series]})

    print("| route | median, ms | CPU, ms | points | ends and spikes kept |\n| --- | --- | --- | --- | --- |")
    for path in (f"/runs/{run['id']}/series", f"/experiments/{run['experiment_id']}/curve"):
        fetch = partial(server.get, path, tag="r", max_points=_SHOWN)
        shown, wanted = fetch()["step"], {0, *spikes.tolist(), _POINTS - 1}
        wall = median(measure(fetch).wall for _ in range(_REQUESTS))
        cpu = median(measure(fetch, server.process.pid).cpu for _ in range(_REQUESTS))
        kept = f"{len(wanted & set(shown))} of {len(wanted)}"
        print(
            f"| {path.rpartition('/')[2]} | {wall * 1000:.0f} | {cpu * 1000:.0f} | {len(shown):,} | {kept} |"
        )
