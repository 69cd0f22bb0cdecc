"""Finds the seeds that ended far from the others."""

import math
from collections.abc import Sequence

import numpy as np

from rldeck.features.compare.wording import number
from rldeck.features.diagnostics.run_log import RunLog
from rldeck.features.diagnostics.symptoms import Symptom
from rldeck.schemas.answers.compare import SeedScore

_FEWEST_SEEDS = 3
_DEVIATIONS = 5
_MAD_TO_DEVIATION = 1.4826
# Seeds that nearly tie have almost no spread, so a gap must also be large beside all that was learned.
_SHARE_OF_RANGE = 1 / 3


def outliers(scores: Sequence[SeedScore], logs: Sequence[RunLog], tag: str) -> dict[str, Symptom]:
    """By run id."""
    if len(scores) < _FEWEST_SEEDS:
        return {}
    values = np.array([seed.score for seed in scores])
    middle = float(np.median(values))
    spread = _MAD_TO_DEVIATION * float(np.median(np.abs(values - middle)))
    reached = [*values, *(end for log in logs for end in log.return_range or ())]
    noise = max(map(_evaluation_error, logs))
    far = max(_DEVIATIONS * max(spread, noise), _SHARE_OF_RANGE * (max(reached) - min(reached)))
    return {
        seed.run_id: Symptom(tag, None, f"the score is {number(seed.score)}; the median is {number(middle)}")
        for seed in scores
        if abs(seed.score - middle) > far
    }


def _evaluation_error(log: RunLog) -> float:
    score = log.run.score
    error = float(score["std"]) / math.sqrt(max(score["episodes"], 1)) if score else 0.0
    return error if math.isfinite(error) else 0.0
