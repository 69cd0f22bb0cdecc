"""What a tab holds while an hour's worth of points arrives."""

import time

import numpy as np
from playwright.sync_api import Browser, CDPSession

from benchmarks.dashboard.common import RETURN_TAG, new_tab
from tests.support.server import Server

_SECONDS, _SEEDS, _POINTS_A_SECOND = 3600, 3, 10
_TAGS = [RETURN_TAG, *(f"train/metric_{number}" for number in range(9))]
_POST_EVERY, _REPORT_EVERY = 5, 600


def an_hour(browser: Browser, server: Server, duration: float) -> None:
    """The seeds take turns to post the points since their last turn. All charts are on screen."""
    runs = [server.post("/runs", {"experiment": "an hour", "seed": seed}) for seed in range(_SEEDS)]
    rng, batch = np.random.default_rng(0), _SEEDS * _POST_EVERY * _POINTS_A_SECOND
    print("\n| minutes' worth | points | JavaScript heap, MB | DOM nodes | listeners |")
    print("| --- | --- | --- | --- | --- |")
    with new_tab(browser, server, height=1900) as page:
        page.goto(f"/experiments/{runs[0]['experiment_id']}")
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable")
        start = time.monotonic()
        for second in range(_POST_EVERY, _SECONDS + 1, _POST_EVERY):
            turn, seed = divmod(second // _POST_EVERY - 1, _SEEDS)
            steps = list(range(turn * batch, (turn + 1) * batch))
            series = [{"tag": tag, "step": steps, "value": rng.normal(size=batch).tolist()} for tag in _TAGS]
            server.post(f"/runs/{runs[seed]['id']}/metrics", {"series": series})
            time.sleep(max(0, start + duration * second / _SECONDS - time.monotonic()))
            if second % _REPORT_EVERY == 0:
                page.wait_for_function(_ALL_CHARTS_REACH, arg=[len(_TAGS) + 1, steps[-1]])
                points = second * _POINTS_A_SECOND * _SEEDS * len(_TAGS)
                print(f"| {second // 60} | {points:,} | {_held(devtools)} |", flush=True)


_ALL_CHARTS_REACH = """([count, step]) => [...document.querySelectorAll(".js-plotly-plot")]
  .filter((plot) => plot.data?.some((trace) => trace.showlegend && trace.x.at(-1) === step))
  .length === count"""


def _held(devtools: CDPSession) -> str:
    devtools.send("HeapProfiler.collectGarbage")
    metrics = {each["name"]: each["value"] for each in devtools.send("Performance.getMetrics")["metrics"]}
    return f"{metrics['JSHeapUsedSize'] / 1e6:.1f} | {metrics['Nodes']:,} | {metrics['JSEventListeners']:,}"
