"""One machine under a lab's load: many runs logging to open streams, and a long queue of short runs.

python -m benchmarks.load logging [--runs 200] [--streams 50] [--seconds 300]
python -m benchmarks.load queue [--runs 1000]
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from tests.support import faults
from tests.support.server import Server

TAGS = [f"train/metric_{number}" for number in range(5)]
POINTS_PER_TAG = 10  # in each batch, and a batch a second: 50 points a second
READS_A_SECOND = 10
POINTS_EVENT = b"event: points"


class LoggingLoad:
    def __init__(self, server: Server, runs: int, seconds: int) -> None:
        self.server, self.seconds = server, seconds
        self.runs = [server.post("/runs", {"experiment": f"load-{number // 5}"}) for number in range(runs)]
        self.errors: Counter[str] = Counter()
        self.read_seconds: list[float] = []
        self.write_seconds: list[float] = []
        self.events_seen: Counter[int] = Counter()
        self.memory: list[int] = []

    async def run(self, streams: int) -> None:
        # A client each, as each stands for a process of its own. One pool for all would be the bottleneck.
        listeners = [asyncio.create_task(self.listen(number)) for number in range(streams)]
        await asyncio.sleep(3)
        self.began = time.monotonic() + 3
        await asyncio.gather(*map(self.log, self.runs), self.read(), self.watch_memory())
        self.took = time.monotonic() - self.began
        await asyncio.sleep(3)
        for listener in listeners:
            listener.cancel()

    def client(self) -> httpx.AsyncClient:
        api = self.server.api
        return httpx.AsyncClient(
            base_url=api.base_url, headers=api.headers, timeout=60, trust_env=False, verify=False
        )

    async def sleep_until(self, seconds_in: float) -> None:
        await asyncio.sleep(max(self.began + seconds_in - time.monotonic(), 0))

    async def timed(
        self, client: httpx.AsyncClient, times: list[float], *request: str, **options: Any
    ) -> None:
        began = time.perf_counter()
        try:
            (await client.request(*request, **options)).raise_for_status()
        except httpx.HTTPError as error:
            self.errors[type(error).__name__] += 1
        times.append(time.perf_counter() - began)

    async def log(self, run: dict[str, Any]) -> None:
        offset = random.random()
        async with self.client() as client:
            for second in range(self.seconds):
                await self.sleep_until(second + offset)
                steps = list(range(second * POINTS_PER_TAG, (second + 1) * POINTS_PER_TAG))
                series = [
                    {"tag": tag, "step": steps, "value": [random.random() for _ in steps]} for tag in TAGS
                ]
                # With a key for each batch, as `rldeck.Client` sends them.
                request = {"json": {"series": series}, "headers": {"Idempotency-Key": str(second)}}
                await self.timed(client, self.write_seconds, "POST", f"/runs/{run['id']}/metrics", **request)

    async def read(self) -> None:
        """Each read starts on time, whether or not the last one has been answered."""
        async with self.client() as client, asyncio.TaskGroup() as reads:
            for number in range(self.seconds * READS_A_SECOND):
                await self.sleep_until(number / READS_A_SECOND)
                run = random.choice(self.runs)
                paths = [
                    "/experiments",
                    f"/experiments/{run['experiment_id']}",
                    f"/experiments/{run['experiment_id']}/curve?tag={TAGS[0]}&max_points=500&runs=true",
                    f"/runs/{run['id']}/series?tag={TAGS[0]}&max_points=500",
                ]
                reads.create_task(self.timed(client, self.read_seconds, "GET", paths[number % len(paths)]))

    async def listen(self, number: int) -> None:
        rest = b""
        async with self.client() as client, client.stream("GET", "/events") as response:
            async for chunk in response.aiter_raw():
                self.events_seen[number] += (rest + chunk).count(POINTS_EVENT)
                rest = (rest + chunk)[1 - len(POINTS_EVENT) :]
        self.errors["a stream ended"] += 1

    async def watch_memory(self) -> None:
        (api,) = faults.parts(self.server, "rldeck.server")
        api.cpu_percent()
        for fifth in range(1, 6):
            await self.sleep_until(self.seconds * fifth / 5)
            self.memory.append(api.memory_info().rss >> 20)
        self.cpu_percent = api.cpu_percent()


def logging_load(server: Server, args: argparse.Namespace) -> bool:
    load = LoggingLoad(server, args.runs or 200, args.seconds)
    asyncio.run(load.run(args.streams))
    sent = list(range(args.seconds * POINTS_PER_TAG))
    wrong = sum(
        server.get(f"/runs/{run['id']}/series", tag=tag)["step"] != sent for run in load.runs for tag in TAGS
    )
    whole = sum(load.events_seen[number] == len(load.runs) * args.seconds for number in range(args.streams))
    print(
        f"{len(load.runs)} runs logged {len(load.runs) * len(TAGS) * len(sent):,} points in {load.took:.0f} s"
    )
    print(f"errors: {dict(load.errors) or 0}; series with a lost or doubled point: {wrong}")
    print(f"streams that got every event: {whole} of {args.streams}")
    for name, times in (("reads", load.read_seconds), ("writes", load.write_seconds)):
        median, high = np.percentile(times, [50, 95]) * 1000
        print(f"{name}: median {median:.0f} ms, 95% under {high:.0f} ms")
    print(f"the API's memory after each fifth: {load.memory} MB; it used {load.cpu_percent:.0f}% of a core")
    return not load.errors and not wrong and whole == args.streams


def queue_load(server: Server, args: argparse.Namespace) -> bool:
    short = {
        "n_timesteps": 256,
        "hyperparams": {"n_steps": 256},
        "eval_freq": 0,
        "save_freq": 0,
        "n_final_episodes": 0,
    }
    path = f"/experiments/{server.submit(**short, seeds=args.runs or 1000)['id']}"
    server.wait_until_idle(timeout=3600, every=1)
    runs = server.get(path)["runs"]

    def ran_once(run: dict[str, Any]) -> bool:
        steps = server.get(f"/runs/{run['id']}/series", tag="train/loss")["step"]
        return bool((run["status"], run["attempt"], steps) == ("finished", 1, [256]))

    once = sum(map(ran_once, runs))
    first, last = min(run["started_at"] for run in runs), max(run["finished_at"] for run in runs)
    seconds = (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()
    print(f"{once:,} of {len(runs):,} runs finished exactly once, in {seconds:.0f} s on two slots")
    return once == len(runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["logging", "queue"])
    parser.add_argument("--runs", type=int)
    parser.add_argument("--streams", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=300)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        return 0 if {"logging": logging_load, "queue": queue_load}[args.part](server, args) else 1


if __name__ == "__main__":
    sys.exit(main())
