"""Verdicts and methods in plain words."""

from collections.abc import Mapping, Sequence

from rldeck.compare.groups import scored_alike
from rldeck.compare.views import AgentPair, Group, Pair
from rldeck.compare.wording import listed, number, p_clause, quoted
from rldeck.spec.models import MAX_SEEDS
from rldeck.text import counted


def on_pair(pair: Pair, a: Group, b: Group, sign: int, *, estimated: bool) -> str:
    """`estimated` says that the seeds needed follow from the scores, and are not just a start."""
    both = f"{quoted(a.name)} and {quoted(b.name)}"
    if pair.difference is None:
        waiting = [quoted(group.name) for group in (a, b) if not group.n]
        return f"No verdict yet: {listed(waiting)} {'has' if len(waiting) == 1 else 'have'} no scored run."
    if pair.reason == "tie":
        return f"{both} are tied: all {a.n + b.n} runs scored {number(a.scores[0].score)}."

    ahead, behind = (quoted(group.name) for group in ((a, b) if sign * pair.difference > 0 else (b, a)))
    gap = number(abs(pair.difference))
    if pair.reason == "decided" and pair.ci:
        low, high = (number(end) for end in sorted(end if pair.difference > 0 else -end for end in pair.ci))
        interval = "" if low == high else f"95% interval {low} to {high}, "
        evidence = f"by {gap} on average ({interval}{p_clause(pair.p_value)})"
        if a.environment and b.environment and a.environment != b.environment:
            return f"{ahead} scores better than {behind} {evidence}, but in another environment."
        if not scored_alike(a, b):
            return f"{ahead} scores better than {behind} {evidence}, but they are not scored alike."
        return f"{ahead} is better than {behind}, {evidence}."

    lead = f"{ahead} leads {behind} by {gap}" if pair.difference else f"{both} have the same mean"
    seeds = f"{counted(a.n, 'seed')} each" if a.n == b.n else f"{a.n} and {b.n} seeds"
    if pair.reason == "too_few_seeds":
        doubt = f"{seeds} {'is' if a.n == b.n == 1 else 'are'} too few for a verdict"
    else:
        doubt = f"that may be chance ({seeds}, {p_clause(pair.p_value)})"
    if not pair.difference and pair.reason == "inconclusive":
        return f"{lead}, over {seeds}."
    return f"{lead}, but {doubt}; {_outlook(pair, estimated)}."


def _outlook(pair: Pair, estimated: bool) -> str:
    if pair.seeds_needed is None:
        return f"a gap this small would not show with {MAX_SEEDS:,} seeds each"
    if not estimated:
        return f"start with {pair.seeds_needed} each"
    return f"about {pair.seeds_needed} each would likely settle a gap this size"


def on_all(groups: Sequence[Group], pairs: Sequence[Pair], sign: int) -> str:
    """Says how the experiment with the best mean stands."""
    if len(pairs) == 1:
        return pairs[0].sentence
    means = {group.experiment_id: sign * group.mean for group in groups if group.mean is not None}
    if len(means) < 2:
        return "No verdict yet: fewer than two experiments have a scored run."
    if len({group.environment for group in groups} - {None}) > 1:
        return "These experiments are in different environments, so they have no common ranking."
    if all(pair.reason == "tie" for pair in pairs):
        return f"All are tied: every run scored {number(groups[0].scores[0].score)}."
    names = {group.experiment_id: group.name for group in groups}
    scored = [pair for pair in pairs if pair.reason != "no_scores"]
    standing = _standing(max(means, key=means.__getitem__), names, scored, "mean")
    if all(pair.reason in ("too_few_seeds", "tie") for pair in scored):
        standing += ": there are too few seeds"
    elif not scored_alike(*groups):
        standing += ", though they are not all scored alike"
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


def on_scoring(groups: Sequence[Group]) -> str:
    users: dict[str, list[str]] = {}
    for group in groups:
        for source in sorted({seed.source for seed in group.scores}):
            tail = f"the mean of the last tenth of its {group.tag}"
            how = "its closing evaluation" if source == "closing_evaluation" else tail
            users.setdefault(how, []).append(quoted(group.name))
    if not users:
        return "A run is scored when it has finished."
    ways = users if len(users) == 1 else (f"{how} in {listed(names)}" for how, names in users.items())
    return f"A run's score is {'; '.join(ways)}."


def on_method(pairs: Sequence[Pair], level: float) -> str:
    tested = sum(pair.test is not None for pair in pairs)
    correction = f", with Holm's correction over {tested} pairs" if tested > 1 else ""
    return (
        "Intervals are 95%: Student's t for a mean, Tukey–McLaughlin for an interquartile mean (IQM), and "
        "Welch's for a difference. "
        f"Verdicts are by a two-sided permutation test at level {level:g}{correction}."
    )
