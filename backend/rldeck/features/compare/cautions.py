"""What a reader must know before trusting a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rldeck.features.compare.groups import Side
from rldeck.features.compare.metrics import common_metrics
from rldeck.features.compare.obstacles import SAME_LENGTH, metric_gaps, mixture
from rldeck.features.compare.wording import quoted
from rldeck.schemas.answers.compare import Across, Caution, Pair, SequentialView
from rldeck.store.tables import ACTIVE
from rldeck.text import counted, listed

_RUNS_FOR_A_BOOTSTRAP = 5


def cautions(
    sides: Sequence[Side],
    chosen: Sequence[tuple[Side, Side]],
    pairs: Sequence[Pair],
    across: Across | None,
    tests: Sequence[SequentialView],
    code: str | None,
) -> list[Caution]:
    """`code` says how the environments' code or data differ, where they do."""
    return [
        *_code(sides, code, across),
        *_unrecorded_code(sides),
        *_environments(sides, across),
        *([] if sides[0].measure.metric else _score_sources(pairs)),
        *(caution for side in sides for caution in _metric_gaps(side)),
        *on_budgets(chosen),
        *(caution for side in sides for caution in _missing_runs(side)),
        *(caution for side in sides for caution in _uneven_runs(side)),
        *(caution for side in sides for caution in _repeated_seeds(side)),
        *(caution for side in sides for caution in _mixed_settings(side)),
        *_few_runs(sides, across),
        *_sequential_seeds(pairs, across, tests),
    ]


def on_runs(side: Side) -> Iterator[Caution]:
    """What is amiss with the runs that have a score."""
    for check in (_metric_gaps, _uneven_runs, _repeated_seeds, _mixed_settings):
        yield from check(side)


def _code(sides: Sequence[Side], difference: str | None, across: Across | None) -> Iterator[Caution]:
    if difference is None:
        return
    measure = sides[0].measure
    if measure.under:
        meaning = "All are scored under one version, which favours the agents that were trained on it."
    elif sides[0].ignores_code:
        meaning = "As asked, verdicts take the environment to be the same."
    elif measure.metric:
        meaning = (
            f"Verdicts take {quoted(measure.metric)} to mean the same in each. If more than the reward "
            "changed, a lead may come from an easier task: then evaluate all under one version."
        )
    elif across:
        meaning = "Each version counts as an environment of its own."
    else:
        meaning = "Scores of different versions cannot be compared. Evaluate all under one version"
        shared = common_metrics([side.experiment for side in sides])
        meaning += f", or score by a metric, such as {quoted(shared[0])}." if shared else "."
    yield Caution(kind="different_code", message=f"{difference[0].upper()}{difference[1:]}. {meaning}")


def _unrecorded_code(sides: Sequence[Side]) -> Iterator[Caution]:
    """Where nothing shows that it differs, nor that it is the same."""
    pinned = {side.group.environment for side in sides if side.environment.code.plugins}
    unknown = [
        quoted(side.group.name)
        for side in sides
        if side.group.environment in pinned and side.environment.version is None and side.group.n
    ]
    if unknown and not sides[0].measure.under:
        message = (
            f"The environment's code is not on record for {listed(unknown)}, and is taken to be the same."
        )
        yield Caution(kind="different_code", message=message)


def _environments(sides: Sequence[Side], across: Across | None) -> Iterator[Caution]:
    environments = list(dict.fromkeys(side.group.environment for side in sides if side.group.environment))
    but_for_code = {
        (side.experiment.env_id, side.environment.arguments) for side in sides if side.group.environment
    }
    if across:
        used = {key for agent in across.agents for key in agent.experiments}
        if unused := [quoted(side.group.name) for side in sides if side.experiment.id not in used]:
            message = (
                "The aggregates need comparable scores of every agent in an environment, "
                f"and leave out {listed(unused)}."
            )
            yield Caution(kind="different_environments", message=message)
    elif len(environments) > 1 and len(but_for_code) > 1:
        message = f"The environments differ ({listed(environments)}). "
        if metric := sides[0].measure.metric:
            message += (
                f"Verdicts take {quoted(metric)} to mean the same in each. If more than the reward differs, "
                "a lead may come from an easier task."
            )
        else:
            message += "Verdicts are given only within one."
            if shared := common_metrics([side.experiment for side in sides]):
                message += f" If only their rewards differ, score by a metric, such as {quoted(shared[0])}."
        yield Caution(kind="different_environments", message=message)


def _score_sources(pairs: Sequence[Pair]) -> Iterator[Caution]:
    if any(pair.reason == "different_scores" for pair in pairs):
        message = (
            "No return was found that all have logged. Choose a tag to score by or, if their return tags "
            "hold the same thing under different names, score each by its own."
        )
        yield Caution(kind="different_scores", message=message)


def _metric_gaps(side: Side) -> Iterator[Caution]:
    if cause := metric_gaps(side):
        advice = (
            "Give a number for it in every episode, or compare the means of those that have one as they are."
        )
        yield Caution(kind="incomplete_metric", message=f"{cause}. {advice}")


def on_budgets(pairs: Sequence[tuple[Side, Side]]) -> Iterator[Caution]:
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
    return shorter < longer * (1 if planned else SAME_LENGTH)


def _missing_runs(side: Side) -> Iterator[Caution]:
    name, runs = quoted(side.group.name), side.experiment.runs
    if side.unfinished:
        message = f"No run of {name} has finished, so its scores are of what has been logged so far."
        yield Caution(kind="unfinished_runs", message=message)
    sought = {run.id for run in side.counted}
    states = Counter(run.status for run in runs if run.id not in sought)
    if active := sum(states[status] for status in ACTIVE):
        message = f"{name} has {counted(active, 'unfinished run')}, not counted yet."
        yield Caution(kind="unfinished_runs", message=message)
    scored_by = side.measure.metric or side.group.tag or (side.measure.under and "its evaluation")
    lacking = f"with no finite score in {scored_by}" if scored_by else "with no return tag to score"
    evaluated = len(side.scorer.results(side.counted)) if side.measure.under else len(sought)
    missing = {
        "failed": states["failed"],
        "cancelled": states["cancelled"],
        lacking: evaluated - side.group.n - len(side.repeats),
    }
    if causes := [f"{count} {cause}" for cause, count in missing.items() if count]:
        message = f"Of the {counted(len(runs), 'run')} of {name}, these are left out: {listed(causes)}."
        if side.group.n and side.group.failed:
            message += " A verdict is given only if it also holds with the failures as the worst scores."
        yield Caution(kind="runs_left_out", message=message)


def _uneven_runs(side: Side) -> Iterator[Caution]:
    if side.experiment.source != "trained" and side.lengths:
        shortest, longest = min(side.lengths), max(side.lengths)
        if shortest < longest * SAME_LENGTH:
            message = (
                f"The runs of {quoted(side.group.name)} are from {shortest:,} to {longest:,} steps long."
            )
            yield Caution(kind="unequal_budgets", message=message)


def _repeated_seeds(side: Side) -> Iterator[Caution]:
    if seeds := sorted(set(side.repeats)):
        message = (
            f"{quoted(side.group.name)} has more than one run of {'seeds' if seeds[1:] else 'seed'} "
            f"{listed(seeds)}. A seed counts once, by its longest run, or else its first."
        )
        yield Caution(kind="repeated_seeds", message=message)


def _mixed_settings(side: Side) -> Iterator[Caution]:
    if side.settings:
        advice = "Split it by its settings, on its page or with `rldeck split`."
        yield Caution(kind="mixed_settings", message=f"The runs of {mixture(side)}. {advice}")
    elif cause := mixture(side):
        yield Caution(kind="mixed_starts", message=f"The runs of {cause}. Submit it again.")


def _sequential_seeds(
    pairs: Sequence[Pair], across: Across | None, tests: Sequence[SequentialView]
) -> Iterator[Caution]:
    looked_again = [set(test.experiments) for test in tests if len(test.batches) > 1]
    others = [{pair.a, pair.b} for pair in pairs if pair.test and not pair.sequential_test]
    if (across and looked_again) or any(pair <= tested for pair in others for tested in looked_again):
        message = (
            "“Run until decided” chose how many seeds there are. Verdicts on what it did not test "
            "do not allow for that."
        )
        yield Caution(kind="sequential_seeds", message=message)


def _few_runs(sides: Sequence[Side], across: Across | None) -> Iterator[Caution]:
    if across and any(1 < side.group.n < _RUNS_FOR_A_BOOTSTRAP for side in sides):
        message = (
            f"With fewer than {_RUNS_FOR_A_BOOTSTRAP} runs in an environment, "
            "the bootstrap's intervals tend to be too narrow."
        )
        yield Caution(kind="few_runs", message=message)
