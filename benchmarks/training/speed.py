"""Training speed through the API, beside SB3, SBX and Rejax. Needs Linux, two cores and a quiet machine.

    python -m benchmarks.training.speed --jax-python /tmp/jax/bin/python
    python -m benchmarks.training.speed ppo sac

The JAX peers are left out unless an interpreter that has `sbx-rl` and `rejax` is named. The exit status is 1
when a target is missed.
"""

import argparse
import json
import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.training.product import describe_machine, pinned, serve
from benchmarks.training.races import RACES, Track, Verdict
from benchmarks.training.scaling import measure_length, measure_slots

ROWS = (*RACES, "rejax", "length", "slots")


def measure(
    rows: list[str], repeats: int, jax_python: str | None, versions: dict[str, str]
) -> Iterator[Verdict]:
    cores = sorted(os.sched_getaffinity(0))
    if set(rows) - {"slots"}:
        # The API, the worker and the job share one core. The peers take turns with them on another.
        with pinned({cores[0]}), serve(slots=1) as server, pinned({cores[-1]}):
            track = Track(server, repeats, jax_python, versions)
            for row in rows:
                if row in RACES:
                    yield from track.race(RACES[row])
                elif row == "rejax" and jax_python:
                    yield track.race_rejax()
                elif row == "length":
                    yield from measure_length(server, repeats)
    if "slots" in rows:
        with pinned(set(cores[:2])):
            yield from measure_slots(repeats)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; default: all")
    parser.add_argument("--jax-python", help="the interpreter of a virtual environment with sbx-rl and rejax")
    parser.add_argument("--repeats", type=int, default=3, help="runs of which the median is taken")
    parser.add_argument("--results", type=Path, help="also write every run's figures here, as JSON")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {', '.join(sorted(unknown))}; the rows are {', '.join(ROWS)}")

    machine, verdicts = describe_machine(), []
    print("| work | rldeck | against | result | target | |\n| --- | --: | --: | --: | --: | --- |")
    for verdict in measure(
        options.rows or list(ROWS), options.repeats, options.jax_python, machine["versions"]
    ):
        print(f"| {' | '.join(verdict[:5])} | {'met' if verdict.met else 'missed'} |", flush=True)
        verdicts.append(verdict)
        if options.results:
            report = {"machine": machine, "rows": [verdict._asdict() for verdict in verdicts]}
            options.results.write_text(json.dumps(report, indent=1) + "\n")
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    print(f"\n{machine['processor']}, {machine['cores']} cores; {versions}")
    raise SystemExit(not all(verdict.met for verdict in verdicts))


if __name__ == "__main__":
    main()
