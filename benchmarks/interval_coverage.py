"""How often 95% intervals hold the truth, in a seeded simulation: python -m benchmarks.interval_coverage"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.stats import trim_mean

from rldeck.features.compare.statistics.aggregates import Bootstrap
from rldeck.features.compare.statistics.estimates import mean_difference, welch_interval
from rldeck.features.compare.statistics.permutation import permutation_test
from rldeck.features.compare.statistics.verdicts import difference_interval
from rldeck.features.curves.statistics import Floats, summarise
from rldeck.schemas.requests.curves import Statistic

SAMPLES, PAIRS, BOOTSTRAPS, LEVEL = 20_000, 2000, 500, 0.05
POPULATION = 1_000_000  # the draws that stand for a distribution
SEEDS, PAIR_SIZES, ENVIRONMENTS = (5, 10, 20), ((5, 5), (6, 2)), 3

Shape = int | tuple[int, int]
Draw = Callable[[np.random.Generator, Shape], Floats]


def two_clusters(rng: np.random.Generator, shape: Shape) -> Floats:
    return np.where(rng.random(shape) < 0.3, 150, 450) + rng.normal(0, 30, shape)


def mostly_perfect(rng: np.random.Generator, shape: Shape) -> Floats:
    return np.where(rng.random(shape) < 0.7, 500.0, rng.uniform(9, 500, shape))


SCORES: dict[str, Draw] = {
    "normal": lambda rng, shape: rng.normal(0, 1, shape),
    "log-normal": lambda rng, shape: rng.lognormal(0, 1, shape),
    "30% of runs stuck low": two_clusters,
    "70% of runs at 500": mostly_perfect,
}


def coverage(draw: Draw, statistic: Statistic, seeds: int, samples: int = SAMPLES) -> float:
    """Each column of the matrix is one experiment."""
    rng = np.random.default_rng(0)
    truth = trim_mean(draw(rng, POPULATION), 0.25 if statistic == "iqm" else 0)
    summary = summarise(draw(rng, (seeds, samples)), statistic, "ci95")
    return float(np.mean((summary.low <= truth) & (truth <= summary.high)))


def of_differences(draw: Draw, sizes: tuple[int, int], pairs: int = PAIRS) -> tuple[float, float]:
    """For agents a standard deviation apart: of Welch's interval, and of the one that is shown."""
    rng = np.random.default_rng(0)
    truth, held = float(draw(rng, POPULATION).std()), []
    for a, b in zip(draw(rng, (pairs, sizes[0])) + truth, draw(rng, (pairs, sizes[1])), strict=True):
        lead = int(np.sign(mean_difference(a, b))) * (permutation_test(a, b).p_value <= LEVEL)
        intervals = welch_interval(a, b), difference_interval(a, b, LEVEL, lead)
        held.append([each is not None and each[0] <= truth <= each[1] for each in intervals])
    welch, shown = np.mean(held, axis=0)
    return welch, shown


def across_environments(draw: Draw, seeds: int) -> float:
    """Of the stratified bootstrap's interval of the IQM."""
    rng = np.random.default_rng(0)
    truth = trim_mean(draw(rng, POPULATION), 0.25)
    estimates = (Bootstrap(list(draw(rng, (ENVIRONMENTS, seeds))), 0).iqm() for _ in range(BOOTSTRAPS))
    return float(np.mean([low <= truth <= high for _, low, high in estimates]))


def rows() -> Iterator[tuple[str, Sequence[float]]]:
    draws = SCORES.values()
    names: dict[Statistic, str] = {"mean": "mean", "iqm": "IQM"}
    for statistic, name in names.items():
        for seeds in SEEDS:
            yield f"{name} of {seeds} seeds", [coverage(draw, statistic, seeds) for draw in draws]
    for sizes in PAIR_SIZES:
        welch, shown = zip(*(of_differences(draw, sizes) for draw in draws), strict=True)
        yield f"difference, {sizes[0]} seeds against {sizes[1]}", shown
        yield "the same, by Welch's interval alone", welch
    for seeds in SEEDS[:2]:
        name = f"IQM over {ENVIRONMENTS} environments of {seeds} seeds"
        yield name, [across_environments(draw, seeds) for draw in draws]


def main() -> None:
    print(f"| interval | {' | '.join(SCORES)} |\n| --- |{' --: |' * len(SCORES)}")
    for name, shares in rows():
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
