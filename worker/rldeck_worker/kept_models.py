"""Reading a checkpoint's model in a job."""

from rldeck.errors import UserError
from rldeck_engine.errors import BundleError
from rldeck_engine.formats.bundle import Bundle, read_bundle
from rldeck_worker.running_job import RunningJob


def read_kept_model(job: RunningJob, key: str) -> Bundle:
    try:
        with job.artifacts.fetch(key) as path:
            return read_bundle(path)
    except BundleError as error:
        raise UserError(str(error)) from None
