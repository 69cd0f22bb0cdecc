"""What a reader must know before trusting a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rldeck.compare.groups import Side, scored_alike
from rldeck.compare.views import Across, Caution
from rldeck.compare.wording import listed, quoted
from rldeck.store.tables import ACTIVE
from rldeck.text import counted

# Logs seldom end exactly at their budget.
_SAME_LENGTH = 0.9
_RUNS_FOR_A_BOOTSTRAP = 5


def cautions(
    sides: Sequence[Side], pairs: Sequence[tuple[Side, Side]], across: Across | None, common_tag: str | None
) -> list[Caution]:
    return [
        *_environments(sides, across),
        *_score_sources(pairs, common_tag),
        *_budgets(pairs),
        *(caution for side in sides for caution in _missing_runs(side)),
        *(caution for side in sides for caution in _uneven_runs(side)),
        *_few_runs(sides, across),
    ]


def _environments(sides: Sequence[Side], across: Across | None) -> Iterator[Caution]:
    environments = list(dict.fromkeys(side.group.environment for side in sides if side.group.environment))
    if across:
        used = {key for agent in across.agents for key in agent.experiments}
        if unused := [quoted(side.group.name) for side in sides if side.experiment.id not in used]:
            message = f"The aggregates need every agent in an environment, and leave out {listed(unused)}."
            yield Caution(kind="different_environments", message=message)
    elif len(environments) > 1:
        message = f"The environments differ ({listed(environments)}), so the scores may not be comparable."
        yield Caution(kind="different_environments", message=message)


def _score_sources(pairs: Sequence[tuple[Side, Side]], common_tag: str | None) -> Iterator[Caution]:
    if not all(scored_alike(a.group, b.group) for a, b in pairs):
        tag = f"the tag {common_tag}" if common_tag else "a tag"
        message = (
            "Some scores are closing evaluations and others come from a logged tag. Training returns include "
            f"exploration, and are often lower. Choose {tag} to score all runs alike."
        )
        yield Caution(kind="different_scores", message=message)


def _budgets(pairs: Sequence[tuple[Side, Side]]) -> Iterator[Caution]:
    unequal = {side.experiment.id: side for pair in pairs if _budgets_differ(*pair) for side in pair}
    if unequal:
        budgets = [f"{_budget(side)} for {quoted(side.group.name)}" for side in unequal.values()]
        yield Caution(kind="unequal_budgets", message=f"The budgets differ: {listed(budgets, most=6)}.")


def _episodes(side: Side) -> int | None:
    return (side.experiment.spec or {}).get("n_episodes")


def _budget(side: Side) -> str:
    episodes = _episodes(side)
    return counted(episodes, "episode") if episodes else counted(side.group.budget or 0, "step")


def _budgets_differ(a: Side, b: Side) -> bool:
    if _episodes(a) and _episodes(b):
        return _episodes(a) != _episodes(b)
    if not (a.group.budget and b.group.budget):
        return False
    planned = all((side.experiment.spec or {}).get("n_timesteps") for side in (a, b))
    shorter, longer = sorted((a.group.budget, b.group.budget))
    return shorter < longer * (1 if planned else _SAME_LENGTH)


def _missing_runs(side: Side) -> Iterator[Caution]:
    name, runs = quoted(side.group.name), side.experiment.runs
    if any(run.status != "finished" for run in side.counted):
        message = f"No run of {name} has finished, so its scores are of what has been logged so far."
        yield Caution(kind="unfinished_runs", message=message)
    sought = {run.id for run in side.counted}
    states = Counter(run.status for run in runs if run.id not in sought)
    if active := sum(states[status] for status in ACTIVE):
        message = f"{name} has {counted(active, 'unfinished run')}, not counted yet."
        yield Caution(kind="unfinished_runs", message=message)
    lacking = f"with no finite score in {side.group.tag}" if side.group.tag else "with no return tag to score"
    missing = {
        "failed": states["failed"],
        "cancelled": states["cancelled"],
        lacking: len(sought) - side.group.n,
    }
    if causes := [f"{count} {cause}" for cause, count in missing.items() if count]:
        bias = " If they went badly, that flatters it." if side.group.n else ""
        message = f"Of the {counted(len(runs), 'run')} of {name}, these are left out: {listed(causes)}.{bias}"
        yield Caution(kind="runs_left_out", message=message)


def _uneven_runs(side: Side) -> Iterator[Caution]:
    if side.experiment.source != "trained" and side.lengths:
        shortest, longest = min(side.lengths), max(side.lengths)
        if shortest < longest * _SAME_LENGTH:
            message = (
                f"The runs of {quoted(side.group.name)} are from {shortest:,} to {longest:,} steps long."
            )
            yield Caution(kind="unequal_budgets", message=message)


def _few_runs(sides: Sequence[Side], across: Across | None) -> Iterator[Caution]:
    if across and any(1 < side.group.n < _RUNS_FOR_A_BOOTSTRAP for side in sides):
        message = (
            f"With fewer than {_RUNS_FOR_A_BOOTSTRAP} runs in an environment, "
            "the bootstrap's intervals tend to be too narrow."
        )
        yield Caution(kind="few_runs", message=message)
