"""Keeping an imported run's models. None is ever deleted for another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.transfer.imports.moves import spec_differences
from rldeck.logs.found import FoundFile
from rldeck.logs.paths import BEST_MODEL_NAME, is_side_model, name_of
from rldeck.schemas.vocabulary import CheckpointKind
from rldeck.spec import Spec
from rldeck.store import checkpoints, events
from rldeck.store.artifacts import StoredFile
from rldeck.store.tables import Checkpoint, ImportedRun, Job, Run


@dataclass
class Bundle:
    """A model that was converted to rldeck's format."""

    file: Path
    spec: Spec
    step: int
    score: float | None
    reward_threshold: float | None
    checkpoints: Mapping[str, Callable[[], "Bundle | None"]] = field(default_factory=dict)
    """By their files' digests, what converts the models that callbacks saved before it."""

    @property
    def stored_spec(self) -> dict[str, Any]:
        return self.spec.model_dump(mode="json")


def is_kept(file: FoundFile, known: ImportedRun) -> bool:
    """Whether the run has this model, under any name, as its final one or an earlier one."""
    digests = (
        digest for each in known.files.values() for digest in (each["digest"], *each.get("former", ()))
    )
    return any(map(file.has_digest, digests))


def has_room(session: Session, known: ImportedRun, bundle: Bundle) -> bool:
    """Whether this can be the run's final model: its first, or one from later in its training."""
    run = session.get_one(Run, known.run_id)
    kept = [each for each in checkpoints.of_run(session, run.id) if each.kind != "best"]
    if spec_differences(run.experiment, bundle.stored_spec) or not _is_free(kept):
        return False
    steps = [each.step for each in kept if each.step >= bundle.step]
    # A callback's last model may be of the same step as the final one.
    has_only_side_models = all(is_side_model(p) for p, file in known.files.items() if file["kind"] == "model")
    return not steps or (steps == [bundle.step] and has_only_side_models)


def _is_free(kept: list[Checkpoint]) -> bool:
    """Whether the final model could become the checkpoint of its step."""
    return len({each.step for each in kept}) == len(kept)


def keep_checkpoint(session: Session, run: Run, file: FoundFile, bundle: Bundle, stored: StoredFile) -> bool:
    """Whether it was kept, which it is not where the run has another of its kind and step."""
    kind: CheckpointKind = "best" if name_of(file.path) == BEST_MODEL_NAME else "periodic"
    rivals = select(Checkpoint.id).filter_by(run_id=run.id, kind=kind, step=bundle.step)
    if session.scalar(rivals):
        return False
    checkpoints.add(session, run.id, kind, bundle.step, stored, bundle.score)
    events.announce_run(session, run)
    return True


def keep(session: Session, run: Run, bundle: Bundle, stored: StoredFile) -> None:
    """The final model so far stays as the checkpoint of its step, and its results are named so too."""
    if former := session.scalar(select(Checkpoint).filter_by(run_id=run.id, kind="final")):
        former.kind = "periodic"
        for job in session.scalars(select(Job).filter_by(run_id=run.id)).all():
            if job.payload.get("key") == former.key and "checkpoint" in job.payload:  # an evaluation
                job.payload = job.payload | {"checkpoint": former.kind}
            elif (model := job.payload.get("model")) and model["key"] == former.key:  # a video
                job.payload = job.payload | {"model": model | {"kind": former.kind}}
        session.flush()
    checkpoints.add(session, run.id, "final", bundle.step, stored, bundle.score)
    run.step, experiment = max(run.step, bundle.step), run.experiment
    if experiment.spec is None:
        experiment.spec = bundle.stored_spec
        experiment.algo, experiment.env_id = bundle.spec.algo, bundle.spec.env_id
        experiment.reward_threshold = bundle.reward_threshold
    events.announce_run(session, run)
