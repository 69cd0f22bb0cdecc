"""Makes one video of a checkpoint, or of a random agent."""

import math
from dataclasses import asdict
from typing import Any

from rldeck.errors import NotFoundError, UserError
from rldeck.rollouts.views import Order
from rldeck.spec import Spec, load_spec
from rldeck.store.tables import Run
from rldeck_engine import Policy, load_policy
from rldeck_engine.envs import EnvError
from rldeck_engine.errors import BundleError, MismatchError
from rldeck_engine.rendering import RenderError, render_video
from rldeck_worker.running_job import RunningJob


def run(job: RunningJob) -> dict[str, Any]:
    order = Order.model_validate(job.payload)
    path = job.scratch / f"rollout.{order.options.format}"
    try:
        video = render_video(_agent(job, order), path, **order.options.model_dump())
    except (BundleError, EnvError, MismatchError, RenderError) as error:
        raise UserError(str(error)) from error
    stored = job.artifacts.put(path, job.key(path.name))
    # A JSON column cannot hold a number that is not finite.
    returns = [value if math.isfinite(value) else str(value) for value in video.returns]
    return {**asdict(video), **asdict(stored), "returns": returns}


def _agent(job: RunningJob, order: Order) -> Policy | Spec:
    if order.model is None:
        with job.database.read() as session:
            return load_spec(session.get_one(Run, job.run_id).experiment.spec or {})
    try:
        with job.artifacts.fetch(order.model.key) as bundle:
            return load_policy(bundle)
    except NotFoundError:
        gone = f"The {order.model.kind} checkpoint of step {order.model.step:,} is no longer kept."
        raise UserError(f"{gone} Ask for a current one.") from None
