"""Optuna's samplers, pruners and importances, each on a study rebuilt in memory from our rows.

It takes a while to import, so the API and the worker's own process load this module on first use.
"""

import math
import random
import warnings
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances
from optuna.pruners import BasePruner, MedianPruner, SuccessiveHalvingPruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial

from rldeck.features.studies.trials import curve_of
from rldeck.schemas.requests.dimensions import Dimension, Space, grid_size, load_space
from rldeck.store.tables import Study, Trial

optuna.logging.set_verbosity(optuna.logging.WARNING)
# They are advice on Optuna's own arguments, which no user of ours can act on.
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)

REDUCTION_FACTOR = 4
# A failed trial counts as pruned at once, the worst there is. Optuna would ignore it, and try there again.
_STATES = {
    None: TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.PRUNED,
}


def suggest(study: Study, trials: Sequence[Trial]) -> dict[str, Any]:
    """The next trial's values. They depend on nothing but the arguments."""
    space, number = load_space(study.space), len(trials)
    if study.sampler == "grid":
        return _grid_point(space, study.seed, number)
    # With one seed for all, each new sampler would repeat the first one's draw.
    seed = random.Random(f"{study.seed} {number}").getrandbits(32)
    sampler: BaseSampler = RandomSampler(seed)
    if study.sampler == "tpe":
        sampler = TPESampler(
            n_startup_trials=study.n_startup_trials, seed=seed, multivariate=True, constant_liar=True
        )
    known = _rebuilt(study, space, trials if study.sampler == "tpe" else [], sampler)
    drawn = known.ask(_distributions(space)).params
    return {name: _decoded(dimension, drawn[name]) for name, dimension in space.items()}


def should_prune(study: Study, trial: Trial, trials: Sequence[Trial]) -> bool:
    """Judges by the latest evaluation. The settings are RL Zoo's, with the warm-up rounded up."""
    pruner: BasePruner = MedianPruner(
        n_startup_trials=study.n_startup_trials, n_warmup_steps=math.ceil(study.n_evaluations / 3)
    )
    if study.pruner == "halving":
        pruner = SuccessiveHalvingPruner(min_resource=1, reduction_factor=REDUCTION_FACTOR)
    known = optuna.create_study(direction=_direction(study))
    for other in trials:
        if other.number != trial.number and other.outcome in _STATES:
            known.add_trial(_frozen(other, {}, {}, _rungs(curve_of(other))))
    known.add_trial(_frozen(trial, {}, {}, _rungs(curve_of(trial)[:-1])))
    return pruner.prune(known, known.get_trials(deepcopy=False)[-1])


def importances(study: Study, trials: Sequence[Trial]) -> dict[str, float]:
    """How much each hyperparameter sets the top complete trials apart from the rest. They sum to 1."""
    space = {name: each for name, each in load_space(study.space).items() if each.size != 1}
    complete = [trial for trial in trials if trial.outcome == "complete"]
    known = _rebuilt(study, space, complete, RandomSampler())
    evaluator = PedAnovaImportanceEvaluator(target_quantile=0.25)
    return get_param_importances(known, evaluator=evaluator) if space else {}


def _grid_point(space: Space, seed: int, number: int) -> dict[str, Any]:
    """In a shuffled order, so that a part of a grid is spread over all of it."""
    order = list(range(grid_size(space)))
    random.Random(seed).shuffle(order)
    point, rest = {}, order[number]
    for name, dimension in space.items():
        rest, index = divmod(rest, dimension.size or 1)
        point[name] = dimension.at(index)
    return point


def _direction(study: Study) -> StudyDirection:
    return StudyDirection.MAXIMIZE if study.higher_is_better else StudyDirection.MINIMIZE


def _rebuilt(study: Study, space: Space, trials: Sequence[Trial], sampler: BaseSampler) -> optuna.Study:
    known = optuna.create_study(direction=_direction(study), sampler=sampler)
    distributions = _distributions(space)
    for trial in trials:
        if trial.outcome in _STATES:
            params = {name: _encoded(dimension, trial.params[name]) for name, dimension in space.items()}
            known.add_trial(_frozen(trial, params, distributions, {}))
    return known


def _frozen(
    trial: Trial, params: dict[str, Any], distributions: dict[str, BaseDistribution], notes: dict[str, float]
) -> FrozenTrial:
    return create_trial(
        state=_STATES[trial.outcome],
        value=trial.value if trial.outcome == "complete" else None,
        params=params,
        distributions=distributions,
        intermediate_values={} if trial.outcome == "failed" else dict(enumerate(curve_of(trial), 1)),
        system_attrs=notes,
    )


def _rungs(curve: list[float]) -> dict[str, float]:
    """What the halving pruner would have noted on a trial as it passed evaluations 1, 4, 16 and 64."""
    stages = (REDUCTION_FACTOR**rung for rung in range(len(curve)))
    return {f"completed_rung_{rung}": curve[at - 1] for rung, at in enumerate(stages) if at <= len(curve)}


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    return {name: _distribution(dimension) for name, dimension in space.items()}


def _is_indexed(dimension: Dimension) -> bool:
    return dimension.size is not None and dimension.scale != "log"


def _distribution(dimension: Dimension) -> BaseDistribution:
    if dimension.choices is not None:
        return CategoricalDistribution(range(len(dimension.choices)))
    if _is_indexed(dimension):
        return IntDistribution(0, (dimension.size or 1) - 1)
    low, high = dimension.bounds
    if dimension.scale == "log_complement":
        return FloatDistribution(1 - high, 1 - low, log=True)
    if dimension.type == "int":
        return IntDistribution(int(low), int(high), log=True)
    return FloatDistribution(low, high, log=dimension.scale == "log")


def _encoded(dimension: Dimension, value: Any) -> Any:
    if _is_indexed(dimension):
        return dimension.index_of(value)
    return 1 - value if dimension.scale == "log_complement" else value


def _decoded(dimension: Dimension, drawn: Any) -> Any:
    if _is_indexed(dimension):
        return dimension.at(drawn)
    return dimension.tidy(1 - drawn if dimension.scale == "log_complement" else drawn)
