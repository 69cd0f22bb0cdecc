"""Scores one checkpoint."""

import math
from dataclasses import replace
from typing import Any

from scipy.special import stdtrit

from rldeck.errors import UserError
from rldeck.features.checkpoints.evaluations.service import Order
from rldeck_engine import Evaluation, Policy
from rldeck_engine.envs import EnvError
from rldeck_engine.plugins import PluginError
from rldeck_engine.training.policy import closing_seed
from rldeck_worker.kept_models import read_kept_model
from rldeck_worker.running_job import RunningJob


def run(job: RunningJob) -> dict[str, Any]:
    order = Order.model_validate(job.payload)
    bundle = read_kept_model(job, order.key)
    if order.under:
        theirs = {"eval_env_kwargs": order.env_kwargs, "info_metrics": order.info_metrics}
        bundle = replace(bundle, spec=bundle.spec.model_copy(update=theirs))
    seed = closing_seed(bundle.seed) if order.seed is None else order.seed
    try:
        score = Policy(bundle).evaluate(
            order.episodes, seed, order.deterministic, order.env_kwargs, pause=job.pulse
        )
    except (EnvError, PluginError, ValueError) as error:
        raise UserError(str(error)) from error
    metrics = {key: 0.0 for key in order.sums if key not in score.metric_gaps} | score.metrics
    fields = ("seed", "mean", "std", "success_rate", "metric_gaps", "returns", "lengths")
    return {name: getattr(score, name) for name in fields} | {"metrics": metrics, "ci": _interval(score)}


def _interval(score: Evaluation) -> tuple[float, float] | None:
    freedom = len(score.returns) - 1
    if freedom == 0:
        return None
    half_width = float(stdtrit(freedom, 0.975)) * score.std / math.sqrt(freedom)
    return score.mean - half_width, score.mean + half_width
