"""Makes one video: of a checkpoint, of a random agent, or of an evaluation's episode."""

from dataclasses import asdict
from typing import Any

from rldeck.errors import UserError
from rldeck.features.checkpoints.episodes.orders import VideoOrder
from rldeck.features.checkpoints.videos.service import Order, result_of
from rldeck.spec import Spec, load_spec
from rldeck.store.tables import Run
from rldeck_engine import Policy
from rldeck_engine.envs import EnvError
from rldeck_engine.errors import BundleError, MismatchError
from rldeck_engine.plugins import PluginError
from rldeck_engine.rendering import RenderError, render_video
from rldeck_engine.traces.filming import film_episode
from rldeck_engine.traces.replaying import TraceError
from rldeck_worker.evaluations import read_recording, spec_for
from rldeck_worker.kept_models import read_kept_model
from rldeck_worker.running_job import RunningJob


def run(job: RunningJob) -> dict[str, Any]:
    try:
        return _film_episode(job) if "episode" in job.payload else _film_rollout(job)
    except (BundleError, EnvError, MismatchError, PluginError, RenderError, TraceError) as error:
        raise UserError(str(error)) from error


def _film_rollout(job: RunningJob) -> dict[str, Any]:
    order = Order.model_validate(job.payload)
    path = job.scratch / f"rollout.{order.options.format}"
    video = render_video(_agent(job, order), path, pause=job.pulse, **order.options.model_dump())
    return result_of(asdict(video), job.artifacts.put(path, job.key(path.name)))


def _film_episode(job: RunningJob) -> dict[str, Any]:
    order = VideoOrder.model_validate(job.payload)
    path = job.scratch / f"episode.{order.options.format}"
    film_episode(
        spec_for(job, order), read_recording(job, order), order.position, path, order.options, job.pulse
    )
    return asdict(job.artifacts.put(path, job.key(path.name)))


def _agent(job: RunningJob, order: Order) -> Policy | Spec:
    if order.model is None:
        with job.database.read() as session:
            return load_spec(session.get_one(Run, job.run_id).experiment.spec or {})
    return Policy(read_kept_model(job, order.model.key))
