"""From a request to a study that workers will take up."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError
from sqlalchemy.orm import Session

from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.experiments import submissions
from rldeck.features.studies.space import ARGUMENT, argument_variants, built_in_space, read_space
from rldeck.schemas.requests.dimensions import Space, grid_size
from rldeck.schemas.requests.studies import MAX_SEEDS_PER_TRIAL, MAX_TRIALS, StudyRequest
from rldeck.spec import Catalogue, FieldError, Resolution, Spec, SpecError
from rldeck.spec.catalogue import needed_plugins
from rldeck.spec.code import names_in
from rldeck.spec.errors import field_errors, show
from rldeck.spec.info_metrics import reduction_of
from rldeck.store.database import Database
from rldeck.store.tables import Study

# Below an experiment's default, so that a long search never keeps a colleague waiting.
DEFAULT_PRIORITY = -10


def pin(database: Database, document: Mapping[str, Any]) -> Study:
    """The study, pinned to its plugins as they were last saved. Call it in no transaction."""
    request, pinner = _read(document), Pinner(database)
    with _within_spec():
        untuned = submissions.pin(pinner, request.spec, also=names_in(request.space))
    with database.read() as session:
        study = check(session, document, pinner.catalogue)
    code = untuned.code
    if code and code.plugins and (variants := argument_variants(untuned.spec, study.space)):
        code = pinner.code_for_training(untuned.spec, names_in(study.space), variants)
    study.code = code.model_dump(mode="json") if code else None
    study.warnings = list(dict.fromkeys([*untuned.warnings, *study.warnings]))
    return study


def check(session: Session, document: Mapping[str, Any], catalogue: Catalogue) -> Study:
    """The study that the document asks for, not yet stored."""
    request = _read(document)
    # Trials are resolved from this alone, so it holds what a saved preset or a trained agent brings along.
    submission = submissions.spelled_out(session, request.spec)
    untuned = _untuned(session, submission, catalogue)
    cautions: list[str] = []
    if any(name.removeprefix("hyperparams.").startswith(ARGUMENT) for name in request.space or ()):
        fields, cautions = _for_searched_arguments(request, untuned.spec)
        submission = {**submission, **fields}
        untuned = _untuned(session, submission, catalogue)
    spec = untuned.spec
    space = (
        built_in_space(spec, submission, catalogue)
        if request.space is None
        else read_space(request.space, submission, catalogue)
    )
    if errors := [*_spec_errors(request, untuned), *_grid_errors(request, space)]:
        raise SpecError(errors)
    own_environment = {key: info for key, info in catalogue.environments.items() if key == spec.env_id}
    own_algorithm = {key: info for key, info in catalogue.algorithms.items() if key == spec.algo}
    needed = catalogue.model_copy(
        update={
            "environments": own_environment,
            "algorithms": own_algorithm,
            "unavailable": {},
            "plugins": tuple(needed_plugins(catalogue.plugins, [f"env:{spec.env_id}"])),  # it may take files
        }
    )
    return Study(
        **request.model_dump(exclude={"spec", "name", "space"}),
        name=request.name or untuned.name,
        project=untuned.project,
        submission={**submission, "n_timesteps": spec.n_timesteps},
        spec=spec.model_dump(mode="json"),
        catalogue=needed.model_dump(mode="json"),
        space={name: each.model_dump(mode="json", exclude_none=True) for name, each in space.items()},
        seeds=untuned.seeds,
        priority=untuned.priority if "priority" in submission else DEFAULT_PRIORITY,
        warnings=[*untuned.warnings, *cautions, *_too_long_rollouts(spec, space)],
    )


def _read(document: Mapping[str, Any]) -> StudyRequest:
    try:
        return StudyRequest.model_validate(document)
    except ValidationError as error:
        raise SpecError(field_errors(error)) from None


def _untuned(session: Session, submission: Mapping[str, Any], catalogue: Catalogue) -> Resolution:
    with _within_spec():
        return submissions.check(session, submission, catalogue)


@contextmanager
def _within_spec() -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise SpecError(
            FieldError(f"spec.{each.field}".rstrip("."), each.message) for each in error.errors
        ) from None


def _for_searched_arguments(request: StudyRequest, spec: Spec) -> tuple[dict[str, Any], list[str]]:
    """Fields to state, and warnings. By returns of their own, the trial that pays itself most would win."""
    fields = {"env_kwargs": spec.env_kwargs}
    if spec.script and not (request.metric or request.tag):
        message = (
            "A script's trials are judged as they train, each with its own rewards. Give a tag or a metric."
        )
        raise SpecError([FieldError("space", message)])
    if spec.eval_env_kwargs is not None:
        return fields, []
    if request.metric or request.tag:
        return fields, [
            "Each trial is evaluated with its own env_kwargs, so one that makes the task easier will win. "
            "If they change more than the reward, give eval_env_kwargs."
        ]
    return fields | {"eval_env_kwargs": spec.env_kwargs}, [
        "Trials train with the env_kwargs that are searched, and are all evaluated with the spec's own, so "
        "that their returns can be compared. Give a metric or eval_env_kwargs to judge them otherwise."
    ]


def _too_long_rollouts(spec: Spec, space: Space) -> Iterator[str]:
    if "n_steps" in space and spec.hyperparams.rollout_size and spec.n_timesteps:
        most = spec.n_timesteps // spec.hyperparams.n_envs
        if any(isinstance(value, int) and value > most for value in space["n_steps"].examples()):
            yield (
                f"With n_steps above {most:,}, a trial's budget ends before its first update, "
                "so it scores as an untrained policy."
            )


def _spec_errors(request: StudyRequest, untuned: Resolution) -> Iterator[FieldError]:
    spec = untuned.spec
    if spec.n_timesteps is None:
        yield FieldError("spec.n_episodes", "Trials are compared at equal steps. Give n_timesteps instead.")
    elif request.n_evaluations > spec.n_timesteps:
        yield FieldError("n_evaluations", f"Must be at most the budget of {spec.n_timesteps} steps.")
    if request.tag and not spec.script:
        yield FieldError("tag", f"It is for scripts. Trials of {spec.algo} are judged by their evaluations.")
    if request.metric and (request.tag or spec.script == "command"):
        yield FieldError("metric", "A script that is judged by a tag, as every command is, takes no metric.")
    elif request.metric and reduction_of(spec.info_metrics, request.metric) is None:
        yield FieldError("metric", f"The spec's info_metrics leave {show(request.metric)} out.")
    if len(untuned.seeds) > MAX_SEEDS_PER_TRIAL:
        yield FieldError("spec.seeds", f"A trial has at most {MAX_SEEDS_PER_TRIAL} seeds.")
    if spec.trained_agent and not spec.trained_agent.reset_num_timesteps:
        yield FieldError("spec.trained_agent.reset_num_timesteps", "Trials count their steps from 0.")


def _grid_errors(request: StudyRequest, space: Space) -> Iterator[FieldError]:
    if request.sampler != "grid":
        return
    if request.space is None:
        yield FieldError("space", "The grid sampler needs a space, with a list of values for each name.")
    elif continuous := [name for name, each in space.items() if each.size is None]:
        for name in continuous:
            yield FieldError(f"space.{name}", "The grid sampler needs a list of values, or a step.")
    elif (size := grid_size(space)) > MAX_TRIALS:
        yield FieldError("space", f"This grid has {size:,} points; the limit is {MAX_TRIALS:,}.")
