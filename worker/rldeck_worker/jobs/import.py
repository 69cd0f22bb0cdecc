# ruff: noqa: N999  (a job's module is named after its kind)
"""Reads an upload of logs and models into runs."""

import hashlib
from pathlib import Path

import pyarrow as pa

from rldeck.errors import UserError
from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.transfer.imports.bundles import Bundle
from rldeck.features.transfer.imports.earlier_runs import Earlier
from rldeck.features.transfer.imports.rescues import rejoin
from rldeck.features.transfer.imports.storer import Storer
from rldeck.features.transfer.imports.uploads import ImportTask, uploaded_files
from rldeck.logs.events import scan
from rldeck.logs.found import FoundRun, Report
from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.reader import read_logs
from rldeck.schemas.answers.transfer import ImportResult
from rldeck.store.tables import new_id
from rldeck_worker.job_code import load_as_saved
from rldeck_worker.model_import import convert_model
from rldeck_worker.running_job import JobStopped, RunningJob

_MODEL_SETTINGS = ("algo", "env_id", "env_kwargs", "hyperparams", "n_timesteps")


def warm_up() -> None:
    scan.warm_up()
    pa.array([""])  # Arrow's first array imports pandas, where that is installed


def run(job: RunningJob) -> None:
    task = ImportTask.model_validate(job.payload)
    try:
        _import(job, task)
    except UploadError as error:
        job.artifacts.delete(task.folder)
        raise UserError(str(error)) from None
    job.artifacts.delete(task.folder)


def _import(job: RunningJob, task: ImportTask) -> None:
    options = task.options
    with job.database.read() as session:
        earlier = Earlier(session, options.project)
    with read_logs(
        uploaded_files(job.artifacts, task.folder),
        mapping=options.mapping,
        known_sizes=earlier.sizes,
        known_seeds=earlier.seeds,
        split=False,
        root_name=options.name or "",
        limits=Limits(unpacked_bytes=job.settings.max_unpacked_size),
        scratch=job.scratch,
        pulse=job.pulse,
    ) as logs:
        report = logs.report
        rejoined, others = rejoin(logs.runs, job.write, job.artifacts, report)
        if any(each.model for each in others):
            load_as_saved(job)
        found = [(each, _convert(job, each, options.env_id, report)) for each in others]
        if not rejoined and not any(
            bundle or each.series or each.has_media or each.hyperparams for each, bundle in found
        ):
            raise UploadError(" ".join(report.warnings[-5:]))
        storer = Storer(job.id, job.database, job.write, job.artifacts, options, report)
        try:
            runs = storer.store([(each, bundle) for each, bundle in found if each.files], logs.spool)
        except (Exception, JobStopped):
            with job.write():  # an attempt that was replaced must not remove its successor's runs
                pass
            storer.discard()
            raise
    result = ImportResult(
        runs=rejoined + runs, warnings=report.warnings, notes=report.notes, skipped=report.skipped
    )
    with job.finishing(result.model_dump(mode="json")) as session:
        storer.commit(session)


def _digest(file: Path | None) -> str:
    if file is None:
        return ""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _convert(job: RunningJob, found: FoundRun, env_id: str | None, report: Report) -> Bundle | None:
    if found.model is None:
        return None
    job.pulse()
    file, catalogue = job.scratch / f"{new_id()}.zip", current_catalogue(job.database)
    try:
        converted = convert_model(found.model, env_id, file, catalogue)
    except ValueError as error:
        report.warn(found.model.path, f"skipped this model: {error}")
        # Forgotten, so that it is tried again when it comes with what it lacked.
        found.files = [each for each in found.files if each.kind != "model"]
        return None
    for warning in converted.warnings:
        report.warn(found.model.path, warning)
    if converted.seed and not found.is_true_seed and not found.is_mapped:  # it is 0 for a model with none
        found.seed, found.is_true_seed = converted.seed, True
    for each in found.files:
        if each.kind == "model":  # with other statistics, or in another environment, it is another agent
            each.digest += f":{converted.spec.env_id}:{_digest(found.model.normalizer)}"
    trained = converted.spec.model_dump(mode="json")
    found.model_settings = {key: trained[key] for key in _MODEL_SETTINGS}
    environment = catalogue.environments.get(converted.spec.env_id)
    threshold = environment.reward_threshold if environment else None
    return Bundle(file, converted.spec, converted.step, converted.score, threshold)
