"""Checks of a single run. They know the tags of rldeck and Stable-Baselines3, and those of CleanRL."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rldeck.features.compare.wording import number
from rldeck.features.diagnostics.run_log import RunLog, finite
from rldeck.points import Points
from rldeck.store.tables import Series

_KL_TAGS = ("train/approx_kl", "losses/approx_kl")
_KL_SPIKE = 1.0
_KL_SUSTAINED = 0.5

# The entropy's sign in each tag.
_ENTROPY_TAGS = {"train/entropy_loss": -1, "losses/entropy": 1}
_NO_ENTROPY = 0.02  # nats: the likeliest action is taken over 99.6% of the time
_NO_STD = 0.01  # of the first standard deviation

_DQN_LOSS = "train/loss"
_VALUE_LOSS_TAGS = (
    "train/value_loss",
    "train/critic_loss",
    "losses/value_loss",
    "losses/qf1_loss",
    "losses/td_loss",
    _DQN_LOSS,  # last, as PPO logs its total loss under the same tag
)
_LOSS_GROWTH = 100
_ERROR_OVER_RETURN = 3
_SMALLEST_RETURN_SCALE = 10.0  # normalised rewards give values of this order, whatever the returns
_UNKNOWN_RETURN_SCALE = 1000.0


class Symptom(NamedTuple):
    tag: str
    step: int | None
    seen: str


def kl_explosion(log: RunLog) -> Symptom | None:
    """A KL that stays high, or a single leap that the run has not got over."""
    logged = log.find(_KL_TAGS)
    if logged is None or (logged.maximum is not None and logged.maximum <= _KL_SUSTAINED):
        return None
    points = log.points(logged)
    high = ~(points["value"] <= _KL_SUSTAINED)
    sustained = high.sum() >= max(3, len(points) / 10)
    if not sustained and (log.has_learned or np.all(points["value"] <= _KL_SPIKE)):
        return None
    peak = "is not a number" if logged.maximum is None else f"reached {number(logged.maximum)}"
    seen = f"the KL divergence of an update {peak}, where 0.001 to 0.05 is usual"
    return Symptom(logged.tag, _first_step(points, high), seen)


def entropy_collapse(log: RunLog) -> Symptom | None:
    """A policy that has learned is right to be sure of itself, so only one that has not is reported."""
    deviation = log.find(["train/std"])
    symptom = _vanished_deviation(log, deviation) if deviation else _vanished_entropy(log)
    return None if symptom is None or log.has_learned else symptom


def value_divergence(log: RunLog) -> Symptom | None:
    """A loss grows with the returns in many healthy runs. It is sick when its error outgrows every return."""
    logged = log.find(_VALUE_LOSS_TAGS)
    # Elsewhere `train/loss` may be any loss at all, unless DQN's exploration rate is beside it.
    if logged is None or (logged.tag == _DQN_LOSS and not log.find(["rollout/exploration_rate"])):
        return None
    recent = log.recent(logged)
    if not np.isfinite(recent[-1]):
        points = log.points(logged)
        step = _last_onset(points, ~np.isfinite(points["value"]))
        return Symptom(logged.tag, step, "the value loss is no longer a finite number")

    returns = log.return_range
    scale = max(*map(abs, returns), _SMALLEST_RETURN_SCALE) if returns else _UNKNOWN_RETURN_SCALE
    error = _ERROR_OVER_RETURN * scale
    limit = error if logged.tag == _DQN_LOSS else error * error  # SB3's DQN logs Huber's loss
    if hyperparams := log.hyperparams:
        limit = hyperparams.value_loss_at(error)
    now = float(np.median(finite(recent)))
    if now <= limit or logged.minimum is None or now < _LOSS_GROWTH * logged.minimum:
        return None
    points = log.points(logged)
    seen = f"the value loss grew from {number(logged.minimum)} to {number(now)}, far beyond any return"
    return Symptom(logged.tag, _first_step(points, points["value"] > limit), seen)


def _vanished_entropy(log: RunLog) -> Symptom | None:
    logged = log.find(_ENTROPY_TAGS)
    if logged is None or logged.count < 3 or not np.median(np.abs(log.recent(logged))) < _NO_ENTROPY:
        return None
    points = log.points(logged)
    entropy = _ENTROPY_TAGS[logged.tag] * points["value"]
    # Below zero it is a continuous policy's, for which zero means nothing.
    if np.any(entropy < -1e-6) or not entropy[-1] < _NO_ENTROPY:
        return None
    seen = "the policy's entropy fell to almost zero while the return is still low"
    return Symptom(logged.tag, _last_onset(points, entropy < _NO_ENTROPY), seen)


def _vanished_deviation(log: RunLog, logged: Series) -> Symptom | None:
    first = log.early(logged)[0]
    if logged.last is None or not logged.last < _NO_STD * first:
        return None
    points = log.points(logged)
    seen = f"the actions' noise fell from {number(first)} to {number(logged.last)} while the return is low"
    return Symptom(logged.tag, _last_onset(points, points["value"] < _NO_STD * first), seen)


def _first_step(points: Points, sick: NDArray[np.bool_]) -> int:
    return int(points["step"][sick.argmax()])


def _last_onset(points: Points, sick: NDArray[np.bool_]) -> int:
    """The step since which every point has been sick."""
    well = np.flatnonzero(~sick)
    return int(points["step"][min(well[-1] + 1, len(points) - 1) if len(well) else 0])
