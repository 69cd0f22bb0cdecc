"""What each experiment's scores were earned in: an environment with its arguments, its code and its data."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from sqlalchemy.orm import Session

from rldeck.features.compare.measures import Measure
from rldeck.features.experiments.code.changes import data_of, differing, short
from rldeck.spec import load_spec
from rldeck.spec.code import Code, bare_environment_names, load_code
from rldeck.store import snapshots
from rldeck.store.tables import Experiment
from rldeck.text import listed

_NOT_RECORDED = "not recorded"


@dataclass(frozen=True)
class Environment:
    """Wrappers are no part of it, since returns and metrics are those of the bare environment."""

    env_id: str | None
    arguments: str
    version: str | None = None
    """The digest of its plugins, and empty if it has none. None where that does not apply, or not yet."""
    code: Code = field(default_factory=Code)
    data: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_recorded(self) -> bool:
        return self.version not in (None, _NOT_RECORDED)

    @property
    def data_digest(self) -> str:
        return hashlib.sha256(json.dumps(sorted(self.data.items())).encode()).hexdigest()


def environments_of(
    experiments: Sequence[Experiment], measures: Sequence[Measure], *, ignore_code: bool = False
) -> list[Environment]:
    found = list(map(_environment, experiments, measures))
    if ignore_code:
        return [Environment(each.env_id, each.arguments) for each in found]
    # An experiment from before code was pinned can differ only from one that is known to use a plugin.
    with_plugins = {each.env_id for each in found if each.is_recorded and each.version}
    return [each if each.env_id in with_plugins else replace(each, version=None) for each in found]


def labels_of(environments: Sequence[Environment]) -> list[str | None]:
    """The ids, each with what tells it from the others of that id. Scores of one label can be compared."""
    arguments, versions = defaultdict(set), defaultdict(set)
    data: defaultdict[object, set[str]] = defaultdict(set)
    for each in environments:
        arguments[each.env_id].add(each.arguments)
        if each.version is not None:
            versions[each.env_id].add(each.version)
            data[each.env_id, each.arguments, each.version].add(each.data_digest)

    def marks(each: Environment) -> Iterator[str]:
        if each.arguments and len(arguments[each.env_id]) > 1:
            yield each.arguments
        if each.version and len(versions[each.env_id]) > 1:
            yield f"code {short(each.version) if each.is_recorded else each.version}"
        if len(data[each.env_id, each.arguments, each.version]) > 1:
            yield f"data {short(each.data_digest)}"

    return [
        f"{each.env_id} ({text})" if (text := ", ".join(marks(each))) else each.env_id
        for each in environments
    ]


def code_difference(environments: Sequence[Environment], session: Session | None = None) -> str | None:
    """A clause on how the code or data of one id differ. With a session it names files, and else plugins."""
    by_id = defaultdict(list)
    for each in environments:
        if each.version is not None:
            by_id[each.env_id].append(each)
    clauses = [
        clause for env_id, alike in by_id.items() for clause in _differences(str(env_id), alike, session)
    ]
    return listed(clauses) if clauses else None


def _differences(env_id: str, environments: Sequence[Environment], session: Session | None) -> Iterator[str]:
    recorded = [each for each in environments if each.is_recorded]
    codes = {each.version: each.code for each in recorded}.values()
    if len(codes) > 1:
        files = differing([snapshots.files_of(session, code) for code in codes]) if session else []
        plugins = differing([{plugin.name: plugin.digest for plugin in code.plugins} for code in codes])
        yield f"the code of {env_id} differs ({listed(files or plugins, 5)})"
    # Other arguments may well name other files, but one file must be the same for all.
    by_arguments, by_path = defaultdict(list), defaultdict(set)
    for each in recorded:
        by_arguments[each.arguments].append(each.data)
        for path, digest in each.data.items():
            by_path[path].add(digest)
    changed = {path for path, digests in by_path.items() if len(digests) > 1}
    if paths := sorted(changed.union(*map(differing, by_arguments.values()))):
        yield f"the data of {env_id} differ ({listed(paths, 5)})"
    if recorded and len(recorded) < len(environments):
        yield f"the code of {env_id} was not recorded for runs of 0.1.0, and may differ"


def _environment(experiment: Experiment, measure: Measure) -> Environment:
    spec = experiment.spec or {}
    training = spec.get("env_kwargs") or {}
    evaluation = training if spec.get("eval_env_kwargs") is None else spec["eval_env_kwargs"]
    scored, other = (evaluation, training) if measure.evaluates else (training, evaluation)
    keys = sorted(scored.keys() - {"render_mode"})
    text = ", ".join(f"{key}={json.dumps(scored[key], ensure_ascii=False)}" for key in keys)
    unpinned = Environment(experiment.env_id, text)
    if experiment.source != "trained":
        return unpinned
    if (pinned := load_code(experiment.code)) is None:
        has_trained = any(run.step or run.score for run in experiment.runs)
        return replace(unpinned, version=_NOT_RECORDED) if has_trained else unpinned
    code = pinned.only(bare_environment_names(load_spec(spec))) if pinned.plugins else pinned
    if pinned.pinned_late:
        return replace(unpinned, version=_NOT_RECORDED, code=code)
    # A file to train on may change, where all are scored on another.
    data = {
        path: digest
        for path, digest in data_of(code).items()
        if _names(scored, path) or not _names(other, path)
    }
    return replace(unpinned, version=code.digest, code=code, data=data)


def _names(argument: Any, path: str) -> bool:
    """Whether it is that file's path, or holds it. Either may be relative to the plugin's folder."""
    if isinstance(argument, dict | list):
        return any(
            _names(each, path) for each in (argument.values() if isinstance(argument, dict) else argument)
        )
    if not isinstance(argument, str):
        return False
    shorter, longer = sorted((PurePath(argument).parts, PurePath(path).parts), key=len)
    return bool(shorter) and longer[-len(shorter) :] == shorter
