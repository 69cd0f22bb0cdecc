"""The samplers and pruners, on studies that are rebuilt for each question."""

import json
import math
import random
from statistics import median

import optuna
import pytest

from rldeck.features.studies.optimizer import importances, should_prune, suggest
from rldeck.features.studies.space import built_in_space, with_params
from rldeck.spec import BUILT_IN_ALGORITHMS, Catalogue, resolve
from rldeck.store.tables import Study, Trial

RATE_AND_DECOY = {
    "learning_rate": {"type": "float", "low": 1e-6, "high": 1, "scale": "log"},
    "gamma": {"low": 0.9, "high": 0.9999, "scale": "log_complement"},
}


def make_study(space, sampler="tpe", **fields):
    return Study(
        space=space, sampler=sampler, **{"seed": 0, "n_startup_trials": 8, "higher_is_better": True} | fields
    )


def search(study, count, score=lambda params: 0.0):
    trials = []
    for number in range(count):
        params = json.loads(json.dumps(suggest(study, trials)))
        value = score(params)
        outcome, curve = ("failed", []) if value is None else ("complete", [value])
        trials.append(
            Trial(number=number, params=params, outcome=outcome, value=value, evaluations={"0": curve})
        )
    return trials


def closeness(params):
    return -abs(math.log10(params["learning_rate"]) + 3)


@pytest.mark.parametrize("algo", BUILT_IN_ALGORITHMS)
def test_the_built_in_spaces_give_valid_specs_that_differ(algo):
    takes_box = "box" in BUILT_IN_ALGORITHMS[algo].action_spaces
    submission = {"algo": algo, "env_id": "Pendulum-v1" if takes_box else "CartPole-v1"}
    space = {
        name: each.model_dump()
        for name, each in built_in_space(resolve(submission).spec, submission, Catalogue()).items()
    }
    specs = [resolve(with_params(submission, trial.params)).spec for trial in search(make_study(space), 10)]
    assert len({spec.model_dump_json() for spec in specs}) == 10
    if algo == "sac":
        assert all(spec.hyperparams.gradient_steps == spec.hyperparams.train_freq.n for spec in specs)
    if algo == "ars":
        shares = {spec.hyperparams.n_top / spec.hyperparams.n_delta for spec in specs}
        assert min(shares) < 0.5 < max(shares) <= 1


def late_trials(score):
    searches = (search(make_study(RATE_AND_DECOY, seed=seed), 35, score) for seed in range(3))
    return [trial for trials in searches for trial in trials[20:]]


def test_tpe_closes_in():
    assert median(trial.value for trial in late_trials(closeness)) > -1  # drawn at random, it is -1.5


def test_tpe_avoids_where_trials_failed():
    trials = late_trials(lambda params: 1.0 if params["learning_rate"] < 1e-3 else None)
    assert sum(trial.outcome == "failed" for trial in trials) < len(trials) / 3  # drawn at random, a half


def test_importances_find_what_matters():
    study = make_study(RATE_AND_DECOY, "random")
    shares = importances(study, search(study, 40, closeness))
    assert shares["learning_rate"] > 0.8
    assert sum(shares.values()) == pytest.approx(1)


def test_a_seed_gives_the_same_search_and_another_seed_another():
    first, again, other = (
        [trial.params for trial in search(make_study(RATE_AND_DECOY, "random", seed=seed), 3)]
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_grid_visits_each_point_once():
    space = {
        "gamma": {"low": 0.1, "high": 0.3, "step": 0.1},
        "batch_size": {"low": 8, "high": 16, "scale": "powers_of_two"},
        "normalize": [True, False],
    }
    points = sorted(tuple(trial.params.values()) for trial in search(make_study(space, "grid"), 12))
    assert points == [(g, b, n) for g in (0.1, 0.2, 0.3) for b in (8, 16) for n in (False, True)]


@pytest.mark.parametrize(
    ("name", "pruner"),
    [
        ("median", optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=2)),
        ("halving", optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=4)),
    ],
)
def test_pruning_decides_as_a_study_that_optuna_keeps_itself(name, pruner):
    ours = make_study({}, pruner=name, n_startup_trials=4, n_evaluations=6)
    theirs, rng, trials = optuna.create_study(direction="maximize", pruner=pruner), random.Random(0), []
    for number in range(30):
        live, trial, level = theirs.ask(), Trial(number=number, evaluations={"0": []}), rng.random()
        trials.append(trial)
        for stage in range(1, 7):
            trial.value = level + rng.random()
            trial.evaluations["0"].append(trial.value)
            live.report(trial.value, stage)
            pruned = live.should_prune()
            assert should_prune(ours, trial, trials) == pruned
            if pruned:
                break
        trial.outcome = "pruned" if pruned else "complete"
        theirs.tell(live, *([None, optuna.trial.TrialState.PRUNED] if pruned else [trial.value]))
    assert {trial.outcome for trial in trials[10:]} == {"pruned", "complete"}


def test_seeking_the_lowest_mirrors_seeking_the_highest():
    highest, lowest = make_study(RATE_AND_DECOY), make_study(RATE_AND_DECOY, higher_is_better=False)
    up, down = search(highest, 14, closeness), search(lowest, 14, lambda params: -closeness(params))
    assert [trial.params for trial in down] == [trial.params for trial in up]
    assert importances(lowest, down) == pytest.approx(importances(highest, up))
    lowest.n_evaluations = 1
    for lowest.pruner in ("median", "halving"):
        candidates = (Trial(number=14, params={}, evaluations={"0": [cost]}) for cost in (-1.0, 99.0))
        assert [should_prune(lowest, trial, down) for trial in candidates] == [False, True]
