from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from rldeck.features.studies import plan, service, trial_values
from rldeck.schemas.answers.experiments import ExperimentView
from rldeck.schemas.answers.studies import Importances, StudyPlan, StudySummary, StudyView, TrialDetails
from rldeck.schemas.base import CountedPage, Text
from rldeck.schemas.requests.studies import Adoption, Extension, PresetName, StudyRequest
from rldeck.server.routing.dependencies import ArtifactsDep, DatabaseDep, IdempotencyDep
from rldeck.server.routing.documents import DocumentDep, document_body
from rldeck.server.routing.downloads import saved_as
from rldeck.server.routing.limits import Offset
from rldeck.spec import PresetInfo

router = APIRouter(tags=["studies"])

Which = Annotated[str, Path(description="A trial's number, or `best` for the winner.")]
_STUDY_BODY = document_body(StudyRequest.model_json_schema())


@router.post("/studies", status_code=201, openapi_extra=_STUDY_BODY)
def create_study(
    document: DocumentDep,
    database: DatabaseDep,
    idempotency: IdempotencyDep,
    only_if_new: Annotated[bool, Query(description="Answers 409 if a study has this name.")] = False,
) -> StudyView:
    """Searches for hyperparameters, and confirms the best on new seeds."""
    study = plan.pin(database, document)
    with database.write() as session:
        return idempotency.once(
            session, document, StudyView, lambda: service.create(session, study, only_if_new)
        )


@router.post("/studies/validate", openapi_extra=_STUDY_BODY)
def validate_study(document: DocumentDep, database: DatabaseDep) -> StudyPlan:
    """Gives the space that would be searched, and creates nothing."""
    return service.validate(database, document)


@router.get("/studies")
def list_studies(
    database: DatabaseDep,
    name: Text | None = None,
    project: Text | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Offset = 0,
) -> CountedPage[StudySummary]:
    """Newest first."""
    with database.read() as session:
        return service.page(session, name, project, cursor, limit)


@router.get("/studies/{study_id}")
def get_study(study_id: str, database: DatabaseDep) -> StudyView:
    """The study's progress, and its winner once that is confirmed."""
    with database.read() as session:
        return service.get(session, study_id)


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
        return idempotency.once(session, body, StudyView, lambda: service.add_trials(session, study_id, body))


@router.get("/studies/{study_id}/importances")
def get_importances(study_id: str, database: DatabaseDep) -> Importances:
    """How much each hyperparameter sets the top quarter of the complete trials apart."""
    return service.importances(database, study_id)


@router.get(
    "/studies/{study_id}/trials.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
def export_trials(study_id: str, database: DatabaseDep) -> Response:
    """The trials and their hyperparameters, as CSV."""
    with database.read() as session:
        name, text = service.trials_csv(session, study_id)
    return Response(text, headers=saved_as(name), media_type="text/csv")


@router.get("/studies/{study_id}/trials/{which}")
def get_trial(study_id: str, which: Which, database: DatabaseDep) -> TrialDetails:
    """The trial, with a `submission` that `POST /experiments` takes as it is."""
    with database.read() as session:
        return trial_values.details(session, study_id, which)


@router.post("/studies/{study_id}/trials/{which}/experiment", status_code=201)
def train_trial(
    study_id: str,
    which: Which,
    database: DatabaseDep,
    idempotency: IdempotencyDep,
    body: Adoption | None = None,
) -> ExperimentView:
    """Trains the trial's values as an ordinary experiment, with checkpoints, a score and a video."""
    return trial_values.train(database, study_id, which, body or Adoption(), idempotency)


@router.post("/studies/{study_id}/trials/{which}/preset", status_code=201)
def save_trial_as_preset(
    study_id: str, which: Which, body: PresetName, database: DatabaseDep, idempotency: IdempotencyDep
) -> PresetInfo:
    """Any spec of the same algorithm can then say `preset: NAME`."""
    with database.write() as session:
        return idempotency.once(
            session, body, PresetInfo, lambda: trial_values.save_preset(session, study_id, which, body.name)
        )


def _add_steering_route(action: service.StudyAction, description: str) -> None:
    path = f"/studies/{{study_id}}/{action}"

    @router.post(path, status_code=202, name=f"{action}_study", description=description)
    def steer(study_id: str, database: DatabaseDep) -> StudyView:
        return service.steer(database, study_id, action)


_add_steering_route("pause", "Its trials save their state and free their slots, and no more begin.")
_add_steering_route("resume", "Takes a paused study on from where its trials stopped.")
_add_steering_route("cancel", "Stops its trials, until a retry. Those that have ended are kept.")
_add_steering_route("retry", "Takes a cancelled study, and any cancelled trial, on from where it stopped.")
_add_steering_route("conclude", "Ends the search, confirms the best complete trials and names the winner.")
