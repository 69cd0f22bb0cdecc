"""The time from a submission to its first point, and between two jobs, for checkouts side by side.

python -m benchmarks.job_latency [CHECKOUT...] [--redis] [--rounds 7]
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.training.product import Json, finished, running
from tests.support.server import Server
from tests.support.services import Redis

_SEEDS = 8
_FIRST_POINTS = 3
_SPEC = {"n_timesteps": 4096, "eval_freq": 0, "save_freq": 0, "n_final_episodes": 0}


def point_times(server: Server, run: Json) -> list[float]:
    return list(server.get(f"/runs/{run['id']}/series", tag="time/fps")["wall_time"])


def to_first_point(server: Server) -> float:
    began = time.time()
    (run,) = finished(server, server.submit(**_SPEC))["runs"]
    return point_times(server, run)[0] - began


def between_jobs(server: Server) -> list[float]:
    """From one job's last point to the next one's first, on one slot."""
    runs = finished(server, server.submit(**_SPEC, seeds=_SEEDS))["runs"]
    times = sorted(point_times(server, run) for run in runs)
    return [later[0] - earlier[-1] for earlier, later in pairwise(times)]


def serve(stack: ExitStack, checkout: Path, on_redis: bool) -> Server:
    env = running(checkout)
    if on_redis:
        program = shutil.which("redis-server") or sys.exit("This needs Redis installed.")
        env["RLDECK_BROKER_URL"] = stack.enter_context(Redis(program)).url
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    server = stack.enter_context(Server(folder / "data", slots=1, env=env, cwd=folder))
    to_first_point(server)  # warms it up
    return server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*", type=Path, default=[Path(__file__).parents[1]])
    parser.add_argument("--redis", action="store_true", help="in place of the embedded broker")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    seconds: dict[tuple[str, Path], list[float]] = defaultdict(list)
    with ExitStack() as stack:
        servers = {checkout: serve(stack, checkout, args.redis) for checkout in args.checkouts}
        for _ in range(args.rounds):
            for checkout, server in servers.items():
                seconds["to the first point", checkout] += [
                    to_first_point(server) for _ in range(_FIRST_POINTS)
                ]
                seconds["between jobs", checkout] += between_jobs(server)
    for (what, checkout), each in sorted(seconds.items()):
        spread = f"{min(each):.3f} to {max(each):.3f} s in {len(each)}"
        print(f"{what}, {checkout}: median {median(each):.3f} s ({spread})")


if __name__ == "__main__":
    main()
