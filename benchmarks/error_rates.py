"""How often comparisons give a verdict, in a seeded simulation: python -m benchmarks.error_rates"""

from collections.abc import Callable

import numpy as np

from rldeck.features.compare.statistics.estimates import Interval, welch_interval
from rldeck.features.compare.statistics.group_sequential import Batch, decide
from rldeck.features.compare.statistics.permutation import permutation_test
from rldeck.features.curves.statistics import Floats

TRIALS, LEVEL, BATCH, BUDGET = 2000, 0.05, 5, 30
LOOKS = range(BATCH, BUDGET + 1, BATCH)

Draw = Callable[[np.random.Generator], Floats]


def normal(mean: float = 0, deviation: float = 1) -> Draw:
    return lambda rng: rng.normal(mean, deviation, BUDGET)


def mostly_perfect(rng: np.random.Generator) -> Floats:
    return np.where(rng.random(BUDGET) < 0.7, 500.0, rng.uniform(9, 500, BUDGET))


def heavy_tailed(rng: np.random.Generator) -> Floats:
    return rng.standard_cauchy(BUDGET)


CASES: dict[str, tuple[Draw, Draw]] = {
    "equal, normal": (normal(), normal()),
    "equal, heavy tails": (heavy_tailed, heavy_tailed),
    "equal, 70% of runs at 500": (mostly_perfect, mostly_perfect),
    "equal means, one spread 3 times the other": (normal(), normal(deviation=3)),
    "1 standard deviation apart": (normal(), normal(1)),
    "2 standard deviations apart": (normal(), normal(2)),
}


def excludes_zero(interval: Interval | None) -> bool:
    return interval is not None and not interval[0] <= 0 <= interval[1]


def trial(a: Floats, b: Floats) -> tuple[bool, bool, bool, int]:
    """Whether each of the three ways gives a verdict, and the seeds that the sequential test used."""
    once = permutation_test(a, b).p_value <= LEVEL
    peeking = any(excludes_zero(welch_interval(a[:n], b[:n])) for n in LOOKS)
    batches = [Batch(a[n - BATCH : n], b[n - BATCH : n], n / BUDGET) for n in LOOKS]
    if decide(batches, LEVEL) is None:
        return once, peeking, False, BUDGET
    return once, peeking, True, next(n for n in LOOKS if decide(batches[: n // BATCH], LEVEL))


def main() -> None:
    print(
        f"| agents | one test at {BUDGET} seeds | a t test after each batch | run until decided | its seeds |"
    )
    print("| --- | --- | --- | --- | --- |")
    for name, (draw_a, draw_b) in CASES.items():
        rng = np.random.default_rng(0)
        once, peeking, sequential, seeds = np.mean(
            [trial(draw_a(rng), draw_b(rng)) for _ in range(TRIALS)], 0
        )
        print(f"| {name} | {once:.1%} | {peeking:.1%} | {sequential:.1%} | {seeds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
