"""Moving runs that were made elsewhere from one experiment to another."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.store import events, runs
from rldeck.store.tables import Checkpoint, Experiment, Job, Run

INHERITED = ("config", "algo", "env_id", "reward_threshold", "return_tag")


def free_seed(session: Session, experiment: Experiment, wanted: int | None) -> int:
    session.flush()
    seeds = select(Run.seed).where(Run.experiment_id == experiment.id)
    if wanted is not None and session.scalar(seeds.where(Run.seed == wanted).limit(1)) is None:
        return wanted
    taken = set(session.scalars(seeds))
    return next(seed for seed in count() if seed not in taken)


def spec_differences(experiment: Experiment, spec: dict[str, Any]) -> str:
    """Names what keeps a model of this spec out. Runs are played and trained on by their experiment's."""
    return "" if experiment.spec is None else playing_differences(experiment.spec, spec)


def playing_differences(one: dict[str, Any], other: dict[str, Any]) -> str:
    ours, theirs = _how_it_plays(one), _how_it_plays(other)
    return " and ".join(name for name in ours if ours[name] != theirs[name])


def _how_it_plays(spec: dict[str, Any]) -> dict[str, Any]:
    hyperparams = spec["hyperparams"]
    return {name: spec[name] for name in ("algo", "env_id", "env_kwargs")} | {
        "env_wrapper": hyperparams["env_wrapper"],
        "frame_stack": hyperparams["frame_stack"],
        "normalize": hyperparams["normalize"] and [hyperparams["normalize"].get("before_stacking", False)],
    }


def move(session: Session, chosen: Sequence[Run], target: Experiment) -> None:
    """A run keeps its seed where that is free. An experiment that is left empty is removed."""
    origins = {run.experiment for run in chosen} - {target}
    if any(experiment.source == "trained" for experiment in (*origins, target)):
        raise ConflictError(
            "The runs of an experiment that is trained here share its spec, and cannot change."
        )
    session.flush()
    moving = [run for run in dict.fromkeys(chosen) if run.experiment is not target]
    run_ids = [run.id for run in moving]
    with_models = set(session.scalars(select(Checkpoint.run_id).where(Checkpoint.run_id.in_(run_ids))))
    taken = set(session.scalars(select(Run.seed).filter_by(experiment_id=target.id)))
    free = (seed for seed in count() if seed not in taken)
    for run in moving:
        spec = run.experiment.spec
        if spec and run.id in with_models:
            if unlike := spec_differences(target, spec):
                raise ConflictError(
                    f"The model of the run {run.id!r} differs in {unlike} from those of {target.name!r}. "
                    "Keep them as two experiments, which can be compared."
                )
            if target.spec is None:
                target.spec, target.algo, target.env_id = spec, spec["algo"], spec["env_id"]
        for field in INHERITED:
            if getattr(target, field) is None:
                setattr(target, field, getattr(run.experiment, field))
        # A number that it was trained with stays.
        if run.seed in taken and (run.config or {}).get("seed") != run.seed:
            run.seed = next(free)
        taken.add(run.seed)
        run.experiment = target
        events.announce_run(session, run)
    # Jobs are locked before their runs.
    with session.no_autoflush:
        session.execute(update(Job).where(Job.run_id.in_(run_ids)).values(experiment_id=target.id))
    for experiment in (*origins, target):
        refresh_or_remove(session, experiment.id)


def refresh_or_remove(session: Session, experiment_id: str) -> None:
    runs.refresh_experiment(session, experiment_id)
    events.announce_experiment(session, experiment_id)  # a refresh that is held back would find it gone
    session.flush()
    session.execute(delete(Experiment).where(Experiment.id == experiment_id, ~Experiment.runs.any()))
