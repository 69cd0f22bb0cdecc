"""Verdicts and methods in plain words."""

from collections.abc import Iterable, Mapping, Sequence

from rldeck.features.compare.measures import Measure
from rldeck.features.compare.wording import confidence, number, p_clause, quoted
from rldeck.schemas.answers.compare import AgentPair, Group, Pair, ScoreSource
from rldeck.schemas.requests.compare import Question
from rldeck.spec.submission import MAX_SEEDS
from rldeck.text import counted, listed

MIXED_SCORES = "Scores of different kinds"


def on_pair(pair: Pair, a: Group, b: Group, question: Question, fewest: int) -> str:
    """With fewer seeds than `fewest` a side, no scores could give a verdict."""
    both = f"{quoted(a.name)} and {quoted(b.name)}"
    if pair.difference is None:
        waiting = [quoted(group.name) for group in (a, b) if not group.n]
        return f"No verdict yet: {listed(waiting)} {'has' if len(waiting) == 1 else 'have'} no scored run."
    if pair.reason == "tie":
        return f"{both} are tied: all {a.n + b.n} runs scored {number(a.scores[0].score)}."

    a_leads = (pair.difference > 0) == question.higher_is_better
    ahead, behind = (quoted(group.name) for group in ((a, b) if a_leads else (b, a)))
    gap = number(abs(pair.difference))
    if pair.reason == "decided":
        low, high = map(number, sorted(map(abs, pair.ci or (0, 0))))
        interval = "" if low == high else f"{confidence(question.level)} interval {low} to {high}, "
        evidence = f"by {gap} on average ({interval}{p_clause(pair.p_value)})"
        return f"{ahead} is better than {behind}, {evidence}."

    lead = f"{ahead} leads {behind} by {gap}" if pair.difference else f"{both} have the same mean"
    if pair.reason == "failed_runs":
        failed = [f"{counted(each.failed, 'run')} of {quoted(each.name)}" for each in (a, b) if each.failed]
        return f"No verdict: {lead} only while the failures are left out ({listed(failed)})."
    seeds = f"{counted(a.n, 'seed')} each" if a.n == b.n else f"{a.n} and {b.n} seeds"
    too_few = f"{seeds} {'is' if a.n == b.n == 1 else 'are'} too few for a verdict"
    if pair.test is None:
        return f"{lead}, but {too_few}; start with {pair.seeds_needed} each."
    if pair.reason == "too_few_seeds":
        doubt = f"{too_few}, which takes at least {fewest} each"
    elif pair.difference:
        doubt = f"that may be chance ({seeds}, {p_clause(pair.p_value)})"
    else:
        return f"{lead}, over {seeds}."
    return f"{lead}, but {doubt}; {_outlook(pair)}." if pair.difference else f"{lead}, but {doubt}."


def _outlook(pair: Pair) -> str:
    if pair.seeds_needed is None:
        return f"at this spread, a gap this small would not show with {MAX_SEEDS:,} seeds each"
    return f"about {pair.seeds_needed} each would likely settle a gap this size at this spread"


def on_all(groups: Sequence[Group], pairs: Sequence[Pair], sign: int, metric: str | None) -> str:
    """Says how the experiment with the best mean stands."""
    if len(pairs) == 1:
        return pairs[0].sentence
    if waiting := next((pair for pair in pairs if pair.reason == "not_evaluated"), None):
        return waiting.sentence
    means = {group.experiment_id: sign * group.mean for group in groups if group.mean is not None}
    if len(means) < 2:
        return "No verdict yet: fewer than two experiments have a scored run."
    if any(pair.reason == "different_code" for pair in pairs):
        return "The environment's code or data differ between these, so they have no common ranking."
    if not metric and len({group.environment for group in groups} - {None}) > 1:
        return "These experiments are in different environments, so they have no common ranking."
    if any(pair.reason == "different_scores" for pair in pairs):
        return "These experiments are not all scored alike, so they have no common ranking."
    if any(pair.reason == "incomplete_metric" for pair in pairs):
        return "Not every episode gave a number for this metric, so there is no common ranking."
    if any(pair.reason == "mixed_settings" for pair in pairs):
        return "The runs of an experiment differ by more than their seeds, so there is no common ranking."
    if all(pair.reason == "tie" for pair in pairs):
        return f"All are tied: every run scored {number(groups[0].scores[0].score)}."
    names = {group.experiment_id: group.name for group in groups}
    scored = [pair for pair in pairs if pair.reason != "no_scores"]
    standing = _standing(max(means, key=means.__getitem__), names, scored, "mean")
    if all(pair.reason in ("too_few_seeds", "tie") for pair in scored):
        standing += ": there are too few seeds"
    return f"{standing}."


def on_agents(leader: str, pairs: Sequence[AgentPair], environments: int) -> str:
    if len(pairs) == 1:
        return pairs[0].sentence
    names = {name: name for pair in pairs for name in (pair.a, pair.b)}
    return f"Over {environments} environments, {_standing(leader, names, pairs, 'interquartile mean')}."


def _standing(leader: str, names: Mapping[str, str], pairs: Sequence[Pair | AgentPair], measure: str) -> str:
    beaten, others = [], []
    for pair in pairs:
        if leader in (pair.a, pair.b):
            side, other = ("a", pair.b) if pair.a == leader else ("b", pair.a)
            if pair.verdict == side:
                beaten.append(quoted(names[other]))
            else:
                others.append(quoted(names[other]))
    name = quoted(names[leader])
    if not others:
        return f"{name} is the best: it is better than {listed(beaten)}"
    if not beaten:
        return f"{name} has the best {measure}, but is not shown to be better than {listed(others)}"
    return f"{name} is better than {listed(beaten)}, but is not shown to be better than {listed(others)}"


def how_scored(source: ScoreSource, tag: str | None) -> str:
    if source == "closing_evaluation":
        return "its closing evaluation"
    return f"the mean of the last tenth of its {tag}"


def named(chosen: Sequence[Group], algos: Mapping[str, str | None]) -> str:
    """By their algorithms where that says the same in fewer words, as in a grid. `algos` has all, by id."""
    ids = {group.experiment_id for group in chosen}
    own = dict.fromkeys(algos[group.experiment_id] for group in chosen)
    if all(own) and len(own) < len(ids) and ids == {key for key, algo in algos.items() if algo in own}:
        return listed(list(own))
    return listed([quoted(group.name) for group in chosen])


def on_scoring(groups: Sequence[Group], algos: Mapping[str, str | None]) -> str:
    users: dict[str, list[Group]] = {}
    for group in groups:
        if group.scores:
            users.setdefault(how_scored(group.scores[0].source, group.tag), []).append(group)
    if not users:
        return "A run is scored when it has finished."
    ways = users if len(users) == 1 else (f"{how} in {named(own, algos)}" for how, own in users.items())
    return f"A run's score is {'; '.join(ways)}."


def score_title(groups: Sequence[Group], metric: str | None) -> str:
    """What the scores are of, for an axis."""
    if metric:
        return metric
    scored = [group for group in groups if group.scores]
    tags = {group.tag if group.scores[0].source == "last_tenth" else None for group in scored}
    if tags <= {None}:
        return "Final evaluation return"
    if len(tags) == 1:
        return f"Last tenth of {tags.pop()}"
    (kind, _), *others = {Measure(tag, closing=tag is None).kind for tag in tags}
    return MIXED_SCORES if others else f"Last tenth of the {kind}"


def curve_name(tag: str) -> str:
    kind, _ = Measure(tag).kind
    return tag if kind == "tag" else kind


def on_curves(tags: Iterable[str | None]) -> str:
    """Empty unless curves of single episodes are drawn beside running means."""
    measures = list(map(Measure, dict.fromkeys(tags)))
    singles = [each.tag for each in measures if each.of_single_episodes]
    if singles and any(each.is_running_mean for each in measures):
        return f"Lines of {listed(singles)} show single episodes; a running mean lags behind them."
    return ""


def on_thresholds(groups: Sequence[Group]) -> str:
    """Empty where no steps to a threshold are given."""
    counted_groups = [group for group in groups if group.steps_to_threshold]
    if not counted_groups:
        return ""
    tags = listed(list(dict.fromkeys(group.tag for group in counted_groups)))
    words = f"Steps to the threshold are the median over the seeds' curves of {tags}."
    by_evaluation = (group for group in counted_groups if group.scores[0].source != "last_tenth")
    if any(not Measure(group.tag).evaluates for group in by_evaluation):
        words += (
            " A curve of training includes exploration and lags behind the agent, so a closing evaluation "
            "can be above a threshold that the curve never reached."
        )
    return words


def on_method(pairs: Sequence[Pair], level: float) -> str:
    tested = sum(pair.test is not None for pair in pairs)
    correction = f", with Holm's correction over {tested} pairs" if tested > 1 else ""
    by = [f"a two-sided permutation test at level {level:g}{correction}"]
    if sequential := [pair for pair in pairs if pair.sequential_test]:
        looks = "the group-sequential test of “run until decided”, whose looks the intervals do not allow for"
        by = [looks] if len(sequential) == len(pairs) else [*by, f"or, where marked, by {looks}"]
    return (
        "A mean has Student's 95% interval. That of an interquartile mean (IQM) is from the order of the "
        f"scores, and needs five. A difference has Welch's {confidence(level)} interval, moved at one end if "
        f"need be so that it excludes 0 only where there is a verdict. Verdicts are by {', '.join(by)}."
    )
