"""What is stored of an evaluation, whichever job has played it."""

import math
from typing import Any

from scipy.special import stdtrit

from rldeck.features.checkpoints.episodes.orders import Episode
from rldeck.spec import Spec, load_spec
from rldeck.store.tables import Run
from rldeck_engine import Evaluation
from rldeck_engine.envs.recording import Recording
from rldeck_worker.running_job import RunningJob

RECORDING = "episodes.npz"


def result_of(score: Evaluation) -> dict[str, Any]:
    """An evaluation job's result."""
    fields = (
        "seed",
        "deterministic",
        "mean",
        "std",
        "success_rate",
        "metrics",
        "metric_gaps",
        "returns",
        "lengths",
    )
    return {name: getattr(score, name) for name in fields} | {
        "episodes": len(score.returns),
        "ci": _interval(score),
    }


def store_recording(job: RunningJob, recording: Recording) -> str:
    """Returns its key."""
    recording.save(job.scratch / RECORDING)
    job.artifacts.move_in(job.scratch / RECORDING, job.key(RECORDING))
    return job.key(RECORDING)


def read_recording(job: RunningJob, order: Episode) -> Recording:
    with job.artifacts.fetch(order.recording or "") as path:
        return Recording.load(path, order.position)


def spec_for(job: RunningJob, order: Episode) -> Spec:
    """That of the job's run, with the arguments that the episode was played with."""
    with job.database.read() as session:
        spec = load_spec(session.get_one(Run, job.run_id).experiment.spec or {})
    return spec.model_copy(update={"eval_env_kwargs": order.env_kwargs})


def _interval(score: Evaluation) -> tuple[float, float] | None:
    freedom = len(score.returns) - 1
    if freedom == 0:
        return None
    half_width = float(stdtrit(freedom, 0.975)) * score.std / math.sqrt(freedom)
    return score.mean - half_width, score.mean + half_width
