"""Snapshots of plugins' code. Experiments, studies, starting models and jobs name them in their `code`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from rldeck.spec import Catalogue, load_spec
from rldeck.spec.catalogue import find_same_plugin
from rldeck.spec.code import Code, load_code, playing_names
from rldeck.store import jobs
from rldeck.store.database import Database, insert_if_absent
from rldeck.store.tables import Experiment, Job, Snapshot, Study, utc_now
from rldeck.store.tables.experiments import StartingModel

# A worker stores a snapshot a moment before the submission that names it is committed.
_GRACE = timedelta(hours=1)


def code_of(holder: Experiment | Study | StartingModel) -> Code | None:
    """None where it uses no plugin, or is not pinned yet."""
    code = load_code(holder.code)
    return code if code and code.plugins else None


def store(session: Session, digest: str, files: Mapping[str, str], listing: Catalogue) -> None:
    values = {"listing": listing.model_dump(mode="json"), "stored_at": utc_now()}
    if not session.scalar(
        update(Snapshot).filter_by(digest=digest).values(values).returning(Snapshot.digest)
    ):
        insert_if_absent(session, Snapshot, digest=digest, files=dict(files), **values)


def sources_of(session: Session, digest: str) -> dict[str, str]:
    return session.execute(select(Snapshot.files).filter_by(digest=digest)).scalar_one()


def files_of(session: Session, code: Code) -> dict[str, str]:
    """The text of every file, by its path. A path on which two plugins differ begins with their folder."""
    sources = [(plugin, sources_of(session, plugin.digest)) for plugin in code.plugins]
    texts = Counter(path for path, _ in {item for _, files in sources for item in files.items()})
    return {
        path if texts[path] == 1 else str(PurePosixPath(plugin.folder, path)): text
        for plugin, files in sources
        for path, text in sorted(files.items())
    }


def catalogue_under(session: Session, code: Code | None, catalogue: Catalogue) -> Catalogue:
    """With what this code registers in place of what its plugins register today."""
    for plugin in code.plugins if code else ():
        listing = session.execute(select(Snapshot.listing).filter_by(digest=plugin.digest)).scalar_one()
        catalogue = catalogue.with_entries(Catalogue.model_validate(listing), plugin.registers, untried=True)
        catalogue = catalogue.model_copy(update={"plugins": (*catalogue.plugins, plugin)})
    return catalogue.with_environment(code.environment if code else None)


def code_to_run(experiment: Experiment, kind: str, payload: Mapping[str, Any]) -> Code | None:
    """The plugins that such a job loads. None where the experiment is not pinned yet."""
    code = load_code(payload.get("code") or experiment.code)
    if code is None:
        return None
    if kind != jobs.TRAIN:
        return code.only(playing_names(load_spec(experiment.spec or {}))) if code.plugins else code
    start = experiment.starting_model
    if not (start and start.spec and (theirs := code_of(start))):
        return code
    algorithm = [f"algo:{start.spec['algo']}"]  # which alone can read that model
    if code.only(algorithm).plugins:
        return code
    readers = [each for each in theirs.only(algorithm).plugins if not find_same_plugin(each, code.plugins)]
    return Code.of([*readers, *code.plugins]).model_copy(update={"environment": code.environment})


def sweep(database: Database) -> None:
    """Deletes the snapshots that nothing names any more."""
    is_old = Snapshot.stored_at < utc_now() - _GRACE
    with database.read() as session:
        unused = set(session.scalars(select(Snapshot.digest).where(is_old)))
        if unused:
            unused -= {plugin["digest"] for code in _every_code(session) for plugin in code["plugins"]}
    # Code that nothing named comes to be named again only by being stored again, which makes it young.
    for digest in unused:
        with database.write() as session:
            session.execute(delete(Snapshot).where(Snapshot.digest == digest, is_old))


def _every_code(session: Session) -> Iterator[dict[str, Any]]:
    for column in (Experiment.code, Study.code, StartingModel.code, Job.payload["code"]):
        yield from filter(None, session.scalars(select(column).where(column["digest"].as_string() != "")))
