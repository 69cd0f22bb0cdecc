"""Training on from a run: what its model brings along, what must fit, and which checkpoint is meant.

The checkpoint is pinned at submission, so that every seed starts alike.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, NotFoundError
from rldeck.schemas.answers.experiments import StartingPoint, TrainedFrom
from rldeck.spec import (
    FieldError,
    Resolution,
    Spec,
    SpecError,
    TrainedAgent,
    load_spec,
)
from rldeck.spec.checks import networks_errors
from rldeck.spec.code import environment_names
from rldeck.spec.presets import overlay
from rldeck.store import checkpoints, runs, snapshots
from rldeck.store.needed_files import may_lock
from rldeck.store.tables import Checkpoint, Experiment, Run, Study
from rldeck.store.tables.experiments import StartingModel, script_in
from rldeck.text import listed

# A model understands only observations that are prepared as its own were.
_INHERITED = ("env_wrapper", "frame_stack", "normalize")
_NO_REPLAY_BUFFER = (
    "That run kept no replay buffer. A finished run has one only with `save_replay_buffer: true`."
)


def with_inherited(session: Session, submission: Mapping[str, Any]) -> Mapping[str, Any]:
    """The source run's settings go before the preset's, and the submission's own before both."""
    agent, own = submission.get("trained_agent"), submission.get("hyperparams") or {}
    if not (isinstance(agent, dict) and isinstance(own, dict) and str(agent.get("run")).isalnum()):
        return submission
    source = _spec_of_source(session, str(agent.get("run")))
    if source is None:
        return submission
    if script_in(source):
        raise SpecError([FieldError("trained_agent.run", checkpoints.NO_MODEL_OF_SCRIPT)])
    inherited = {name: source["hyperparams"][name] for name in _INHERITED}
    spelled_out = {**submission, "hyperparams": overlay(inherited, own)}
    # An Atari model's actions last for as many frames as they did in its training.
    env_kwargs = submission.get("env_kwargs") or {}
    if "frameskip" in source["env_kwargs"] and isinstance(env_kwargs, dict):
        spelled_out["env_kwargs"] = {"frameskip": source["env_kwargs"]["frameskip"]} | env_kwargs
    return spelled_out


def check_fit(session: Session, spec: Spec, start: StartingModel | None) -> None:
    """Against `start`, where a study has pinned one."""
    if spec.trained_agent is None:
        return
    start = start or find(session, spec.trained_agent)
    if start.spec and (errors := list(_misfits(spec, load_spec(start.spec)))):
        raise SpecError(errors)


def mind_code(session: Session, resolution: Resolution, start: StartingModel | None) -> Resolution:
    """The model goes on under today's code. Where its own was another, the experiment says so."""
    spec, ours = resolution.spec, resolution.code
    if spec.trained_agent is None or ours is None:
        return resolution
    start = start or find(session, spec.trained_agent)
    if (theirs := snapshots.code_of(start)) is None:
        return resolution
    changed = ours.changed_since(theirs)
    if spec.trained_agent.replay_buffer and ours.only(environment_names(spec)).changed_since(theirs):
        message = (
            f"{listed(changed)} changed after that run, so its buffer holds the rewards and dynamics of "
            "other code. Leave the buffer out."
        )
        raise SpecError([FieldError("trained_agent.replay_buffer", message)])
    warning = (
        f"Its starting model was trained on another version of {listed(changed)}. It goes on with today's."
    )
    return replace(resolution, warnings=[*resolution.warnings, warning]) if changed else resolution


def pin_to_experiment(
    session: Session, experiment: Experiment, spec: Spec, start: StartingModel | None
) -> None:
    """Pins the spec's `trained_agent` as it is now, or to `start`, which a study pinned earlier."""
    if spec.trained_agent:
        pin = _copy_of(start) if start else find(session, spec.trained_agent)
        experiment.starting_model = pin
        experiment.spec = _naming(session, pin, spec.model_dump(mode="json"))


def pin_to_study(session: Session, study: Study) -> None:
    """Its trials and confirmations are queued over time, and all start from this."""
    if agent := load_spec(study.spec).trained_agent:
        start = find(session, agent)
        start.study_id = study.id
        session.add(start)
        study.spec = _naming(session, start, study.spec)
        study.submission = _naming(session, start, study.submission)


def of_study(session: Session, study_id: str) -> StartingModel | None:
    return session.scalar(select(StartingModel).filter_by(study_id=study_id))


def require_known_start(experiment: Experiment) -> None:
    start = experiment.starting_model
    if (experiment.spec or {}).get("trained_agent") and (start is None or start.presumed):
        raise ConflictError(
            "The model that this experiment's seeds began from was not kept, so more seeds would not be "
            "like them. Start a new experiment instead."
        )


def starting_points(session: Session, run: Run) -> list[StartingPoint]:
    return list(map(_starting_point, _offered_by(session, run)))


def trained_from(experiment: Experiment) -> TrainedFrom | None:
    start = experiment.starting_model if (experiment.spec or {}).get("trained_agent") else None
    if start is None:
        return None
    source = start.source.experiment if start.source else None
    return TrainedFrom.of(
        start,
        **_starting_point(start).model_dump(),
        experiment_name=source.name if source else start.experiment_name,
        deleted=source is None or source.deleted_at is not None,
    )


def _starting_point(start: StartingModel) -> StartingPoint:
    return StartingPoint.of(
        start, optimizer=bool(start.state_key), replay_buffer=bool(start.replay_buffer_key)
    )


def find(session: Session, agent: TrainedAgent) -> StartingModel:
    """Not yet stored. A step that its run no longer has is found for as long as anything starts from it."""
    pinned = _pinned_by_others(session, agent)
    try:
        start = _in_run(session, agent)
    except SpecError:
        if pinned is None:
            raise
        start = pinned
    if pinned and pinned.state_key and not start.state_key:  # the run has since moved on from that state
        start = pinned
    if not agent.replay_buffer:
        start.replay_buffer_key = None
    elif start.replay_buffer_key is None:
        raise SpecError([FieldError("trained_agent.replay_buffer", _NO_REPLAY_BUFFER)])
    return start


def _offered_by(session: Session, run: Run) -> list[StartingModel]:
    """All that a training can start from, with the default first: where the run is."""
    kept = [_of_checkpoint(run, row) for row in reversed(checkpoints.of_run(session, run.id))]
    if run.status == "finished":
        usual = checkpoints.find(session, run.id).key if kept else None
        return sorted(kept, key=lambda start: start.model_key != usual)
    state = _state_key(run)
    latest = [_new(run, kind="latest", step=run.checkpoint_step or 0, state_key=state)] if state else []
    return sorted([*latest, *kept], key=lambda start: -start.step)


def _copy_of(start: StartingModel) -> StartingModel:
    """For another holder."""
    own = ("id", "experiment_id", "study_id", "presumed")
    names = (column.key for column in inspect(StartingModel).column_attrs if column.key not in own)
    return StartingModel(**{name: getattr(start, name) for name in names}, presumed=False)


def _naming(session: Session, start: StartingModel, fields: Mapping[str, Any]) -> dict[str, Any]:
    """A spec or submission whose `trained_agent` says the step, and so goes on meaning this model.

    Where an upload has an earlier model of that step too, the step names that one, and `final` never changes.
    """
    earlier = select(Checkpoint.id).filter_by(run_id=start.run_id, kind="periodic", step=start.step)
    is_shared = start.kind == "final" and session.scalar(earlier.join(Run).where(Run.source.is_not(None)))
    name = "final" if is_shared else start.step
    return {**fields, "trained_agent": {**fields["trained_agent"], "checkpoint": name}}


def _spec_of_source(session: Session, run_id: str) -> dict[str, Any] | None:
    if run := session.get(Run, run_id):
        return run.experiment.spec
    pin = session.scalars(select(StartingModel).filter_by(run_id=run_id).limit(1)).first()
    return pin.spec if pin else None


def _in_run(session: Session, agent: TrainedAgent) -> StartingModel:
    if may_lock(session):  # until the pin is committed, the run can give up none of its files
        session.get(Run, agent.run, with_for_update={"read": True}, populate_existing=True)
    try:
        run = runs.get_run(session, agent.run)
    except NotFoundError as error:
        raise SpecError([FieldError("trained_agent.run", str(error))]) from None
    offered = _offered_by(session, run)
    latest = next((start for start in offered if start.kind == "latest"), None)
    # A replay buffer goes with the weights that it was saved with, where there is the choice.
    if latest and (agent.checkpoint == latest.step or (agent.checkpoint is None and agent.replay_buffer)):
        return latest
    if offered and agent.checkpoint is None:
        return offered[0]
    try:
        return _of_checkpoint(run, checkpoints.find(session, run.id, agent.checkpoint))
    except NotFoundError as error:
        where = f" Name none to go on from where the run is, at step {offered[0].step:,}." if latest else ""
        raise SpecError([FieldError("trained_agent.checkpoint", f"{error}{where}")]) from None


def _pinned_by_others(session: Session, agent: TrainedAgent) -> StartingModel | None:
    if not isinstance(agent.checkpoint, int):
        return None
    query = select(StartingModel).filter_by(run_id=agent.run, step=agent.checkpoint)
    found = session.scalars(query.with_for_update(read=True) if may_lock(session) else query)
    fullest = max(found, key=lambda each: (bool(each.replay_buffer_key), bool(each.state_key)), default=None)
    return _copy_of(fullest) if fullest else None


def _of_checkpoint(run: Run, row: Checkpoint) -> StartingModel:
    state = _state_key(run) if run.checkpoint_step == row.step else None
    return _new(run, kind=row.kind, step=row.step, model_key=row.key, state_key=state)


def _new(run: Run, **fields: Any) -> StartingModel:
    experiment = run.experiment
    return StartingModel(
        run_id=run.id,
        experiment_name=experiment.name,
        seed=run.seed,
        spec=experiment.spec,
        code=experiment.code,
        replay_buffer_key=_replay_buffer_key(run),
        presumed=False,
        **fields,
    )


def _state_key(run: Run) -> str | None:
    recovery = run.recovery or {}
    return None if recovery.get("reported_missing") else recovery.get("key")


def _replay_buffer_key(run: Run) -> str | None:
    """Until an off-policy run finishes, its state holds the buffer."""
    if run.status == "finished":
        return (run.recovery or {}).get("replay_buffer")
    # By its field, since a stored spec is also read where its algorithm's plugin is gone.
    has_buffer = "replay_buffer_class" in (run.experiment.spec or {}).get("hyperparams", {})
    return _state_key(run) if has_buffer else None


def _misfits(spec: Spec, source: Spec) -> Iterator[FieldError]:
    yield from networks_errors(spec, source)
    if spec.hyperparams.frame_stack != source.hyperparams.frame_stack:
        yield FieldError(
            "hyperparams.frame_stack", f"That run's is {source.hyperparams.frame_stack}, and must stay."
        )
    if _normalises(spec) != _normalises(source):
        seen = "normalised" if _normalises(source) else "raw"
        yield FieldError("hyperparams.normalize", f"That run's model understands only {seen} observations.")
    elif _normalises_first(spec) != _normalises_first(source):
        when = "before" if _normalises_first(source) else "after"
        message = f"That run's model normalises frames {when} it stacks them, and that must stay."
        yield FieldError("hyperparams.normalize.before_stacking", message)


def _normalises(spec: Spec) -> bool:
    return bool(spec.hyperparams.normalize and spec.hyperparams.normalize.norm_obs)


def _normalises_first(spec: Spec) -> bool:
    normalize = spec.hyperparams.normalize
    return bool(
        normalize and normalize.norm_obs and normalize.before_stacking and spec.hyperparams.frame_stack > 1
    )
