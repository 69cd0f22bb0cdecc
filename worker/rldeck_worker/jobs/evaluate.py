"""Scores one checkpoint."""

from dataclasses import replace
from typing import Any

from rldeck.errors import UserError
from rldeck.features.checkpoints.evaluations.service import Order
from rldeck_engine import Policy
from rldeck_engine.envs import EnvError
from rldeck_engine.envs.recording import same_return
from rldeck_engine.envs.tape import Tape, is_known_to_repeat
from rldeck_engine.formats.bundle import Bundle
from rldeck_engine.plugins import PluginError
from rldeck_engine.training.policy import closing_seed
from rldeck_worker.evaluations import result_of, store_recording
from rldeck_worker.kept_models import read_kept_model
from rldeck_worker.running_job import RunningJob


def run(job: RunningJob) -> dict[str, Any]:
    order = Order.model_validate(job.payload)
    bundle = read_kept_model(job, order.key)
    try:
        return _repeat_score(job, bundle) if order.purpose == "score" else _score(job, bundle, order)
    except (EnvError, PluginError, ValueError) as error:
        raise UserError(str(error)) from error


def _score(job: RunningJob, bundle: Bundle, order: Order) -> dict[str, Any]:
    if order.under:
        theirs = {"eval_env_kwargs": order.env_kwargs, "info_metrics": order.info_metrics}
        bundle = replace(bundle, spec=bundle.spec.model_copy(update=theirs))
    seed = closing_seed(bundle.seed) if order.seed is None else order.seed
    tape = Tape(in_full=not is_known_to_repeat(bundle.spec))
    score = Policy(bundle).evaluate(
        order.episodes, seed, order.deterministic, order.env_kwargs, pause=job.pulse, tape=tape
    )
    metrics = {key: 0.0 for key in order.sums if key not in score.metric_gaps} | score.metrics
    return result_of(score) | {"metrics": metrics, "recording": store_recording(job, tape.recording())}


def _repeat_score(job: RunningJob, bundle: Bundle) -> dict[str, Any]:
    """Only the actions are kept, so that opening an episode shows whether the environment repeats at all."""
    kept, tape = bundle.score, Tape(in_full=False)
    if kept is None or kept.seed is None:
        raise UserError(
            "The seed of the evaluation behind this score is not known. Ask for a new evaluation."
        )
    score = Policy(bundle).evaluate(pause=job.pulse, tape=tape)
    if not (same_return(score.mean, kept.mean) and same_return(score.std, kept.std or 0.0)):
        raise UserError(
            f"Its episodes were not kept, and do not repeat from their seed: they scored {kept.mean:.9g} ± "
            f"{kept.std or 0:.9g}, and now score {score.mean:.9g} ± {score.std:.9g}. "
            "Ask for a new evaluation."
        )
    return result_of(score) | {"recording": store_recording(job, tape.recording())}
