"""Each experiment's side of a comparison."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import median, median_high
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from rldeck.features.compare.environments import Environment, environments_of, labels_of
from rldeck.features.compare.measures import Measure, choose_measures, lagging_alike, planned_measure
from rldeck.features.compare.scores import Scorer
from rldeck.features.compare.sentences import curve_name
from rldeck.features.compare.statistics.estimates import center_and_interval, deviation
from rldeck.features.curves.statistics import Floats
from rldeck.features.experiments.run_settings import kinds_of
from rldeck.results import distinct_names
from rldeck.schemas.answers.compare import Group, SeedScore, StepsToThreshold
from rldeck.schemas.requests.compare import ComparisonRequest, Question
from rldeck.store.seeds import one_per_seed, trained_seeds
from rldeck.store.tables import ACTIVE, Experiment, Run


@dataclass(frozen=True)
class Side:
    experiment: Experiment
    group: Group
    measure: Measure
    environment: Environment  # its own, also where it is scored under another's
    ignores_code: bool
    kind: Hashable  # equal for sides whose scores are of the same thing
    counted: list[Run]  # those that a score was sought for
    repeats: list[int]  # the seed of each scored run that was passed over for another of that seed
    lengths: list[int]  # of the scored runs, in steps
    stopped: list[Run]  # cancelled or paused after they had logged some of the curve, one for each seed
    settings: list[str]  # what tells its runs apart, where that is more than their seeds
    scorer: Scorer

    @property
    def scores(self) -> Floats:
        return np.array([seed.score for seed in self.group.scores])

    @property
    def unfinished(self) -> bool:
        return any(run.status != "finished" for run in self.counted)


def own_scores(session: Session, experiment: Experiment, runs: Sequence[Run]) -> list[SeedScore]:
    """Of runs that are set against each other only."""
    measure = choose_measures(session, [experiment], {experiment.id: runs})[experiment.id]
    return Scorer(session, experiment.id, measure).scores(runs)


def sign_of(question: Question) -> int:
    return 1 if question.higher_is_better else -1


def read_sides(session: Session, experiments: Sequence[Experiment], request: ComparisonRequest) -> list[Side]:
    thresholds = {e.env_id: e.reward_threshold for e in experiments if e.reward_threshold is not None}
    counted = {experiment.id: _counted_runs(experiment) for experiment in experiments}
    told = request.tag is not None or request.own_tags
    if request.metric or request.under:
        measures = [planned_measure(each, None, request.metric, request.under) for each in experiments]
    elif told:
        measures = [Measure(request.tag or experiment.return_tag) for experiment in experiments]
    else:
        measures = list(choose_measures(session, experiments, counted).values())
    measures = lagging_alike(experiments, measures)
    environments = environments_of(experiments, measures, ignore_code=request.ignore_code)
    labels = dict(zip(counted, labels_of(environments), strict=True))
    sides = []
    for experiment, name, measure, environment in zip(
        experiments, distinct_names(experiments), measures, environments, strict=True
    ):
        scorer, sought = _scorer(session, experiment, measure), counted[experiment.id]
        found = {seed.run_id: seed for seed in scorer.scores(sought)}
        scored = one_per_seed(run for run in sought if run.id in found)
        scores, lengths = [found.pop(run.id) for run in scored], [_length(run, scorer) for run in scored]
        seed_of = trained_seeds(experiment.runs)
        seeds = {seed_of[run.id] for run in scored}
        coming = {seed_of[run.id] for run in experiment.runs if run.status in ACTIVE}
        lost = {seed_of[run.id] for run in experiment.runs if _has_failed(run, scorer)}
        threshold = request.threshold
        of_returns = not request.metric and request.tag in (None, experiment.return_tag, "eval/mean_reward")
        if threshold is None and of_returns:
            threshold = thresholds.get(experiment.env_id) if request.higher_is_better else None
        # Under one environment, the returns of training are still each experiment's own.
        has_curve = request.metric or not request.under
        settings = [each.label for each in kinds_of(session, experiment, sought) if each.label]
        group = Group(
            experiment_id=experiment.id,
            name=name,
            environment=labels.get(request.under or experiment.id),
            source=experiment.source,
            tag=scorer.measure.tag if has_curve else None,
            budget=(experiment.spec or {}).get("n_timesteps") or median_high(lengths or [0]) or None,
            seeds=len(scores) + len(coming - seeds),
            n=len(scores),
            failed=len(lost - seeds),
            mixed_settings=bool(settings),
            scores=scores,
            steps_to_threshold=_steps_to_threshold(
                scorer, scores, threshold if has_curve else None, sign_of(request)
            ),
            **_estimates(np.array([seed.score for seed in scores])),
        )
        repeats = [seed_of[run_id] for run_id in found]
        kind = "as told" if told else measure.kind
        stopped = one_per_seed(
            run
            for run in experiment.runs
            if run.status in ("cancelled", "paused")
            and run.id in scorer.extents
            and seed_of[run.id] not in seeds | lost
        )
        sides.append(
            Side(
                experiment,
                group,
                measure,
                environment,
                request.ignore_code,
                kind,
                sought,
                repeats,
                lengths,
                stopped,
                settings,
                scorer,
            )
        )
    return sides


def _scorer(session: Session, experiment: Experiment, measure: Measure) -> Scorer:
    """A metric that only the evaluations' environment gives has its curve there."""
    scorer = Scorer(session, experiment.id, measure)
    if measure.metric and not scorer.extents:
        other = scorer.by(measure._replace(tag=measure.on_the_way.tag))
        return other if other.extents else scorer
    return scorer


def _counted_runs(experiment: Experiment) -> list[Run]:
    finished = [run for run in experiment.runs if run.status == "finished"]
    # Logs from elsewhere may never be marked as finished, and are then all that there is.
    return finished if finished or experiment.source == "trained" else list(experiment.runs)


def _has_failed(run: Run, scorer: Scorer) -> bool:
    return run.status == "failed" or (run.status == "finished" and scorer.diverged(run))


def _length(run: Run, scorer: Scorer) -> int:
    if run.id in scorer.extents:
        return scorer.extents[run.id].last_step
    # A script that makes its own environment and logs nothing is taken at its word.
    return run.step or ((run.experiment.spec or {})["n_timesteps"] if run.experiment.script else 0)


def _estimates(scores: Floats) -> dict[str, Any]:
    if not len(scores):
        return {}
    mean, ci = center_and_interval(scores, "mean")
    iqm, iqm_ci = center_and_interval(scores, "iqm")
    return {"mean": mean, "ci": ci, "iqm": iqm, "iqm_ci": iqm_ci, "std": deviation(scores) if ci else None}


def _steps_to_threshold(
    scorer: Scorer, scores: list[SeedScore], threshold: float | None, sign: int
) -> StepsToThreshold | None:
    if threshold is None or not scores or not scorer.extents:
        return None
    steps = [scorer.steps_to(seed.run_id, threshold, sign) for seed in scores]
    # A run that never got there counts as slowest. Leaving it out would flatter an unreliable agent.
    middle = median(math.inf if step is None else step for step in steps)
    return StepsToThreshold(
        threshold=threshold,
        curve=curve_name(scorer.measure.tag or ""),
        reached=sum(step is not None for step in steps),
        median=middle if math.isfinite(middle) else None,
        steps=steps,
    )
