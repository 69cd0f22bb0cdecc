"""Loads the plugin code that a job is to run, and no other."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from rldeck.errors import UserError
from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.studies.space import argument_variants
from rldeck.features.studies.trials import study_holding
from rldeck.spec import SpecError, load_spec
from rldeck.spec.catalogue import Plugin, find_same_plugin, needed_plugins
from rldeck.spec.code import Code, PinnedPlugin, load_code, names_in, training_names
from rldeck.spec.components import CALLBACKS
from rldeck.store import events, jobs, snapshots
from rldeck.store.tables import Experiment, Run, Study
from rldeck_engine.code.data import Expected
from rldeck_engine.code.places import Place, absolute, distributions_of, locate
from rldeck_engine.code.running import Importer, Pinned, write_copy
from rldeck_engine.code.sources import Sources
from rldeck_engine.plugins import PluginError, load_plugins
from rldeck_worker.running_job import RunningJob, say

_PINNED_LATE = (
    "Its first runs were made before any copy of its plugins was kept. All that came later runs the code as "
    "it was when the experiment was next used."
)
_UPLOAD_PINNED = (
    "An upload holds no code or data, so its models play the plugins as they were here when one was first "
    "used. The scores that they came with may be of another version."
)


def load_pinned(job: RunningJob) -> None:
    if pinned := find_pinned(job):
        pinned.load()


def find_pinned(job: RunningJob) -> Pinned | None:
    """None where the job needs no plugin."""
    if job.experiment_id is None:
        return None
    with job.database.read() as session:
        experiment = session.get_one(Experiment, job.experiment_id)
        if experiment.spec is None:
            return None
        code = snapshots.code_to_run(experiment, job.kind, job.payload)
    if code is None:
        code = _pin_late(job, experiment)
    if not code.plugins:
        return None
    pinned = _pinned(job, code)
    say(f"Running {', '.join(each.name for each in code.plugins)} as pinned: {code.digest[:12]}.")
    _note_other_packages(job, code)
    return pinned


def load_as_saved(job: RunningJob) -> None:
    """For an uploaded model, which may be of any of them. One that does not load is left out."""
    Importer(write_copy(job.scratch, []), strict=False).install()
    for plugin in job.plugins:
        try:
            if plugin.error:
                raise PluginError(plugin.error)
            load_plugins([plugin.module or plugin.location])
        except PluginError as error:
            say(str(error))


def _pinned(job: RunningJob, code: Code) -> Pinned:
    plugins = []
    data: dict[Path, str] = {}
    named: dict[Path, str] = {}
    for plugin in code.plugins:
        own = find_same_plugin(plugin, job.plugins)
        if own is None:
            raise UserError(f"This worker was not started with the plugin {plugin.name}.")
        if plugin.version and (installed := locate(plugin.name).version) != plugin.version:
            raise UserError(
                f"{plugin.name} was {plugin.version} when the worker started, and is {installed} now. "
                "Restart the worker, and put that version back or start a new experiment."
            )
        place = Place(plugin.name, Path(own.folder), plugin.entry, plugin.module, plugin.version)
        with job.database.read() as session:
            files = snapshots.sources_of(session, plugin.digest)
        if Sources(place, files).digest != plugin.digest:
            raise UserError(
                f"The stored copy of {plugin.name} is damaged. Restore the database from a backup."
            )
        plugins.append((place, files))
        data |= _here(plugin.data, plugin, own)
        named |= _here(plugin.named_files, plugin, own)
    # These may make no environment, so a changed file matters only if it is read.
    if job.kind in (jobs.CONVERT, jobs.TRACE):
        data, named = {}, named | data
    digests = {plugin.name: plugin.digest for plugin in code.plugins}
    return Pinned(write_copy(job.scratch.parent, plugins), Expected(data, named), digests)


def _here(digests: Mapping[str, str], pinned: PinnedPlugin, own: Plugin) -> dict[Path, str]:
    """A file outside the plugin's folder may have moved with it, or stayed where it was."""
    found: dict[Path, str] = {}
    for name, digest in digests.items():
        stayed = absolute(Path(pinned.folder) / name)
        moved = absolute(Path(own.folder) / os.path.relpath(stayed, pinned.folder))
        places = [moved, stayed] if Path(name).is_absolute() else [moved]
        found |= dict.fromkeys([path for path in places if path.exists()] or places[-1:], digest)
    return found


def _note_other_packages(job: RunningJob, code: Code) -> None:
    now = {name: distributions_of(name).get(name, "none") for name in code.packages}
    notes = [
        f"It ran with {name} {now[name]}, and the experiment was submitted with {version}."
        for name, version in code.packages.items()
        if now[name] != version
    ]
    for note in notes:
        say(note)
    if notes and job.kind == jobs.TRAIN:
        with job.write() as session:
            run = session.get_one(Run, job.run_id)
            run.notes = list(dict.fromkeys([*run.notes, *notes]))


def _pin_late(job: RunningJob, experiment: Experiment) -> Code:
    """For an experiment of 0.1.0, an imported one, or one submitted while no worker had its plugins."""
    with job.database.read() as session:
        study = study_holding(session, experiment.id)
        now = session.get_one(Experiment, experiment.id)
        has_results = now.source != "trained" or any(run.step for run in now.runs)
    code = load_code(study.code) if study else None
    if code is None:
        code = _current_code(job, experiment, study)
    code = code.model_copy(update={"pinned_late": code.pinned_late or has_results})
    if _lacks_a_callback(job.plugins, experiment):  # it can play the models, and later trainings need more
        return code
    with job.database.write() as session:
        if study:
            code = _pin_once(session, Study, study.id, code)
        code = _pin_once(session, Experiment, experiment.id, code)
        experiment = session.get_one(Experiment, experiment.id)
        if code.plugins and code.pinned_late:
            warning = _PINNED_LATE if experiment.source == "trained" else _UPLOAD_PINNED
            experiment.warnings = list(dict.fromkeys([*experiment.warnings, warning]))
        events.announce_experiment(session, experiment.id)
        to_run = snapshots.code_to_run(experiment, job.kind, job.payload)
    assert to_run is not None
    return to_run


def _current_code(job: RunningJob, experiment: Experiment, study: Study | None) -> Code:
    spec, space = load_spec((study or experiment).spec or {}), study.space if study else {}
    if not needed_plugins(job.plugins, training_names(spec) | names_in(space)):
        return Code()
    pinner = Pinner(job.database, job.worker_id)
    try:
        code = pinner.code_for_training(spec, names_in(space), argument_variants(spec, space))
    except SpecError as error:
        raise UserError(" ".join(each.message for each in error.errors)) from None
    if code is None:
        raise UserError("Its worker did not say what its plugins' code is. Try again.")
    return code


def _lacks_a_callback(plugins: Sequence[Plugin], experiment: Experiment) -> bool:
    names = [each.name for each in load_spec(experiment.spec or {}).callbacks if each.name not in CALLBACKS]
    return not all(needed_plugins(plugins, [f"callback:{name}"]) for name in names)


def _pin_once(session: Session, table: type[Experiment | Study], key: str, code: Code) -> Code:
    """Of several jobs that start at once, the first decides for all."""
    unpinned = update(table).where(table.id == key, table.code.is_(None))
    session.execute(unpinned.values(code=code.model_dump(mode="json")))
    return Code.model_validate(session.scalar(select(table.code).where(table.id == key)))
