"""Which runs are independent samples. Runs from elsewhere may repeat a seed."""

import re
from collections.abc import Iterable

from rldeck.store.tables import Run

_SEED_IN_FOLDER = re.compile(r"(?<![a-z])seed[ _=-]?(\d{1,10})(?!\d)[^/]*$", re.IGNORECASE)


def trained_seed(run: Run) -> int:
    """What the run itself recorded goes first, since a move may have given it another number."""
    if match := _SEED_IN_FOLDER.search(run.source or ""):
        return int(match[1])
    recorded = (run.config or {}).get("seed")
    return recorded if type(recorded) is int and recorded >= 0 else run.seed


def one_per_seed(runs: Iterable[Run]) -> list[Run]:
    """In the order given. Of a seed's runs the longest counts, and of equally long ones the first."""
    given, kept = list(runs), dict[int, Run]()
    for run in sorted(given, key=lambda run: (-run.step, run.created_at)):
        kept.setdefault(trained_seed(run), run)
    ids = {run.id for run in kept.values()}
    return [run for run in given if run.id in ids]
