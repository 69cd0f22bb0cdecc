# ruff: noqa: N999  (a job's module is named after its kind)
"""Reads an upload of logs and models into runs."""

import hashlib
from functools import partial
from pathlib import Path

import pyarrow as pa

from rldeck.decoding import decode
from rldeck.errors import UserError
from rldeck.features.catalogue.service import current_catalogue
from rldeck.features.transfer.imports.bundles import Bundle
from rldeck.features.transfer.imports.earlier_runs import Earlier
from rldeck.features.transfer.imports.following import whole_files
from rldeck.features.transfer.imports.moves import playing_differences
from rldeck.features.transfer.imports.rescues import rejoin
from rldeck.features.transfer.imports.storer import Storer
from rldeck.features.transfer.imports.uploads import ImportTask, uploaded_files
from rldeck.logs.events import scan
from rldeck.logs.found import FoundModel, FoundRun, Report
from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.paths import is_side_model
from rldeck.logs.reader import read_logs
from rldeck.schemas.answers.transfer import ImportResult
from rldeck.store.tables import new_id
from rldeck_worker.job_code import load_as_saved
from rldeck_worker.model_import import ConvertedModel, convert_model
from rldeck_worker.running_job import JobStopped, RunningJob

_MODEL_SETTINGS = ("algo", "env_id", "env_kwargs", "hyperparams", "n_timesteps")


def warm_up() -> None:
    scan.warm_up()
    decode(b"loads the detector")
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
    limits = Limits(unpacked_bytes=job.settings.max_unpacked_size)
    with read_logs(
        whole_files(uploaded_files(job.artifacts, task.folder), options, job.artifacts, job.scratch, limits),
        mapping=options.mapping,
        known_sizes=earlier.sizes,
        known_seeds=earlier.seeds,
        split=False,
        root_name=options.name or "",
        limits=limits,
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
    """The final model, or the latest that can be read. Its checkpoints wait until they are needed."""
    models = [found.model, *found.checkpoints] if found.model else []
    if not models:
        return None
    catalogue = current_catalogue(job.database)

    def convert(model: FoundModel) -> tuple[ConvertedModel, Bundle] | None:
        job.pulse()
        file = job.scratch / f"{new_id()}.zip"
        try:
            converted = convert_model(model, env_id, file, catalogue)
        except ValueError as error:
            report.warn(model.path, f"skipped this model: {error}")
            return None
        environment = catalogue.environments.get(converted.spec.env_id)
        threshold = environment.reward_threshold if environment else None
        return converted, Bundle(file, converted.spec, converted.step, converted.score, threshold)

    while not (final := convert(models[0])):
        # Forgotten, so that it is tried again when it comes with what it lacked.
        found.files = [each for each in found.files if each.path != models[0].path]
        if not (models := models[1:]):
            return None
    found.model, *found.checkpoints = models
    last, bundle = final
    for warning in last.warnings:
        report.warn(found.model.path, warning)
    if last.seed and not found.is_true_seed and not found.is_mapped:  # it is 0 for a model with none
        found.seed, found.is_true_seed = last.seed, True
    found.model_settings = {key: bundle.stored_spec[key] for key in _MODEL_SETTINGS}

    def checkpoint(model: FoundModel) -> Bundle | None:
        if not (earlier := convert(model)):
            return None
        if unlike := _differences(earlier[0], last, is_final=not is_side_model(models[0].path)):
            cause = f"it is of another training than {models[0].path}, since {unlike}"
            report.warn(model.path, f"skipped this model: {cause}. Import it by itself to keep it")
            return None
        return earlier[1]

    files = [each for each in found.files if each.kind == "model"]
    for each, model in zip(files, models, strict=True):
        # With other statistics, or in another environment, it is another agent.
        each.digest += f":{last.spec.env_id}:{_digest(model.normalizer)}"
    bundle.checkpoints = {
        f.digest: partial(checkpoint, m) for f, m in zip(files[1:], models[1:], strict=True)
    }
    return bundle


def _differences(checkpoint: ConvertedModel, last: ConvertedModel, *, is_final: bool) -> str:
    """What shows that an earlier training has left this checkpoint in the folder."""
    if checkpoint.seed != last.seed:
        return "its seed differs"
    if is_final and checkpoint.step > last.step:
        return "it is of a later step"
    specs = (each.spec.model_dump(mode="json") for each in (checkpoint, last))
    return f"it differs in {unlike}" if (unlike := playing_differences(*specs)) else ""
