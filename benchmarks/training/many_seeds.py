"""A hundred seeds of `preset: fast` with every default, against one seed of RL Zoo's preset in SB3."""

from collections.abc import Iterator
from statistics import median

from benchmarks.training.peers import run_peer
from benchmarks.training.product import finished, seconds_between, serve
from benchmarks.training.races import Verdict
from tests.support.server import Server

_TASK = {"algo": "ppo", "env_id": "CartPole-v1"}
_SEEDS, _FIRST_SEED = 100, 10_000  # beyond those on which the preset was found and confirmed
_SOLVED, _ENOUGH_SOLVED = 475, 90
_MOST_TIMES = 2


def measure_many_seeds(repeats: int, versions: dict[str, str]) -> Iterator[Verdict]:
    seconds: dict[str, list[float]] = {"rldeck": [], "SB3": []}
    solved: list[float] = []
    with serve(slots=2) as server:
        zoo = server.post("/experiments/validate", _TASK)["spec"]
        for repeat in range(repeats):
            first = _FIRST_SEED + repeat * _SEEDS
            duration, scores = _train(server, list(range(first, first + _SEEDS)))
            seconds["rldeck"].append(duration)
            solved.append(sum(score >= _SOLVED for score in scores))
            result = run_peer("baselines", {"library": "stable_baselines3.PPO", "spec": zoo})
            versions.update(result["versions"])
            seconds["SB3"].append(result["seconds"])
    ours, theirs = map(median, seconds.values())
    yield Verdict(
        f"{_SEEDS} seeds of `preset: fast` on CartPole-v1, to the last score",
        f"{ours:.1f} s",
        f"one seed in SB3: {theirs:.1f} s",
        f"{ours / theirs:.2f}×",
        f"at most {_MOST_TIMES}×",
        ours / theirs <= _MOST_TIMES,
        seconds,
    )
    fewest = f"{min(solved):g}"
    title = f"Of them, those that score {_SOLVED} or more"
    yield Verdict(
        title, fewest, "", fewest, str(_ENOUGH_SOLVED), min(solved) >= _ENOUGH_SOLVED, {"solved": solved}
    )


def _train(server: Server, seeds: list[int]) -> tuple[float, list[float]]:
    """Each run's closing score, and the time to the last score. A best checkpoint's comes after its run's."""
    experiment = finished(server, server.post("/experiments", _TASK | {"preset": "fast", "seeds": seeds}))
    server.wait_until_idle(timeout=3600, every=0.5)
    runs = experiment["runs"]
    rescores = [server.get(f"/runs/{run['id']}/evaluations")["items"][0] for run in runs]
    if failed := [each["error"] for each in rescores if each["status"] != "finished"]:
        raise SystemExit(f"An evaluation failed: {failed[0]}")
    last = max(seconds_between(experiment["created_at"], each["finished_at"]) for each in (*runs, *rescores))
    return last, [run["score"]["mean"] for run in runs]
