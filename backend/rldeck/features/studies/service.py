"""Starting, reading, steering, extending and deleting a study."""

from collections.abc import Mapping
from typing import Any, Literal

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.experiments import training_on, trash
from rldeck.features.studies import outcomes, plan, results, trials
from rldeck.schemas.answers.studies import Importances, StudyPlan, StudySummary, StudyView
from rldeck.schemas.base import CountedPage
from rldeck.schemas.requests.studies import Extension
from rldeck.store import bulk, jobs, notices
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database, page_of
from rldeck.store.locks import take_turn
from rldeck.store.tables import ACTIVE, Confirmation, Job, Status, Study, utc_now
from rldeck.text import file_name

StudyAction = Literal["pause", "resume", "cancel", "retry", "conclude"]


def validate(database: Database, document: Mapping[str, Any]) -> StudyPlan:
    study = plan.pin(database, document)
    return StudyPlan(space=results.space_of(study), warnings=trials.warnings_of(study))


def create(session: Session, study: Study, only_if_new: bool) -> StudyView:
    """Stores what `plan.pin` has made."""
    if only_if_new:
        reserve_name(session, study.name)
    session.add(study)
    session.flush()
    training_on.pin_to_study(session, study)
    return results.study_view(session, study)


def page(
    session: Session, name: str | None, project: str | None, offset: int, limit: int
) -> CountedPage[StudySummary]:
    wanted = {key: value for key, value in (("name", name), ("project", project)) if value is not None}
    query = select(Study).filter_by(**wanted).order_by(Study.created_at.desc(), Study.id)
    rows, total = page_of(session, query, offset, limit)
    return CountedPage.at(offset, [results.study_summary(session, study) for (study,) in rows], total)


def get(session: Session, study_id: str) -> StudyView:
    return results.study_view(session, trials.get_study(session, study_id))


def importances(database: Database, study_id: str) -> Importances:
    with database.read() as session:
        study = trials.get_study(session, study_id)
        complete = trials.ranked(study, trials.trials_of(session, study_id))
    return results.importances(study, complete)


def trials_csv(session: Session, study_id: str) -> tuple[str, str]:
    """The file's name, and its text."""
    study = trials.get_study(session, study_id)
    views = [results.trial_view(trial) for trial in trials.trials_of(session, study_id)]
    return file_name(study.name, "trials", suffix=".csv"), results.trials_csv(list(study.space), views)


def steer(database: Database, study_id: str, action: StudyAction) -> StudyView:
    act = {"pause": pause, "resume": resume, "cancel": cancel, "retry": retry, "conclude": conclude}[action]
    with database.write() as session:
        act(session, trials.get_study(session, study_id, lock=True))
    with database.read() as session:
        return get(session, study_id)


def add_trials(session: Session, study_id: str, extension: Extension) -> StudyView:
    study = trials.get_study(session, study_id, lock=True)
    extend(session, study, extension)
    return results.study_view(session, study)


def reserve_name(session: Session, name: str) -> None:
    """Until the transaction ends, so that of two requests at once only one finds it free."""
    take_turn(session, "study", name)
    if taken := session.scalar(select(Study.id).filter_by(name=name).limit(1)):
        raise ConflictError(f"The study {taken} is named {name!r} already.")


def pause(session: Session, study: Study) -> None:
    if study.status in ACTIVE:
        study.status = "paused"
        # A script cannot resume, so those that have begun go on to their end.
        pausable = [Job.status == "queued"] if study.script else []
        bulk.stop_jobs(session, "paused", _active_trainings(study), *pausable)


def resume(session: Session, study: Study) -> None:
    if study.status in ACTIVE:
        study.status = "running"
        bulk.change_jobs(session, jobs.resume, _active_trainings(study))


def cancel(session: Session, study: Study) -> None:
    if study.status in ACTIVE:
        end(session, study, "cancelled")


def retry(session: Session, study: Study) -> None:
    """Undoes a cancel, of the study or of single trials."""
    if outcomes.reopen(session, study.id) or study.status == "cancelled":
        _search_again(session, study)


def conclude(session: Session, study: Study) -> None:
    """Ends the search with the trials that are complete, so that the best of those are confirmed."""
    if study.status == "finished":
        return
    jobs.lock(session, _active_trainings(study))
    outcomes.settle(session, study.id, cancel_rest=True)
    tally = trials.tally_of(session, study.id)
    if not tally["complete"]:
        raise ConflictError("No trial is complete, so none can win.")
    study.n_trials, study.max_total_trials = tally.total(), None
    _search_again(session, study)
    resume(session, study)


def end(session: Session, study: Study, status: Status, error: str | None = None) -> None:
    jobs.lock(session, _active_trainings(study))  # so that none ends while the trials are judged
    outcomes.settle(session, study.id, cancel_rest=True)
    bulk.stop_jobs(session, "cancelled", _active_trainings(study))
    study.status, study.error, study.finished_at = status, error, utc_now()
    notices.note(session, "end", "study", study.id)


def extend(session: Session, study: Study, extension: Extension) -> None:
    """A study that has ended searches again, and names its winner anew. A paused one stays paused."""
    tally = trials.tally_of(session, study.id)
    planned = tally.total() + (trials.trials_to_come(study, tally) if study.status in ACTIVE else 0)
    if extension.n_trials is not None:
        if planned + extension.n_trials > (capacity := trials.capacity(study)):
            limit = "Its grid has" if study.sampler == "grid" else "A study has at most"
            advice = " Retry the study to finish those that were cancelled." if tally["cancelled"] else ""
            raise ConflictError(f"{limit} {capacity:,} trials, and {planned:,} are run or planned.{advice}")
        study.n_trials = planned + extension.n_trials
    study.max_total_trials = extension.max_total_trials
    if trials.trials_to_come(study, tally):
        _search_again(session, study)


def _search_again(session: Session, study: Study) -> None:
    """The scheduler runs whatever trials are left, confirms the best, and names the winner anew."""
    was_paused = study.status == "paused"
    study.status, study.phase = "running", "search"
    study.winner = study.standings = study.error = study.searched_at = study.finished_at = None
    confirmations = select(Confirmation.experiment_id).filter_by(study_id=study.id)
    bulk.retry_cancelled(session, Job.experiment_id.in_(confirmations))
    if was_paused:  # what has been retried waits with the rest
        pause(session, study)


def remove(database: Database, artifacts: Artifacts, study_id: str) -> None:
    """For good, with its trials' points and files. If this is cut short, a cancelled study is left."""
    with database.write() as session:
        cancel(session, trials.get_study(session, study_id, lock=True))
        experiment_ids = session.scalars(trials.experiment_ids(study_id)).all()
    for experiment_id in filter(None, experiment_ids):
        trash.remove(database, artifacts, experiment_id)
    with database.write() as session:
        session.execute(delete(Study).filter_by(id=study_id))


def _active_trainings(study: Study) -> ColumnElement[bool]:
    of_study = Job.experiment_id.in_(trials.experiment_ids(study.id))
    return (Job.kind == jobs.TRAIN) & Job.status.in_(ACTIVE) & of_study
