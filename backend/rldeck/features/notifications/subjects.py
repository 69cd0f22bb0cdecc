"""What a notice is about. A grid, a study and a sequential test speak for their experiments."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from rldeck.features.compare.sequential.records import batches_of, tests_among
from rldeck.features.studies.trials import study_holding
from rldeck.store.tables import Experiment, Notice
from rldeck.store.tables.notices import Kind


class Subject(NamedTuple):
    kind: Kind
    id: str


def subject_of(session: Session, notice: Notice) -> Subject:
    experiment = session.get(Experiment, notice.subject_id) if notice.kind == "experiment" else None
    if experiment is None:
        return Subject(notice.kind, notice.subject_id)
    if study := study_holding(session, experiment.id):
        return Subject("study", study.id)
    if test_id := _waiting_test(session, experiment):
        return Subject("test", test_id)
    if experiment.grid_id and experiment.grid_position is not None:
        return Subject("grid", experiment.grid_id)
    return Subject("experiment", experiment.id)


def _waiting_test(session: Session, experiment: Experiment) -> str | None:
    """The one that was waiting for the run that ended last."""
    ended = ((run.finished_at, run.id) for run in experiment.runs if run.finished_at)
    if last := max(ended, default=None):
        for test in tests_among(session, [experiment.id]):
            counted = (batch.runs.get(experiment.id, ()) for batch in batches_of(test))
            if test.created_at <= last[0] and any(last[1] in runs for runs in counted):
                return test.id
    return None
