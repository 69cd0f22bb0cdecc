"""The engine's speed against another checkout's: python -m benchmarks.training.paired ../rldeck-0.1.0

Both train at the same moment on one core and are timed in processor time, so a host's noise slows both
alike. It needs Linux, but no quiet machine.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.training.product import pinned, running
from benchmarks.training.races import RACES, RELEASE, TRAINING_ONLY

ROWS = [name for name, race in RACES.items() if any(target[2] == RELEASE for target in race.targets)]
_ROUNDS = 3
_SHARE_OF_A_RACE = 0.3
# It uses only what every release has. The first round compiles, and is not counted.
_TRAIN = """
import json, sys, time
from rldeck_engine import Trainer
for _ in range(int(sys.argv[2]) + 1):
    with Trainer(json.loads(sys.argv[1])) as trainer:
        print("ready", flush=True)
        input()
        began = time.process_time()
        trainer.learn()
        print(time.process_time() - began, flush=True)
"""


def ratios(row: str, other: Path) -> list[float]:
    """This checkout's speed over the other's, in each round."""
    race = RACES[row]
    compute = "torch" if "torch" in race.steps else "fused"
    spec = race.submission | TRAINING_ONLY | {"compute": compute, "vec_env_type": "dummy", "device": "cpu"}
    spec["n_timesteps"] = int(race.steps[compute] * _SHARE_OF_A_RACE)
    command = [sys.executable, "-P", "-c", _TRAIN, json.dumps(spec), str(_ROUNDS)]
    with pinned({max(os.sched_getaffinity(0))}), ExitStack() as stack:
        sides = [stack.enter_context(_start(command, each)) for each in (other, Path(__file__).parents[2])]
        found = []
        for _ in range(_ROUNDS + 1):
            for side in sides:
                _line_of(side)
            for side in sides:
                print(file=side.stdin, flush=True)
            theirs, ours = (float(_line_of(side)) for side in sides)
            found.append(theirs / ours)
    return found[1:]


def _start(command: list[str], checkout: Path) -> subprocess.Popen[str]:
    environment = {**os.environ, **running(checkout), "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )


def _line_of(side: subprocess.Popen[str]) -> str:
    assert side.stdout is not None
    return side.stdout.readline() or sys.exit("A side has ended early. Its error is above.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    args = parser.parse_args()
    for row in args.rows:
        found = ratios(row, args.checkout)
        print(f"{row}: {median(found):.2f} ({min(found):.2f} to {max(found):.2f})", flush=True)


if __name__ == "__main__":
    main()
