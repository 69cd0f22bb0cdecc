"""Queues an evaluation for each seed and value. Their jobs are all that is stored of a check."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, InvalidFieldError, NotFoundError
from rldeck.features.checkpoints.evaluations.service import EVALUATE, Order, known_sums
from rldeck.features.compare.wording import as_label, quoted
from rldeck.schemas.requests.robustness import MAX_EPISODES_IN_ALL, MAX_EVALUATIONS, RobustnessRequest
from rldeck.spec import Catalogue, FieldError, SpecError, check_env_kwargs, load_spec
from rldeck.spec.code import Code
from rldeck.store import checkpoints, jobs, snapshots
from rldeck.store.seeds import one_per_seed
from rldeck.store.tables import Checkpoint, Experiment, Job, Run, new_id

# Below every other evaluation, so that none waits for a thousand of these.
_PRIORITY = -1


class Check(BaseModel):
    """What each job says of the check that it is a part of."""

    id: str
    argument: str
    checkpoint: str
    env_kwargs: dict[str, Any]
    position: int
    value: Any


class CheckOrder(Order):
    check: Check


def models_of(session: Session, experiment: Experiment, request: RobustnessRequest) -> dict[Run, Checkpoint]:
    """Of each seed that has the checkpoint. The best of an unfinished training is not yet its best."""
    if experiment.script:
        raise ConflictError(checkpoints.NO_MODEL_OF_SCRIPT)
    if experiment.spec is None:
        raise ConflictError("This experiment has metrics only. Import its models to evaluate them.")
    any_status = experiment.source != "trained" or str(request.checkpoint).isdigit()
    ready = [run for run in experiment.runs if any_status or run.status == "finished"]
    if not ready:
        raise ConflictError("No run has finished yet. Wait for one, or choose the checkpoint by its step.")
    found, refusal = {}, ""
    for run in ready:
        try:
            found[run] = checkpoints.find(session, run.id, request.checkpoint)
        except NotFoundError as error:
            refusal = f"Seed {run.seed}: {error}"
    if not found:
        raise InvalidFieldError("checkpoint", f"No seed has it. {refusal}")
    models = {run: found[run] for run in one_per_seed(found)}
    _check_size(len(models), request)
    return models


def queue(
    session: Session,
    experiment: Experiment,
    request: RobustnessRequest,
    code: Code | None,
    catalogue: Catalogue,
) -> list[Job]:
    models, spec = models_of(session, experiment, request), load_spec(experiment.spec or {})
    arguments = _arguments(request, spec.evaluation_env_kwargs)
    catalogue = snapshots.catalogue_under(session, code or snapshots.code_of(experiment), catalogue)
    _check_arguments(request, arguments, spec.env_id, catalogue)
    shared = {
        "id": new_id(),
        "argument": request.argument,
        "checkpoint": str(request.checkpoint),
        "env_kwargs": request.env_kwargs or {},
    }
    sums, queued = known_sums(experiment) if code is None else [], []
    # Seed after seed, so that a whole curve shows early, and so does a value that fails.
    for run, model in models.items():
        for position, (value, env_kwargs) in enumerate(zip(request.values, arguments, strict=True)):
            order = CheckOrder(
                purpose="robustness",
                checkpoint=model.kind,
                checkpoint_step=model.step,
                key=model.key,
                episodes=request.episodes,
                deterministic=spec.deterministic_eval
                if request.deterministic is None
                else request.deterministic,
                env_kwargs=env_kwargs,
                seed=request.seed,
                code=code,
                sums=sums,
                check=Check.model_validate(shared | {"position": position, "value": value}),
            )
            job = jobs.enqueue(session, EVALUATE, order.model_dump(mode="json"), run=run)
            job.priority = _PRIORITY
            queued.append(job)
    return queued


def _check_size(seeds: int, request: RobustnessRequest) -> None:
    if (count := seeds * len(request.values)) > MAX_EVALUATIONS:
        message = f"With {seeds:,} seeds these make {count:,} evaluations; the limit is {MAX_EVALUATIONS:,}."
        raise InvalidFieldError("values", message)
    if (episodes := count * request.episodes) > MAX_EPISODES_IN_ALL:
        message = f"{count:,} evaluations would play {episodes:,}; the limit is {MAX_EPISODES_IN_ALL:,}."
        raise InvalidFieldError("episodes", message)


def _arguments(request: RobustnessRequest, of_spec: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each value, what to lay over the spec's. That replaces whole arguments, so mappings are copied."""
    path, others = request.argument.split("."), request.env_kwargs or {}
    if not all(path):
        raise InvalidFieldError("argument", "A name must stand on each side of a dot.")
    if path[0] in others and not path[1:]:
        raise InvalidFieldError("env_kwargs", f"{quoted(path[0])} is the argument that is varied.")
    labels = list(map(as_label, request.values))
    if twice := [each for each in labels if labels.count(each) > 1]:
        raise InvalidFieldError("values", f"{quoted(twice[0])} is given twice.")
    whole = {**of_spec, **others}
    return [others | {path[0]: _with_value(whole, path, value)[path[0]]} for value in request.values]


def _with_value(mapping: Mapping[str, Any], path: Sequence[str], value: object) -> dict[str, Any]:
    key, *rest = path
    if not rest:
        return {**mapping, key: value}
    inner = {} if mapping.get(key) is None else mapping[key]
    if not isinstance(inner, Mapping):
        raise InvalidFieldError("argument", f"{quoted(key)} is no mapping, so it has no {quoted(rest[0])}.")
    return {**mapping, key: _with_value(inner, rest, value)}


def _check_arguments(
    request: RobustnessRequest, arguments: Sequence[dict[str, Any]], env_id: str, catalogue: Catalogue
) -> None:
    """Each fault is laid at the field that it came from."""
    if errors := check_env_kwargs("env_kwargs", env_id, request.env_kwargs or {}, catalogue):
        raise SpecError(errors)
    name = request.argument.partition(".")[0]
    for field, env_kwargs in (("argument", {name: None}), *(("values", each) for each in arguments)):
        if errors := check_env_kwargs(field, env_id, env_kwargs, catalogue):
            raise SpecError([FieldError(field, errors[0].message)])
