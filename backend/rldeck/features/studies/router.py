from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.experiments import starting_models, submissions
from rldeck.features.experiments.views import ExperimentView, experiment_view
from rldeck.features.presets import service as presets
from rldeck.features.studies import plan, service, trial_values, trials
from rldeck.features.studies.dimensions import Dimension, load_space
from rldeck.features.studies.sheet import trials_csv
from rldeck.features.studies.views import (
    StudySummary,
    StudyView,
    TrialDetails,
    study_summary,
    study_view,
    trial_view,
)
from rldeck.schemas.base import CountedPage, Offset, Text
from rldeck.schemas.runs import View
from rldeck.schemas.studies import Adoption, Extension, PresetName, StudyRequest
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep
from rldeck.server.routing.documents import DocumentDep, document_body
from rldeck.server.routing.downloads import file_name
from rldeck.server.routing.idempotency import IdempotencyDep
from rldeck.spec import PresetInfo
from rldeck.store.tables import Study

router = APIRouter(tags=["studies"])

MIN_TRIALS_FOR_IMPORTANCES = 8

Which = Annotated[str, Path(description="A trial's number, or `best` for the winner.")]
_STUDY_BODY = document_body(StudyRequest.model_json_schema())


class StudyPlan(View):
    space: dict[str, Dimension]
    warnings: list[str]


class Importances(View):
    values: dict[str, float] = Field(description="By PED-ANOVA, highest first. They sum to 1.")
    reason: str | None = Field(default=None, description="Why there are none yet.")


@router.post("/studies", status_code=201, openapi_extra=_STUDY_BODY)
def create_study(document: DocumentDep, database: DatabaseDep, idempotency: IdempotencyDep) -> StudyView:
    """Searches for hyperparameters, and confirms the best on new seeds."""
    catalogue = current_catalogue(database)
    with database.read() as session:
        study = plan.check(session, document, catalogue)
    with database.write() as session:

        def create() -> StudyView:
            session.add(study)
            session.flush()
            starting_models.pin_to_study(session, study)
            return study_view(session, study)

        return idempotency.once(session, document, StudyView, create)


@router.post("/studies/validate", openapi_extra=_STUDY_BODY)
def validate_study(document: DocumentDep, database: DatabaseDep) -> StudyPlan:
    """Gives the space that would be searched, and creates nothing."""
    catalogue = current_catalogue(database)
    with database.read() as session:
        study = plan.check(session, document, catalogue)
    return StudyPlan(space=load_space(study.space), warnings=trials.warnings_of(study))


@router.get("/studies")
def list_studies(
    database: DatabaseDep,
    name: Text | None = None,
    project: Text | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Offset = 0,
) -> CountedPage[StudySummary]:
    """Newest first."""
    wanted = {key: value for key, value in (("name", name), ("project", project)) if value is not None}
    query = select(Study).filter_by(**wanted).order_by(Study.created_at.desc(), Study.id)
    with database.read() as session:
        total = session.execute(select(func.count()).select_from(Study).filter_by(**wanted)).scalar_one()
        found = session.scalars(query.offset(cursor).limit(limit)).all()
        return CountedPage.at(cursor, [study_summary(session, study) for study in found], total)


@router.get("/studies/{study_id}")
def get_study(study_id: str, database: DatabaseDep) -> StudyView:
    """The study's progress, and its winner once that is confirmed."""
    with database.read() as session:
        return study_view(session, trials.get_study(session, study_id))


@router.delete("/studies/{study_id}", status_code=204)
def delete_study(study_id: str, database: DatabaseDep, artifacts: ArtifactsDep) -> None:
    """For good, with its trials. Experiments and presets that were made from them stay."""
    service.remove(database, artifacts, study_id)


@router.post("/studies/{study_id}/extend", status_code=202)
def extend_study(
    study_id: str, body: Extension, database: DatabaseDep, idempotency: IdempotencyDep
) -> StudyView:
    """Adds trials. A study that has ended searches again, and names its winner anew."""
    with database.write() as session:
        study = trials.get_study(session, study_id, lock=True)

        def extend() -> StudyView:
            service.extend(session, study, body)
            return study_view(session, study)

        return idempotency.once(session, body, StudyView, extend)


@router.get("/studies/{study_id}/importances")
def get_importances(study_id: str, database: DatabaseDep) -> Importances:
    """How much each hyperparameter sets the top quarter of the complete trials apart."""
    with database.read() as session:
        study = trials.get_study(session, study_id)
        complete = trials.ranked(trials.trials_of(session, study_id))
    if len(complete) < MIN_TRIALS_FOR_IMPORTANCES:
        return Importances(values={}, reason=f"They need {MIN_TRIALS_FOR_IMPORTANCES} complete trials.")
    if complete[0].value == complete[-1].value:
        return Importances(values={}, reason="All complete trials have the same value.")
    from rldeck.features.studies.optimizer import importances

    return Importances(values=importances(study, complete))


@router.get(
    "/studies/{study_id}/trials.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
def export_trials(study_id: str, database: DatabaseDep) -> Response:
    """The trials and their hyperparameters, as CSV."""
    with database.read() as session:
        study = trials.get_study(session, study_id)
        views = [trial_view(trial) for trial in trials.trials_of(session, study_id)]
    name = file_name(study.name, "trials", suffix=".csv")
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(trials_csv(list(study.space), views), headers=headers, media_type="text/csv")


@router.get("/studies/{study_id}/trials/{which}")
def get_trial(study_id: str, which: Which, database: DatabaseDep) -> TrialDetails:
    """The trial, with a `submission` that `POST /experiments` takes as it is."""
    with database.read() as session:
        study = trials.get_study(session, study_id)
        trial = trial_values.get_trial(session, study, which)
        return TrialDetails.of(
            trial_view(trial),
            hyperparams=trial_values.hyperparams_of(study, trial),
            submission=trial_values.submission_of(study, trial),
        )


@router.post("/studies/{study_id}/trials/{which}/experiment", status_code=201)
def train_trial(
    study_id: str,
    which: Which,
    database: DatabaseDep,
    idempotency: IdempotencyDep,
    body: Adoption | None = None,
) -> ExperimentView:
    """Trains the trial's values as an ordinary experiment, with checkpoints, a score and a video."""
    catalogue = current_catalogue(database)
    changes = body.model_dump(exclude_none=True) if body else {}
    with database.read() as session:
        study = trials.get_study(session, study_id)
        submission = trial_values.submission_of(study, trial_values.get_trial(session, study, which))
        start = starting_models.of_study(session, study.id)
        resolution = submissions.check(session, submission | changes, catalogue, start)
    with database.write() as session:
        return idempotency.once(
            session,
            changes,
            ExperimentView,
            lambda: experiment_view(submissions.create(session, resolution, catalogue, start)),
        )


@router.post("/studies/{study_id}/trials/{which}/preset", status_code=201)
def save_trial_as_preset(
    study_id: str, which: Which, body: PresetName, database: DatabaseDep, idempotency: IdempotencyDep
) -> PresetInfo:
    """Any spec of the same algorithm can then say `preset: NAME`."""
    with database.write() as session:
        study = trials.get_study(session, study_id)
        trial = trial_values.get_trial(session, study, which)
        return idempotency.once(
            session, body, PresetInfo, lambda: trial_values.save_preset(session, study, trial, body.name)
        )


@router.delete("/presets/{algo}/{name}", status_code=204)
def delete_preset(algo: str, name: str, database: DatabaseDep) -> None:
    """Removes a saved preset. Experiments that used it keep its values."""
    with database.write() as session:
        presets.remove(session, algo, name)


def _add_steering_route(act: Callable[[Session, Study], None], description: str) -> None:
    @router.post(
        f"/studies/{{study_id}}/{act.__name__}",
        status_code=202,
        name=f"{act.__name__}_study",
        description=description,
    )
    def steer(study_id: str, database: DatabaseDep) -> StudyView:
        with database.write() as session:
            act(session, trials.get_study(session, study_id, lock=True))
        with database.read() as session:
            return study_view(session, trials.get_study(session, study_id))


_add_steering_route(service.pause, "Its trials save their state and free their slots, and no more begin.")
_add_steering_route(service.resume, "Takes a paused study on from where its trials stopped.")
_add_steering_route(service.cancel, "Stops its trials for good. Those that have ended are kept.")
