"""A comparison's tables as rows of text, for every format to set in its own way."""

from dataclasses import dataclass

from rldeck.features.compare.wording import aligned, as_label, confidence, p_value
from rldeck.schemas.answers.compare import Across, Comparison, Group, Pair
from rldeck.schemas.base import Interval
from rldeck.text import rounded

MISSING = "–"


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int  # these come first and are set to the left; the rest are numbers


def result_tables(comparison: Comparison) -> list[Table]:
    across = comparison.across
    return [*(_across_tables(across) if across else []), _groups(comparison), _pairs(comparison)]


def differences_table(comparison: Comparison) -> Table:
    keys = [group.experiment_id for group in comparison.groups]
    rows = [
        [each.key, *(as_label(each.values[key]) if key in each.values else MISSING for key in keys)]
        for each in comparison.differences
    ]
    header = ["Setting", *(group.name for group in comparison.groups)]
    return Table("What differs", "", header, rows, len(header))


def _groups(comparison: Comparison) -> Table:
    groups = comparison.groups
    columns = {"Experiment": [group.name for group in groups]}
    if len({group.environment for group in groups} - {None}) > 1:
        columns["Environment"] = [group.environment or MISSING for group in groups]
    text_columns = len(columns)
    columns["Seeds"] = [str(group.n) for group in groups]
    columns["Mean [95% CI]"] = [estimate(group.mean, group.ci) for group in groups]
    columns["IQM [95% CI]"] = [estimate(group.iqm, group.iqm_ci) for group in groups]
    note = f"{comparison.scoring} {comparison.method}"
    if any(group.steps_to_threshold and group.steps_to_threshold.reached for group in groups):
        columns["Steps to threshold"] = [_steps(group) for group in groups]
        note += f" {comparison.threshold_note} In brackets is how many curves reach it."
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table("Scores", note, list(columns), rows, text_columns)


def _pairs(comparison: Comparison) -> Table:
    names = {group.experiment_id: group.name for group in comparison.groups}
    rows = [
        [
            names[pair.a],
            names[pair.b],
            estimate(pair.difference, pair.ci),
            _p(pair),
            MISSING
            if pair.probability_of_improvement is None
            else _share(pair.probability_of_improvement, None),
            pair.verdict.upper() if pair.reason == "decided" else pair.reason.replace("_", " "),
        ]
        for pair in comparison.pairs
    ]
    header = ["A", "B", f"A − B [{confidence(comparison.level)} CI]", "p", "P(A beats B)", "Better"]
    return Table("Pairs", "p is corrected for the number of pairs.", header, rows, 2)


def _p(pair: Pair) -> str:
    if pair.sequential_test:
        return "sequential"
    return p_value(pair.p_value) if pair.test else MISSING


def _across_tables(across: Across) -> list[Table]:
    agents = [
        [
            agent.name,
            str(agent.runs),
            *(
                _share(each.value, each.ci)
                for each in (agent.iqm, agent.mean, agent.median, agent.optimality_gap)
            ),
        ]
        for agent in across.agents
    ]
    pairs = [
        [
            pair.a,
            pair.b,
            _share(pair.probability_of_improvement.value, pair.probability_of_improvement.ci),
            p_value(pair.p_value),
            "inconclusive" if pair.verdict == "undecided" else pair.verdict.upper(),
        ]
        for pair in across.pairs
    ]
    title = f"Normalised scores over {len(across.environments)} environments"
    return [
        Table(title, across.method, ["Agent", "Runs", "IQM", "Mean", "Median", "Optimality gap"], agents, 1),
        Table("Pairs of agents", "", ["A", "B", "P(A beats B) [95% CI]", "p", "Better"], pairs, 2),
    ]


def estimate(value: float | None, ci: Interval | None) -> str:
    if value is None:
        return MISSING
    # No commas in the numbers, as one parts the interval's ends.
    middle, *ends = (text.replace(",", "") for text in aligned((value, *(ci or ())), ci and ci[1] - ci[0]))
    return f"{middle} [{', '.join(ends)}]" if ends else middle


def _share(value: float, ci: Interval | None) -> str:
    middle, *ends = (rounded(each, "z.2f") for each in (value, *(ci or ())))
    return f"{middle} [{', '.join(ends)}]" if ends else middle


def _steps(group: Group) -> str:
    steps = group.steps_to_threshold
    if steps is None:
        return MISSING
    return (
        f"{MISSING if steps.median is None else rounded(steps.median, ',.0f')} ({steps.reached} of {group.n})"
    )
