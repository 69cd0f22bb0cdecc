"""Training speed through the API, beside other libraries. Needs Linux, two cores and a quiet machine.

    python -m benchmarks.training.speed --jax-python ../jax-peers/bin/python --release ../rldeck-0.1.0
    python -m benchmarks.training.speed ppo sac --seconds 1 --repeats 1

The JAX peers are left out unless an interpreter that has `sbx-rl` and `rejax` is named, RLtools likewise,
and release 0.1.0 unless a checkout of it is. The exit status is 1 when a target is missed.
"""

import argparse
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.training.many_seeds import measure_many_seeds
from benchmarks.training.product import describe_machine, pinned, running, serve
from benchmarks.training.races import PIXELS, RACES, USUAL_SECONDS, Track, Verdict
from benchmarks.training.scaling import measure_length, measure_slots, measure_starts

_LENGTHS = {"length": "compiled", "length-dummy": "dummy"}
_ON_ONE_CORE = (*RACES, "rejax", *_LENGTHS)
ROWS = (*_ON_ONE_CORE, "pixels", "slots", "seeds", "starts")
_WAREHOUSE = Path(__file__).parents[2] / "examples" / "compiled_env.py"


def measure(rows: list[str], options: argparse.Namespace, versions: dict[str, str]) -> Iterator[Verdict]:
    cores, repeats = sorted(os.sched_getaffinity(0)), options.repeats
    pythons = dict.fromkeys(("SBX", "Rejax"), options.jax_python) | {"RLtools": options.rltools_python}
    if set(rows) & set(_ON_ONE_CORE):
        with ExitStack() as stack:
            # The API, the worker and the job share one core. The peers take turns with them on another.
            with pinned({cores[0]}):
                server = stack.enter_context(serve(1, plugins=[_WAREHOUSE] if "warehouse" in rows else []))
            stack.enter_context(pinned({cores[-1]}))
            release = options.release and stack.enter_context(serve(1, env=running(options.release)))
            track = Track(server, repeats, options.seconds, pythons, release, versions)
            for row in rows:
                if row in RACES:
                    yield from track.race(RACES[row])
                elif row == "rejax" and options.jax_python:
                    yield track.race_rejax()
                elif row in _LENGTHS:
                    yield from measure_length(server, repeats, _LENGTHS[row])
    with pinned(set(cores[:2])):
        if "pixels" in rows:
            with serve(2) as server:
                yield from Track(server, repeats, options.seconds, pythons, None, versions).race(PIXELS)
        if "slots" in rows:
            yield from measure_slots(repeats)
        if "seeds" in rows:
            yield from measure_many_seeds(repeats, versions)
        if "starts" in rows:
            yield from measure_starts(options.release)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; default: all")
    parser.add_argument("--jax-python", help="the interpreter of a virtual environment with sbx-rl and rejax")
    parser.add_argument("--rltools-python", help="the interpreter of one with rltools and gymnasium")
    parser.add_argument("--release", type=Path, help="a checkout of release 0.1.0")
    parser.add_argument(
        "--seconds", type=float, default=USUAL_SECONDS, help="the least that a race's run lasts"
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs of which the median is taken")
    parser.add_argument("--results", type=Path, help="also write every run's figures here, as JSON")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {', '.join(sorted(unknown))}; the rows are {', '.join(ROWS)}")

    machine, verdicts = describe_machine(), []
    print("| work | rldeck | against | result | target | |\n| --- | --: | --: | --: | --: | --- |")
    for verdict in measure(options.rows or list(ROWS), options, machine["versions"]):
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
