"""A trial's values: shown, trained as an experiment, or saved as a preset."""

import json
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, NotFoundError
from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.experiments import submissions, training_on
from rldeck.features.experiments.overview import experiment_view
from rldeck.features.presets import service as presets
from rldeck.features.studies import trials
from rldeck.features.studies.results import trial_view
from rldeck.features.studies.space import ARGUMENT, with_params
from rldeck.schemas.answers.experiments import ExperimentView
from rldeck.schemas.answers.studies import TrialDetails
from rldeck.schemas.requests.studies import Adoption
from rldeck.spec import Catalogue, PresetInfo, SpecError
from rldeck.store import snapshots
from rldeck.store.database import Database
from rldeck.store.idempotency import Idempotency
from rldeck.store.tables import Study, Trial
from rldeck.text import listed


def details(session: Session, study_id: str, which: str) -> TrialDetails:
    study, trial = _find(session, study_id, which)
    return TrialDetails.of(
        trial_view(trial), hyperparams=_hyperparams_of(study, trial), submission=_submission_of(study, trial)
    )


def train(
    database: Database, study_id: str, which: str, adoption: Adoption, idempotency: Idempotency
) -> ExperimentView:
    pinner, changes = Pinner(database), adoption.model_dump(exclude_none=True)
    with database.read() as session:
        submission = _submission_of(*_find(session, study_id, which)) | changes
        start = training_on.of_study(session, study_id)
        tuned_on = snapshots.code_of(trials.get_study(session, study_id))
    resolution = submissions.pin(pinner, submission, start)
    if resolution.code and tuned_on and (changed := resolution.code.changed_since(tuned_on)):
        warning = f"These values were tuned on another version of {listed(changed)}. It runs on today's."
        resolution = replace(resolution, warnings=[*resolution.warnings, warning])
    with database.write() as session:

        def create() -> ExperimentView:
            return experiment_view(submissions.create(session, resolution, pinner.catalogue, start))

        return idempotency.once(session, changes, ExperimentView, create)


def save_preset(session: Session, study_id: str, which: str, name: str) -> PresetInfo:
    study, trial = _find(session, study_id, which)
    origin = f"Trial {trial.number} of the study {study.name}, on {study.spec['env_id']}."
    if arguments := [
        f"{key}={json.dumps(value)}" for key, value in trial.params.items() if key.startswith(ARGUMENT)
    ]:
        origin += f" It also had {listed(arguments)}, which a preset cannot hold."
    preset = PresetInfo(
        name=name,
        algo=study.spec["algo"],
        description=origin,
        n_timesteps=study.spec["n_timesteps"],
        hyperparams=_hyperparams_of(study, trial),
    )
    return presets.save(session, preset, Catalogue.model_validate(study.catalogue))


def _find(session: Session, study_id: str, which: str) -> tuple[Study, Trial]:
    """By its number, or `best`."""
    study = trials.get_study(session, study_id)
    if which == "best":
        if study.winner is None:
            raise ConflictError("The study has not named a winner. Give a trial's number instead.")
        which = str(study.winner)
    is_number = which.isascii() and which.isdigit() and len(which) < 10
    trial = session.get(Trial, (study.id, int(which))) if is_number else None
    if trial is None:
        raise NotFoundError(f"The study has no trial {which[:100]!r}.")
    return study, trial


def _submission_of(study: Study, trial: Trial) -> dict[str, Any]:
    name = trials.name_for(study, f"trial {trial.number}")
    catalogue = Catalogue.model_validate(study.catalogue)
    return with_params(study.submission, trial.params, catalogue) | {"name": name}


def _hyperparams_of(study: Study, trial: Trial) -> dict[str, Any]:
    try:
        spec = trials.resolve_with(study, trial.params).spec
    except SpecError as error:
        raise ConflictError(f"The values of trial {trial.number} make no valid spec. {error}") from None
    defaults = type(spec.hyperparams)().model_dump(mode="json")
    defaults.pop("policy_kwargs", None)  # whose defaults depend on other fields
    values = spec.hyperparams.model_dump(mode="json")
    if "action_masking" not in (_submission_of(study, trial).get("hyperparams") or {}) and not spec.script:
        values.pop("action_masking", None)  # it followed from the environment, and not from the values
    return {key: value for key, value in values.items() if key not in defaults or value != defaults[key]}
