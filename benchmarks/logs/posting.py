"""Logging over HTTP in batches of 1,000, from one client, to rldeck and to MLflow, both on SQLite."""

import http.client
import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np

from benchmarks.logs.timing import Cost, measure
from tests.support.ports import free_port
from tests.support.server import Server
from tests.support.waiting import wait_until

_BATCH = 1000
_WARM_UP = 3
_VALUES = np.random.default_rng(0).normal(size=_BATCH).tolist()


def report(server: Server, folder: Path, mlflow: str) -> None:
    peer, ours = _mlflow(folder, mlflow, batches=50), _rldeck(server, batches=500)
    print("| server | points a second | points a CPU second |\n| --- | --- | --- |")
    for name, cost in (("MLflow", peer), ("rldeck", ours)):
        print(f"| {name} | {_BATCH / cost.wall:,.0f} | {_BATCH / cost.cpu:,.0f} |")
    print(
        f"\n{peer.wall / ours.wall:.0f} times MLflow's rate ({peer.cpu / ours.cpu:.0f} by CPU time).\n",
        flush=True,
    )


def _steps(batches: int) -> list[list[int]]:
    return np.arange((_WARM_UP + batches) * _BATCH).reshape(-1, _BATCH).tolist()


def _cost_of_a_batch(api: httpx.Client, path: str, bodies: list[object], pid: int) -> Cost:
    encoded = [json.dumps(body).encode() for body in bodies]
    url, headers = api.build_request("POST", path).url, {**api.headers, "content-type": "application/json"}
    connection = http.client.HTTPConnection(url.host, url.port)  # the lightest client, to measure the server

    def post(contents: list[bytes]) -> None:
        for content in contents:
            connection.request("POST", url.path, content, headers)
            response = connection.getresponse()
            answer = response.read()
            assert response.status == 200, answer

    post(encoded[:_WARM_UP])
    return Cost(
        *(total / len(encoded[_WARM_UP:]) for total in measure(lambda: post(encoded[_WARM_UP:]), pid))
    )


def _rldeck(server: Server, batches: int) -> Cost:
    run = server.post("/runs", {"experiment": "rate"})
    bodies: list[object] = [
        {
            "series": [
                {"tag": "loss", "step": steps, "value": _VALUES, "wall_time": [1.7e9 + s for s in steps]}
            ]
        }
        for steps in _steps(batches)
    ]
    cost = _cost_of_a_batch(server.api, f"/runs/{run['id']}/metrics", bodies, server.process.pid)
    assert server.get(f"/runs/{run['id']}/tags")["items"][0]["count"] == len(bodies) * _BATCH
    return cost


def _mlflow(folder: Path, program: str, batches: int) -> Cost:
    with _mlflow_server(folder, program) as (api, pid):
        run_id = api.post("/runs/create", json={"experiment_id": "0"}).json()["run"]["info"]["run_id"]
        bodies: list[object] = [
            {
                "run_id": run_id,
                "metrics": [
                    {"key": "loss", "step": step, "value": value, "timestamp": 1_700_000_000_000 + step}
                    for step, value in zip(steps, _VALUES, strict=True)
                ],
            }
            for steps in _steps(batches)
        ]
        return _cost_of_a_batch(api, "/runs/log-batch", bodies, pid)


@contextmanager
def _mlflow_server(folder: Path, program: str) -> Iterator[tuple[httpx.Client, int]]:
    port = free_port()
    command = [program, "server", "--backend-store-uri=sqlite:///mlflow.db", "--workers=1", f"--port={port}"]
    # No telemetry, and no background job runners, whose start-up would be counted against it.
    env = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    log = folder / "mlflow.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, cwd=folder, env=env, stdout=output, stderr=output, start_new_session=True
        ) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api/2.0/mlflow", timeout=120, trust_env=False) as api,
    ):

        def answers() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"MLflow did not start:\n{log.read_text()}")
            with suppress(httpx.TransportError):
                return api.get("/experiments/get", params={"experiment_id": "0"}).is_success
            return False

        try:
            wait_until(answers, "MLflow to start", timeout=300, every=0.5)
            yield api, process.pid
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
