"""Which runs are independent samples. Runs from elsewhere may repeat a seed."""

import re
from collections.abc import Iterable, Sequence

from rldeck.store.tables import Run

_SEED_IN_FOLDER = re.compile(r"(?<![a-z])seed[ _=-]?(\d{1,10})(?!\d)[^/]*$", re.IGNORECASE)


def trained_seeds(runs: Sequence[Run]) -> dict[str, int]:
    """By run id. What a run itself recorded goes first, since a move may have given it another number."""
    recorded = {
        run.id: seed for run in runs if type(seed := (run.config or {}).get("seed")) is int and seed >= 0
    }
    # A script may give each run its seed, and log the same default in every config.
    constant = len(set(recorded.values())) == 1

    def seed_of(run: Run) -> int:
        if match := _SEED_IN_FOLDER.search(run.source or ""):
            return int(match[1])
        return run.seed if constant and run.source is None else recorded.get(run.id, run.seed)

    return {run.id: seed_of(run) for run in runs}


def one_per_seed(runs: Iterable[Run]) -> list[Run]:
    """In the order given. Of a seed's runs the longest counts, and of equally long ones the first."""
    given, kept = list(runs), dict[int, Run]()
    seeds = trained_seeds(given)
    for run in sorted(given, key=lambda run: (-run.step, run.created_at)):
        kept.setdefault(seeds[run.id], run)
    ids = {run.id for run in kept.values()}
    return [run for run in given if run.id in ids]
