"""rldeck against itself: with a second slot, and with ten times the steps."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from statistics import median

import psutil

from benchmarks.training.product import Json, finished, has_ended, seconds_between, serve
from benchmarks.training.races import EXAMPLE, TRAINING_ONLY, Verdict
from tests.support.server import Server
from tests.support.waiting import wait_until

_SEEDS = 20
_SHORT_RUN = 100_000
_MEGABYTE = 1e6
# What counts as "the same", given the noise of a measurement.
_TOLERANCE = 1.1


def measure_slots(repeats: int) -> Iterator[Verdict]:
    seconds: dict[str, list[float]] = {"two slots": [], "one slot": []}
    gaps: list[float] = []
    with serve(slots=2) as two, serve(slots=1) as one:
        for _ in range(repeats):
            for server, times in zip((two, one), seconds.values(), strict=True):
                submission = EXAMPLE | TRAINING_ONLY | {"seeds": _SEEDS}
                experiment = finished(server, server.post("/experiments", submission))
                times.append(
                    max(
                        seconds_between(experiment["created_at"], run["finished_at"])
                        for run in experiment["runs"]
                    )
                )
            gaps.append(_mean_gap(one, experiment["runs"]))
    fast, slow = map(median, seconds.values())
    title = f"{_SEEDS} seeds of the example on two slots"
    yield Verdict(
        title,
        f"{fast:.1f} s",
        f"one slot: {slow:.1f} s",
        f"{slow / fast:.2f}×",
        "1.8×",
        slow / fast >= 1.8,
        seconds,
    )
    gap = median(gaps)
    title = "From one job's last point to the next one's first"
    yield Verdict(title, f"{gap:.2f} s", "", f"{gap:.2f} s", "under 0.3 s", gap < 0.3, {"gaps": gaps})


def _mean_gap(server: Server, runs: list[Json]) -> float:
    """All that a slot loses: saving the model, the next job's claim, its process and its set-up."""
    times = sorted(server.get(f"/runs/{run['id']}/series", tag="time/fps")["wall_time"] for run in runs)
    return float(sum(later[0] - earlier[-1] for earlier, later in pairwise(times)) / (len(times) - 1))


def measure_length(server: Server, repeats: int) -> Iterator[Verdict]:
    """DQN, with a replay buffer that the shorter run already fills."""
    submission = EXAMPLE | TRAINING_ONLY | {"algo": "dqn", "hyperparams": {"buffer_size": _SHORT_RUN // 2}}
    seconds: dict[str, list[float]] = {"long": [], "short": []}
    megabytes: dict[str, list[float]] = {"long": [], "short": []}
    for _ in range(repeats):
        for name, steps in (("long", 10 * _SHORT_RUN), ("short", _SHORT_RUN)):
            duration, peak = _watch(server, submission | {"n_timesteps": steps})
            seconds[name].append(duration)
            megabytes[name].append(peak / _MEGABYTE)
    for title, runs, unit, expected in (("time", seconds, "s", 10), ("peak memory", megabytes, "MB", 1)):
        long, short = map(median, runs.values())
        yield Verdict(
            f"DQN, ten times {_SHORT_RUN:,} steps: {title}",
            f"{long:.1f} {unit}",
            f"a tenth: {short:.1f} {unit}",
            f"{long / short:.2f}×",
            f"about {expected}×",
            long / short <= expected * _TOLERANCE,
            runs,
        )


def _watch(server: Server, submission: Json) -> tuple[float, int]:
    """A run's seconds, and the most memory that its job's process held."""
    standing = set(server.processes())
    path = f"/runs/{server.post('/experiments', submission)['runs'][0]['id']}"
    peak = 0

    def job_has_ended() -> bool:
        nonlocal peak
        jobs = set(server.processes()) - standing
        for process in jobs:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
        return not jobs and has_ended(server.get(path))

    wait_until(job_has_ended, "the run to end", timeout=3600, every=0.1)
    run = server.wait(path)
    return seconds_between(run["started_at"], run["finished_at"]), peak
