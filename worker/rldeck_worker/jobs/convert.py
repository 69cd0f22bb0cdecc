"""Writes one checkpoint as ONNX or as a Stable-Baselines3 zip."""

from typing import Any

from rldeck.errors import UserError
from rldeck.features.checkpoints.models.conversions import Order, Outcome
from rldeck_engine.formats.errors import InexpressibleError, MissingExtraError
from rldeck_engine.formats.onnx import write_onnx
from rldeck_engine.formats.sb3 import write_sb3
from rldeck_engine.plugins import PluginError
from rldeck_worker.kept_models import read_kept_model
from rldeck_worker.running_job import RunningJob


def run(job: RunningJob) -> dict[str, Any]:
    order = Order.model_validate(job.payload)
    write, name = (write_onnx, "model.onnx") if order.format == "onnx" else (write_sb3, "model-sb3.zip")
    try:
        write(read_kept_model(job, order.key), job.scratch / name)
    except InexpressibleError as error:
        return Outcome(refusal=str(error)).model_dump()
    except (MissingExtraError, PluginError) as error:
        raise UserError(str(error)) from None
    return Outcome(file=job.artifacts.put(job.scratch / name, job.key(name))).model_dump()
