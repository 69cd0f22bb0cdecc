"""From a submission to queued runs."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.features.catalogue.pinning import Names, Pinner
from rldeck.features.experiments import training_on
from rldeck.features.presets import service as presets
from rldeck.spec import Catalogue, Resolution, resolve
from rldeck.spec.submission import MAX_SEED, MAX_SEEDS
from rldeck.store import events, jobs, runs
from rldeck.store.tables import Experiment, Run
from rldeck.store.tables.experiments import StartingModel

TRAINING_RETURN_TAG = "rollout/ep_rew_mean"


def spelled_out(session: Session, submission: Mapping[str, Any]) -> Mapping[str, Any]:
    """With what a trained agent and a saved preset bring along, so that it resolves without the database."""
    return presets.expand(session, training_on.with_inherited(session, submission))


def check(
    session: Session, submission: Mapping[str, Any], catalogue: Catalogue, start: StartingModel | None = None
) -> Resolution:
    """Resolves a submission, and refuses it for all that can be known to fail."""
    resolution = resolve(spelled_out(session, submission), catalogue)
    training_on.check_fit(session, resolution.spec, start)
    return resolution


def pin(
    pinner: Pinner,
    submission: Mapping[str, Any],
    start: StartingModel | None = None,
    also: Names | None = None,
) -> Resolution:
    """Checks it against its plugins as they were last saved. It may wait, so call it in no transaction."""

    def checked(catalogue: Catalogue) -> Resolution:
        with pinner.database.read() as session:
            return check(session, submission, catalogue, start)

    resolution = pinner.resolve(submission, checked, also)
    with pinner.database.read() as session:
        return training_on.mind_code(session, resolution, start)


def create(
    session: Session, resolution: Resolution, catalogue: Catalogue, start: StartingModel | None = None
) -> Experiment:
    """Pins the spec's `trained_agent` as it is now, or to `start`, which a study pinned earlier."""
    spec = resolution.spec
    environment = catalogue.environments.get(spec.env_id)
    experiment = Experiment(
        name=resolution.name,
        project=resolution.project,
        labels=resolution.labels,
        spec=spec.model_dump(mode="json"),
        code=resolution.code.model_dump(mode="json") if resolution.code else None,
        algo=spec.algo,
        env_id=spec.env_id,
        reward_threshold=environment.reward_threshold if environment else None,
        return_tag=(spec.plugin and spec.plugin.return_tag) or TRAINING_RETURN_TAG,
        warnings=resolution.warnings,
        priority=resolution.priority,
    )
    training_on.pin_to_experiment(session, experiment, spec, start)
    session.add(experiment)
    _queue_runs(session, experiment, resolution.seeds)
    return experiment


def add_seeds(session: Session, experiment: Experiment, count: int) -> list[Run]:
    """Queues runs on the seeds that follow the experiment's highest."""
    used = _take_seeds(session, experiment)
    _require_room(used, count)
    following = ((max(used, default=-1) + step) % (MAX_SEED + 1) for step in range(1, MAX_SEEDS + 1))
    return _queue_runs(session, experiment, [seed for seed in following if seed not in used][:count])


def add_missing_seeds(session: Session, experiment: Experiment, seeds: Iterable[int]) -> None:
    used = _take_seeds(session, experiment)
    if missing := [seed for seed in seeds if seed not in used]:
        _require_room(used, len(missing))
        _queue_runs(session, experiment, missing)
        session.expire(experiment, ["runs"])  # so that they are in order


def _take_seeds(session: Session, experiment: Experiment) -> set[int]:
    """Those that it has. No other transaction adds any until this one ends."""
    if experiment.source != "trained":
        raise ConflictError("This experiment was not trained here, so it has no spec to train more seeds on.")
    training_on.require_known_start(experiment)
    runs.take_experiment(session, experiment)
    session.expire(experiment, ["runs"])
    return {run.seed for run in experiment.runs}


def _require_room(used: set[int], count: int) -> None:
    if len(used) + count > MAX_SEEDS:
        raise ConflictError(f"An experiment has at most {MAX_SEEDS:,} seeds, and this one has {len(used):,}.")


def _queue_runs(session: Session, experiment: Experiment, seeds: Iterable[int]) -> list[Run]:
    added = [Run(seed=seed) for seed in seeds]
    experiment.runs.extend(added)
    session.flush()
    jobs.enqueue_trainings(session, experiment, added)
    for run in added:
        events.announce_run(session, run)
    runs.refresh_experiment(session, experiment.id)
    return added
