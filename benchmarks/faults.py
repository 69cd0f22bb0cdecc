"""Injects faults at random into a training lab, then checks that nothing was lost or changed.

python -m benchmarks.faults [--faults 200] [--seed 0]
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP
from typing import Any

import httpx

from rldeck.settings import Settings
from tests.support import faults
from tests.support.lab import Lab
from tests.support.postgres import Postgres, find_postgres
from tests.support.services import Redis
from tests.support.waiting import wait_until

SEEDS = 3
SPEC = faults.SPEC | {"n_timesteps": 6000, "n_final_episodes": 1}


class Chaos:
    def __init__(self, lab: Lab, postgres: Postgres, redis: Redis, cues: Path, rng: random.Random) -> None:
        self.lab, self.postgres, self.redis, self.cues, self.rng = lab, postgres, redis, cues, rng
        self.runs: list[dict[str, Any]] = []
        self.weights: dict[Callable[[], None], int] = {
            self.kill_a_job: 10,
            self.kill_the_api: 3,
            self.kill_a_worker: 3,
            self.kill_everything: 1,
            self.freeze_a_worker: 2,
            self.restart_redis_empty: 4,
            self.crash_postgres: 3,
            self.deliver_ten_times: 4,
            self.hang_the_environments: 1,
            self.cancel_during_a_checkpoint: 3,
        }

    def inject(self) -> str:
        self.keep_runs_training()
        time.sleep(self.rng.random())
        (fault,) = self.rng.choices(list(self.weights), list(self.weights.values()))
        fault()
        faults.bring_back(self.lab)
        return fault.__name__.replace("_", " ")

    def keep_runs_training(self) -> None:
        def training() -> bool:
            try:
                if self.lab.get("/jobs")["total"] < 4:
                    self.runs += self.lab.submit(**SPEC, seeds=SEEDS)["runs"]
            except (AssertionError, httpx.TransportError):  # a connection from before the last fault
                return False
            return bool(faults.job_processes(self.lab))

        wait_until(training, "a run to be training", every=0.2)

    def kill_a_job(self) -> None:
        faults.signal_all(self.one_of(faults.job_processes(self.lab)), SIGKILL)

    def kill_the_api(self) -> None:
        self.kill(self.lab.apis[0].processes())

    def kill_a_worker(self) -> None:
        processes = self.rng.choice(self.lab.workers).processes()
        faults.signal_all(processes[:1], SIGKILL)
        faults.wait_until_gone(processes)

    def kill_everything(self) -> None:
        self.kill(self.lab.processes())

    def freeze_a_worker(self) -> None:
        frozen = self.rng.choice(self.lab.workers).processes()
        faults.signal_all(frozen, SIGSTOP)
        time.sleep(faults.LEASE_SECONDS + 2)
        faults.signal_all(frozen, SIGCONT)

    def restart_redis_empty(self) -> None:
        self.redis.kill()
        self.redis.start()

    def crash_postgres(self) -> None:
        self.postgres.stop()
        time.sleep(self.rng.uniform(0, 3))
        self.postgres.start()

    def deliver_ten_times(self) -> None:
        faults.deliver_ten_times(Settings(broker_url=self.redis.url))

    def hang_the_environments(self) -> None:
        with faults.cue(self.cues, "hang"):
            time.sleep(faults.STALL_SECONDS + 1)

    def cancel_during_a_checkpoint(self) -> None:
        (self.cues / "in_checkpoint").unlink(missing_ok=True)
        with faults.cue(self.cues, "hold_checkpoint"):
            wait_until((self.cues / "in_checkpoint").exists, "a checkpoint to begin")
            running = [job for job in self.lab.get("/jobs")["items"] if job["status"] == "running"]
            paths = [f"/runs/{job['run_id']}" for job in running]
            for path in paths:
                self.lab.post(f"{path}/cancel")
        wait_until(lambda: all(self.lab.get(path)["status"] != "running" for path in paths), "the cancels")
        for path in paths:
            self.lab.post(f"{path}/retry")

    def one_of(self, processes: list[Any]) -> list[Any]:
        return self.rng.sample(processes, min(len(processes), 1))

    def kill(self, processes: list[Any]) -> None:
        faults.signal_all(processes, SIGKILL)
        faults.wait_until_gone(processes)


def check(lab: Lab, runs: list[dict[str, Any]], undisturbed: dict[int, Any]) -> bool:
    lab.wait_until_idle(timeout=900, every=0.5)
    ended = [lab.get(f"/runs/{run['id']}") for run in runs]
    finished = [run for run in ended if run["status"] == "finished"]
    same = [run for run in finished if faults.outcome(lab, run["id"]) == undisturbed[run["seed"]]]
    print(
        f"runs: {len(runs)} accepted, {len(finished)} finished, {len(same)} identical to an undisturbed run"
    )
    print(f"restarts of a run: {sum(run['attempt'] - 1 for run in ended)}")
    for run in ended:
        if run["status"] != "finished":
            print(f"  {run['status']}: {run['error']}")
    wait_until(lambda: not faults.job_processes(lab), "the jobs' processes to end")
    return len(same) == len(finished) and all(run["error"] for run in ended if run not in finished)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    postgres_programs, redis_program = find_postgres(), shutil.which("redis-server")
    if not (postgres_programs and redis_program):
        sys.exit("This needs PostgreSQL and Redis installed.")

    with (
        tempfile.TemporaryDirectory() as name,
        Postgres(postgres_programs) as postgres,
        Redis(redis_program) as redis,
    ):
        folder, began = Path(name), time.monotonic()
        settings = {"RLDECK_DATABASE_URL": postgres.new_database(), "RLDECK_BROKER_URL": redis.url}
        settings |= {
            "RLDECK_ARTIFACTS_URL": str(folder / "artifacts"),
            **faults.fault_settings(folder / "cues"),
        }
        with Lab(folder, settings) as lab:
            lab.add_worker()
            lab.add_worker()
            lab.wait_for_workers(2)
            undisturbed = {
                run["seed"]: faults.outcome(lab, run["id"]) for run in lab.train(**SPEC, seeds=SEEDS)["runs"]
            }
            chaos = Chaos(lab, postgres, redis, folder / "cues", random.Random(args.seed))
            injected: Counter[str] = Counter()
            with faults.Script(lab) as script, faults.cue(folder / "cues", "slow"):
                for number in range(1, args.faults + 1):
                    injected[fault := chaos.inject()] += 1
                    print(f"{number:4} {fault}", file=sys.stderr)
            print(
                f"{args.faults} faults in {(time.monotonic() - began) / 60:.0f} minutes:",
                dict(injected.most_common()),
            )
            print(f"points acknowledged over HTTP: {script.check():,}, none lost or doubled")
            passed = check(lab, chaos.runs, undisturbed)
            broker = Settings(broker_url=redis.url)
            wait_until(lambda: not faults.queue_length(broker, "rldeck.train"), "the last ticket to go")
            return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
