"""rldeck against itself: with a second slot, with ten times the steps, and at its first start."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from benchmarks.training.product import Json, finished, has_ended, running, seconds_between, serve
from benchmarks.training.races import EXAMPLE, RELEASE, TRAINING_ONLY, Verdict
from tests.support.server import Server
from tests.support.waiting import wait_until

_SEEDS = 20
_SHORT_RUNS = {"compiled": 300_000, "dummy": 100_000}
_MORE_AT_FIRST_START = 20
_MEGABYTE = 1e6
# What counts as "the same", given the noise of a measurement.
_TOLERANCE = 1.1


def measure_slots(repeats: int) -> Iterator[Verdict]:
    seconds: dict[str, list[float]] = {"two slots": [], "one slot": []}
    gaps: list[float] = []
    with serve(slots=2) as two, serve(slots=1) as one:
        for _ in range(repeats):
            for server, times in zip((two, one), seconds.values(), strict=True):
                submission = EXAMPLE | TRAINING_ONLY | {"seeds": _SEEDS, "vec_env_type": "dummy"}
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


def measure_length(server: Server, repeats: int, form: str) -> Iterator[Verdict]:
    """DQN, with a replay buffer that the shorter run already fills."""
    tenth = _SHORT_RUNS[form]
    submission = EXAMPLE | TRAINING_ONLY | {"algo": "dqn", "vec_env_type": form}
    submission["hyperparams"] = {"buffer_size": tenth // 2}
    _watch(server, submission | {"n_timesteps": 1})  # an environment's first run compiles it
    seconds: dict[str, list[float]] = {"long": [], "short": []}
    megabytes: dict[str, list[float]] = {"long": [], "short": []}
    for _ in range(repeats):
        for name, steps in (("long", 10 * tenth), ("short", tenth)):
            duration, peak = _watch(server, submission | {"n_timesteps": steps})
            seconds[name].append(duration)
            megabytes[name].append(peak / _MEGABYTE)
    for title, runs, unit, expected in (("time", seconds, "s", 10), ("peak memory", megabytes, "MB", 1)):
        long, short = map(median, runs.values())
        yield Verdict(
            f"DQN, `{form}`, ten times {tenth:,} steps: {title}",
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


def measure_starts(release: Path | None) -> Iterator[Verdict]:
    """From `rldeck up` to the end of a tiny run of the example, with nothing in any cache and again."""
    (first, _), (second, compiled) = _starts(Path(__file__).parents[2])
    if release:
        (before, _), _ = _starts(release)
        yield Verdict(
            "A first start",
            f"{first:.1f} s",
            f"{RELEASE}: {before:.1f} s",
            f"{first - before:+.1f} s",
            f"+{_MORE_AT_FIRST_START} s",
            first - before <= _MORE_AT_FIRST_START,
            {"ours": [first], RELEASE: [before]},
        )
    yield Verdict(
        "A second start",
        f"{second:.1f} s",
        f"the first: {first:.1f} s",
        f"{compiled} compiled",
        "none",
        not compiled,
        {"first": [first], "second": [second]},
    )


def _starts(checkout: Path) -> list[tuple[float, int]]:
    """Two starts' seconds, and how many files of machine code each wrote."""
    starts = []
    with tempfile.TemporaryDirectory() as cache:
        env = running(checkout) | {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}
        for _ in range(2):
            began = time.time()
            with serve(slots=1, env=env, fresh=True) as server:
                server.train(n_timesteps=2048)
                seconds = time.time() - began
            starts.append((seconds, sum(file.stat().st_mtime > began for file in Path(cache).rglob("*.nbc"))))
    return starts
