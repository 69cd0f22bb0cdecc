"""The score that goes with a download: that of the actions which its format plays."""

from sqlalchemy.orm import Session

from rldeck.features.checkpoints.evaluations.service import find_rescore
from rldeck.features.checkpoints.models.conversions import Format
from rldeck.spec import Spec
from rldeck.store.tables import Checkpoint, Job


def plays_deterministically(spec: Spec, format_: Format) -> bool:
    return format_ == "onnx" or spec.deterministic_eval


def needs_own_score(spec: Spec, checkpoint: Checkpoint, format_: Format) -> bool:
    """Whether the checkpoint's score was of sampled actions, which this format does not play."""
    was_sampled = checkpoint.kind == "best_training" or not spec.deterministic_eval
    return checkpoint.score is not None and was_sampled and plays_deterministically(spec, format_)


def score_of(
    session: Session, spec: Spec, checkpoint: Checkpoint, format_: Format
) -> tuple[float | None, Job | None]:
    """The mean return, and the evaluation behind it unless training measured it."""
    own = needs_own_score(spec, checkpoint, format_)
    job = find_rescore(session, checkpoint, "deterministic_rescore" if own else "best_rescore")
    if job and job.result:
        return job.result["mean"], job
    return (None, job) if own else (checkpoint.score, None)
