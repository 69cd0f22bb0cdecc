"""Agents across environments: normalised scores, aggregates and performance profiles."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from rldeck.errors import InvalidFieldError
from rldeck.features.compare.agents import Roster
from rldeck.features.compare.doubts import doubts_about
from rldeck.features.compare.groups import Side, sign_of
from rldeck.features.compare.obstacles import obstacle_between
from rldeck.features.compare.statistics import aggregates
from rldeck.features.compare.statistics.aggregates import RESAMPLES, Bootstrap
from rldeck.features.compare.statistics.estimates import agreeing, probability_of_improvement
from rldeck.features.compare.statistics.permutation import holm, stratified_rank_test
from rldeck.features.compare.statistics.verdicts import LEADS, Sample, with_failures
from rldeck.features.compare.wording import p_clause, quoted
from rldeck.features.curves.statistics import Floats
from rldeck.schemas.answers.compare import (
    Across,
    Agent,
    AgentPair,
    Estimate,
    Normalisation,
    Profile,
    Reason,
    Verdict,
)
from rldeck.schemas.requests.compare import ComparisonRequest
from rldeck.text import listed, rounded

_PROFILE_POINTS = 201
_CONDITIONS: dict[Reason, str] = {
    "unequal_budgets": "at the steps that both reached",
    "stopped_runs": "once cancelled and paused runs are counted",
    "unequal_lag": "when both curves look equally far back",
}


def compare_across(roster: Roster, request: ComparisonRequest) -> Across | None:
    """None until two environments have comparable scores of every agent."""
    columns = zip(roster.environments, zip(*roster.sides.values(), strict=True), strict=True)
    ready = {environment: sides for environment, sides in columns if _comparable(sides, request)}
    if len(ready) < 2:
        return None
    scales = [_normalisation(environment, sides, request) for environment, sides in ready.items()]
    rows = dict(zip(roster.sides, zip(*ready.values(), strict=True), strict=True))
    scores = {name: list(map(_normalised, sides, scales)) for name, sides in rows.items()}
    pooled = np.concatenate([runs for each in scores.values() for runs in each])
    if not np.isfinite(pooled).all():
        raise InvalidFieldError("references", "The scores overflow when they are normalised with these.")
    thresholds = np.linspace(min(pooled.min(), 0), max(pooled.max(), 1), _PROFILE_POINTS)
    bootstraps = {name: Bootstrap(each, seed) for seed, (name, each) in enumerate(scores.items())}
    # A lone run resamples to itself, which would pass for certainty.
    bounded = all(len(runs) > 1 for each in scores.values() for runs in each)
    samples = {
        name: [Sample(runs, side.group.failed) for runs, side in zip(scores[name], sides, strict=True)]
        for name, sides in rows.items()
    }
    pairs = _pairs(samples, bootstraps, request.level, bounded)
    return Across(
        environments=scales,
        thresholds=thresholds.tolist(),
        agents=[_agent(name, sides, bootstraps[name], thresholds, bounded) for name, sides in rows.items()],
        pairs=[_agreeing(_doubted(pair, rows, request)) for pair in pairs],
        method=_method(scales),
    )


def _comparable(sides: Sequence[Side], request: ComparisonRequest) -> bool:
    scored = all(side.group.n for side in sides)
    obstacles = (obstacle_between(a, b, as_they_are=request.as_they_are) for a, b in combinations(sides, 2))
    return scored and not any(obstacles)


def _normalisation(environment: str, sides: Sequence[Side], request: ComparisonRequest) -> Normalisation:
    scores = np.concatenate([side.scores for side in sides])
    given = request.references.get(environment)
    zero, one = given or (scores.min(), scores.max())[:: sign_of(request)]
    if given and (one > zero) != request.higher_is_better:
        message = "The first score, which counts as 0, must be worse than the second, which counts as 1."
        raise InvalidFieldError(f"references.{environment}", message)
    return Normalisation(environment=environment, zero=zero, one=one, given=given is not None)


def _normalised(side: Side, scale: Normalisation) -> Floats:
    """Where all runs tie, each is as good as the best."""
    span = scale.one - scale.zero
    return (side.scores - scale.zero) / span if span else np.ones(side.group.n)


def _estimate(estimate: aggregates.Estimate, bounded: bool) -> Estimate:
    value, low, high = map(float, estimate)
    return Estimate(value=value, ci=(low, high) if bounded else None)


def _agent(
    name: str, sides: Sequence[Side], bootstrap: Bootstrap, thresholds: Floats, bounded: bool
) -> Agent:
    share, low, high = (column.tolist() for column in bootstrap.profile(thresholds))
    return Agent(
        name=name,
        experiments=[side.experiment.id for side in sides],
        runs=sum(side.group.n for side in sides),
        iqm=_estimate(bootstrap.iqm(), bounded),
        mean=_estimate(bootstrap.mean(), bounded),
        median=_estimate(bootstrap.median(), bounded),
        optimality_gap=_estimate(bootstrap.optimality_gap(), bounded),
        profile=Profile(share=share, low=low if bounded else None, high=high if bounded else None),
    )


def _p_value(a: Sequence[Sample], b: Sequence[Sample]) -> float:
    """A lead must outlast counting the failures."""
    plain = [(first.scores, second.scores) for first, second in zip(a, b, strict=True)]
    if not any(sample.failures for sample in (*a, *b)):
        return stratified_rank_test(plain)
    whole = list(map(with_failures, a, b))
    leads = [sum(probability_of_improvement(*each) - 0.5 for each in strata) for strata in (plain, whole)]
    return max(map(stratified_rank_test, (plain, whole))) if leads[0] * leads[1] > 0 else 1.0


def _pairs(
    scores: dict[str, list[Sample]], bootstraps: dict[str, Bootstrap], level: float, bounded: bool
) -> list[AgentPair]:
    chosen = list(combinations(scores, 2))
    p_values = holm([_p_value(scores[a], scores[b]) for a, b in chosen])
    pairs = []
    for (a, b), p_value in zip(chosen, p_values, strict=True):
        chance = _estimate(bootstraps[a].improvement_over(bootstraps[b]), bounded)
        ahead, behind = map(quoted, (a, b) if chance.value >= 0.5 else (b, a))
        share = f"{rounded(max(chance.value, 1 - chance.value), '.0%')} of the time"
        verdict: Verdict = "undecided"
        claim = f"a run of {ahead} beats a run of {behind} {share}, which may be chance"
        if p_value <= level:
            verdict = "a" if chance.value > 0.5 else "b"
            claim = f"{ahead} is better than {behind}: its runs win {share}"
        sentence = f"Over {len(scores[a])} environments, {claim} ({p_clause(p_value)})."
        pairs.append(
            AgentPair(
                a=a,
                b=b,
                probability_of_improvement=chance,
                p_value=p_value,
                verdict=verdict,
                sentence=sentence,
            )
        )
    return pairs


def _doubted(pair: AgentPair, rows: Mapping[str, Sequence[Side]], request: ComparisonRequest) -> AgentPair:
    """The lead must also show when each environment's sides are made alike."""
    if pair.verdict == "undecided":
        return pair
    leader, other = (pair.a, pair.b) if pair.verdict == "a" else (pair.b, pair.a)
    sign, columns = sign_of(request), list(zip(rows[leader], rows[other], strict=True))
    doubts = [
        {doubt.reason: doubt for doubt in doubts_about(*sides, sign, as_they_are=request.as_they_are)}
        for sides in columns
    ]
    for reason, condition in _CONDITIONS.items():
        if not any(reason in each for each in doubts):
            continue
        every = [
            (each[reason].leader, each[reason].other)
            if reason in each
            else (sign * a.scores, sign * b.scores)
            for each, (a, b) in zip(doubts, columns, strict=True)
        ]
        strata = [(a, b) for a, b in every if len(a) and len(b)]
        leads = sum(probability_of_improvement(*each) - 0.5 for each in strata) > 0
        if (p_value := stratified_rank_test(strata) if leads else 1.0) > request.level:
            sentence = f"No verdict: {quoted(leader)} leads {quoted(other)}, but not clearly {condition}."
            return pair.model_copy(update={"verdict": "undecided", "p_value": p_value, "sentence": sentence})
    return pair


def _agreeing(pair: AgentPair) -> AgentPair:
    chance = pair.probability_of_improvement
    chance.ci = agreeing(chance.ci, LEADS[pair.verdict], no_difference=0.5)
    return pair


def _method(scales: Sequence[Normalisation]) -> str:
    own = [scale.environment for scale in scales if not scale.given]
    where = "In each environment" if len(own) == len(scales) else f"In {listed(own)}"
    normalising = (
        f"{where}, the worst run of this comparison counts as 0 and the best as 1."
        if own
        else "Scores are normalised with the given references."
    )
    return (
        f"{normalising} Intervals are 95%, from {RESAMPLES:,} stratified bootstrap resamples "
        "(Agarwal et al. 2021). Verdicts are by a stratified permutation test, with Holm's correction. "
        "Where there is none, the interval of a pair reaches at least to a half."
    )
