"""How an experiment, a grid, a study or a sequential test stands, in a few lines."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.compare.sequential.records import sequential_view
from rldeck.features.compare.wording import aligned, number, quoted
from rldeck.features.experiments.grids import views as grids
from rldeck.features.experiments.overview import score_of
from rldeck.features.notifications.subjects import Subject
from rldeck.features.studies.results import study_view
from rldeck.features.studies.trials import experiment_ids
from rldeck.schemas.answers.experiments import ExperimentScore
from rldeck.store.runs import most_pressing
from rldeck.store.tables import Experiment, Grid, Run, SequentialTest, Status, Study
from rldeck.store.tables.notices import Kind
from rldeck.text import counted, listed

_MOST_LINES = 6
_LONGEST_ERROR = 300
# A grid may have both, which cannot be ranked together.
_BASES = {"closing_evaluation": "score", "last_tenth": "training return"}


class Report(NamedTuple):
    name: str
    status: Status
    results: list[str]
    """Empty where nothing has given a score or finished."""
    failure: str | None
    page: str


def report_on(session: Session, subject: Subject) -> Report | None:
    """None for what has been deleted."""
    return _REPORTS[subject.kind](session, subject.id)


def _of_experiment(session: Session, experiment_id: str) -> Report | None:
    experiment = session.get(Experiment, experiment_id)
    if experiment is None or experiment.deleted_at:
        return None
    score = score_of(experiment)
    results = [*([f"Score: {_score(score)}."] if score else []), *_tally(experiment.runs)]
    name, page = f"Experiment {quoted(experiment.name)}", f"/experiments/{experiment_id}"
    return Report(name, experiment.status, results, _first_failure(experiment.runs), page)


def _of_grid(session: Session, grid_id: str) -> Report | None:
    members = grids.members_of(session, grid_id)
    if not members:
        return None
    runs = [run for each in members for run in each.runs]
    scored = defaultdict(list)
    for each in members:
        if score := score_of(each):
            scored[each.env_id, score.basis].append((score, each.name))
    results = list(_tally(runs))
    for (env_id, basis), scores in list(scored.items())[:_MOST_LINES]:
        score, name = max(scores, key=lambda each: each[0].mean)
        results.append(f"Highest {_BASES[basis]} on {env_id}: {_score(score)}, by {quoted(name)}.")
    status = most_pressing(each.status for each in members)
    name = f"Grid {quoted(session.get_one(Grid, grid_id).name)}"
    return Report(name, status, results, _first_failure(runs), f"/grids/{grid_id}")


def _of_study(session: Session, study_id: str) -> Report | None:
    if (row := session.get(Study, study_id)) is None:
        return None
    study, results = study_view(session, row), []
    if best := study.best:
        values = ", ".join(f"{key}={json.dumps(value)}" for key, value in best.params.items())
        measure = study.metric or study.tag or "score"
        results.append(f"The winner is trial {best.number}, with a {measure} of {number(best.value)}.")
        if best.untuned_value is not None:
            verdict = "better than" if best.shown_better else "not shown to be better than"
            results.append(f"It is {verdict} the untuned spec, which has {number(best.untuned_value)}.")
        results.append(values)
    elif study.leader and study.leader.value is not None:
        leader = f"Trial {study.leader.number} leads with {number(study.leader.value)}"
        results.append(f"{leader}, which is not confirmed on new seeds.")
    # By the runs, since a trial learns of their end only with the study's next move.
    theirs = Run.experiment_id.in_(experiment_ids(study_id))
    failed = session.scalars(select(Run).where(theirs, Run.status == "failed"))
    failure = _cut(study.error) if study.error else _first_failure(failed)
    return Report(f"Study {quoted(study.name)}", study.status, results, failure, f"/studies/{study_id}")


def _of_test(session: Session, test_id: str) -> Report | None:
    row = session.get(SequentialTest, test_id)
    if row is None or row.deleted_experiment_id:
        return None
    test = sequential_view(session, row)
    pairs = sorted(test.pairs, key=lambda pair: pair.verdict == "undecided")
    results = [*(pair.sentence for pair in pairs[:_MOST_LINES] if pair.seeds), *test.warnings]
    needed = [key for batch in test.batches for runs in batch.runs.values() for key in runs]
    runs = session.scalars(select(Run).where(Run.id.in_(needed)))
    question = {
        "experiments": ",".join(test.experiments),
        "score": test.tag,
        "metric": test.metric,
        "under": test.under,
        "code": test.ignore_code and "ignore",
        "better": not test.higher_is_better and "lower",
        "level": test.level != 0.05 and test.level,
    }
    page = f"/compare?{urlencode({key: value for key, value in question.items() if value}, safe=',')}"
    name = f"Sequential test of {listed(list(map(quoted, row.names)))}"
    return Report(name, test.status, results, _cut(test.error) if test.error else _first_failure(runs), page)


_REPORTS: dict[Kind, Callable[[Session, str], Report | None]] = {
    "experiment": _of_experiment,
    "grid": _of_grid,
    "study": _of_study,
    "test": _of_test,
}


def _score(score: ExperimentScore) -> str:
    if score.low is None or score.high is None:
        return f"{number(score.mean)} (one seed)"
    mean, low, high = aligned([score.mean, score.low, score.high], score.high - score.low)
    return f"{mean} (95% interval {low} to {high}, {score.n} seeds)"


def _tally(runs: Sequence[Run]) -> Iterator[str]:
    states = Counter(run.status for run in runs)
    if finished := states.pop("finished", 0):
        rest = "".join(f", {count:,} {status}" for status, count in states.items())
        yield f"Of {counted(len(runs), 'run')}: {finished:,} finished{rest}."


def _first_failure(runs: Iterable[Run]) -> str | None:
    failed = (run for run in runs if run.status == "failed")
    run = min(failed, key=lambda run: run.finished_at or run.created_at, default=None)
    if run is None:
        return None
    return f"Seed {run.seed} of {quoted(run.experiment.name)} failed: {_cut(run.error or 'no cause given')}"


def _cut(error: str) -> str:
    text = " ".join(error.split())
    half = _LONGEST_ERROR // 2  # a script's cause is at the end of its output
    return text if len(text) <= _LONGEST_ERROR else f"{text[:half]} … {text[-half:]}"
