"""Finding studies and trials, and what follows from their rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from sqlalchemy import CompoundSelect, func, select, union_all
from sqlalchemy.orm import Session, selectinload

from rldeck.errors import NotFoundError
from rldeck.features.experiments import submissions, training_on
from rldeck.features.studies.space import with_params
from rldeck.schemas.requests.dimensions import grid_size, load_space
from rldeck.schemas.requests.studies import MAX_TRIALS
from rldeck.schemas.vocabulary import Outcome
from rldeck.spec import Catalogue, Resolution, resolve
from rldeck.spec.code import load_code
from rldeck.spec.threads import leaves_threads_open
from rldeck.store.tables import Confirmation, Experiment, Study, Trial

Tally = Counter[Outcome | None]
"""Trials by outcome. Those with none are under way."""

_MAX_STUDY_NAME_LENGTH = 160


def get_study(session: Session, study_id: str, *, lock: bool = False) -> Study:
    """Rows are locked in this order: the study, its jobs, their runs, their trials."""
    study = session.get(Study, study_id, with_for_update=lock or None)
    if study is None:
        raise NotFoundError(f"There is no study {study_id!r}.")
    return study


def experiment_ids(study_id: str) -> CompoundSelect[str | None]:
    """Those of its trials and of its confirmations."""
    return union_all(
        select(Trial.experiment_id).filter_by(study_id=study_id),
        select(Confirmation.experiment_id).filter_by(study_id=study_id),
    )


def study_holding(session: Session, experiment_id: str) -> Study | None:
    """The one that has it as a trial or a confirmation."""
    holders = (select(each.study_id).filter_by(experiment_id=experiment_id) for each in (Trial, Confirmation))
    return session.scalar(select(Study).where(Study.id.in_(union_all(*holders))))


def trials_of(session: Session, study_id: str) -> Sequence[Trial]:
    return session.scalars(select(Trial).filter_by(study_id=study_id).order_by(Trial.number)).all()


def open_trials(session: Session, study_id: str) -> Sequence[Trial]:
    query = select(Trial).filter_by(study_id=study_id, outcome=None).order_by(Trial.number)
    return session.scalars(query.options(selectinload(Trial.experiment).selectinload(Experiment.runs))).all()


def open_experiments(session: Session, study_id: str) -> Sequence[Experiment]:
    query = select(Experiment).join(Trial).where(Trial.study_id == study_id, Trial.outcome.is_(None))
    return session.scalars(query).all()


def tally_of(session: Session, study_id: str) -> Tally:
    query = select(Trial.outcome, func.count()).filter_by(study_id=study_id).group_by(Trial.outcome)
    return Counter(dict(session.execute(query).all()))


def capacity(study: Study) -> int:
    return grid_size(load_space(study.space)) if study.sampler == "grid" else MAX_TRIALS


def trials_to_come(study: Study, tally: Tally) -> int:
    if study.max_total_trials is None:
        wanted = study.n_trials - tally.total()
    else:
        wanted = study.max_total_trials - tally[None] - tally["complete"] - tally["pruned"]
    return max(min(wanted, capacity(study) - tally.total()), 0)


def warnings_of(study: Study, cancelled: int = 0) -> list[str]:
    """The spec's, and those that an extension may put right."""
    found, wanted = list(study.warnings), study.max_total_trials or study.n_trials
    size = capacity(study)
    tried = min(wanted, size - cancelled) if study.max_total_trials else min(wanted, size) - cancelled
    if study.sampler == "grid" and size > tried:
        found.append(f"The grid has {size:,} points, and only {tried:,} of them are tried.")
    if study.sampler == "tpe" and wanted <= study.n_startup_trials:
        found.append(f"The search is random: TPE begins only after {study.n_startup_trials} trials.")
    return found


def curve_of(trial: Trial) -> list[float]:
    """The mean over the seeds at each evaluation that all of them have reached."""
    return [fmean(scores) for scores in zip(*trial.evaluations.values(), strict=False)]


def sign_of(study: Study) -> int:
    return 1 if study.higher_is_better else -1


def ranked(study: Study, trials: Iterable[Trial]) -> list[Trial]:
    """The complete ones, best first. Many may reach a task's top score; the quickest learner then leads."""
    complete, sign = [trial for trial in trials if trial.outcome == "complete"], sign_of(study)
    return sorted(
        complete, key=lambda trial: (-sign * (trial.value or 0), -sign * fmean(curve_of(trial)), trial.number)
    )


def evaluation_interval(study: Study) -> int:
    return int(study.spec["n_timesteps"]) // study.n_evaluations


def name_for(study: Study, what: str) -> str:
    return f"{study.name[:_MAX_STUDY_NAME_LENGTH]} {what}"


def resolve_with(study: Study, params: Mapping[str, Any], **fields: Any) -> Resolution:
    catalogue = Catalogue.model_validate(study.catalogue)
    return resolve(with_params(study.submission, params, catalogue) | fields, catalogue)


def resolve_for_search(study: Study, params: Mapping[str, Any], **fields: Any) -> Resolution:
    """An experiment that is run for its score alone. Others fill the cores beside it."""
    lean = {"video": False, "save_freq": 0, "save_replay_buffer": False, "priority": study.priority}
    if leaves_threads_open(study.submission):
        lean["threads"] = 1
    return resolve_with(study, params, **lean, **fields)


def queue(session: Session, study: Study, resolution: Resolution) -> Experiment:
    start = training_on.of_study(session, study.id)
    spec = resolution.spec
    if study.tag and spec.plugin:  # so that the score of each of its runs is that tag's
        spec = spec.model_copy(update={"plugin": spec.plugin.model_copy(update={"return_tag": study.tag})})
    resolution = replace(resolution, spec=spec, code=load_code(study.code))
    return submissions.create(session, resolution, Catalogue.model_validate(study.catalogue), start)
