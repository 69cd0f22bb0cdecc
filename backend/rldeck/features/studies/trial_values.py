"""A trial's values, as a submission or as a preset."""

from typing import Any

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, NotFoundError
from rldeck.features.presets import service as presets
from rldeck.features.studies import trials
from rldeck.features.studies.space import with_params
from rldeck.spec import Catalogue, PresetInfo, SpecError
from rldeck.store.tables import Study, Trial


def get_trial(session: Session, study: Study, which: str) -> Trial:
    """By its number, or `best`."""
    if which == "best":
        if study.winner is None:
            raise ConflictError("The study has not named a winner. Give a trial's number instead.")
        which = str(study.winner)
    is_number = which.isascii() and which.isdigit() and len(which) < 10
    trial = session.get(Trial, (study.id, int(which))) if is_number else None
    if trial is None:
        raise NotFoundError(f"The study has no trial {which[:100]!r}.")
    return trial


def submission_of(study: Study, trial: Trial) -> dict[str, Any]:
    name = trials.name_for(study, f"trial {trial.number}")
    return with_params(study.submission, trial.params) | {"name": name}


def hyperparams_of(study: Study, trial: Trial) -> dict[str, Any]:
    try:
        spec = trials.resolve_with(study, trial.params).spec
    except SpecError as error:
        raise ConflictError(f"The values of trial {trial.number} make no valid spec. {error}") from None
    defaults = type(spec.hyperparams)().model_dump(mode="json")
    del defaults["policy_kwargs"]  # whose defaults depend on other fields
    values = spec.hyperparams.model_dump(mode="json")
    return {key: value for key, value in values.items() if key not in defaults or value != defaults[key]}


def save_preset(session: Session, study: Study, trial: Trial, name: str) -> PresetInfo:
    preset = PresetInfo(
        name=name,
        algo=study.spec["algo"],
        description=f"Trial {trial.number} of the study {study.name}, on {study.spec['env_id']}.",
        n_timesteps=study.spec["n_timesteps"],
        hyperparams=hyperparams_of(study, trial),
    )
    return presets.save(session, preset, Catalogue.model_validate(study.catalogue))
