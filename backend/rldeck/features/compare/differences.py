"""The settings that are not the same in all experiments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rldeck.features.experiments.code.changes import data_of, short
from rldeck.logs.configs import dotted, settings_of
from rldeck.schemas.answers.compare import Difference
from rldeck.store import snapshots
from rldeck.store.tables import Experiment

# They change what is kept of a run, or only its rounding; or, as the seed, they belong to one run alone.
_BOOKKEEPING = {"video", "save_freq", "save_replay_buffer", "log_interval", "seed", "threads"}
_NOT_CHOSEN = _BOOKKEEPING | {"plugin"}
_LEADING = ("algo", "env_id", "n_timesteps", "n_episodes", "preset")
_BUDGET = re.compile(r"(n|num|total|max)_(timesteps|episodes)|total_(steps|frames)|trained_agent(\..+)?")


def differences(experiments: Sequence[Experiment]) -> list[Difference]:
    """Settings that several experiments have come before those that only one has."""
    known = {experiment.id: settings for experiment in experiments if (settings := _settings(experiment))}
    by_key: dict[str, dict[str, Any]] = {key: {} for key in _LEADING}
    for experiment_id, settings in known.items():
        for key, value in settings.items():
            by_key.setdefault(key, {})[experiment_id] = value
    found = [
        Difference(key=key, values=values)
        for key, values in by_key.items()
        if key not in _BOOKKEEPING and _differ([values.get(each) for each in _concerned(key, values, known)])
    ]
    return sorted(found, key=lambda each: (each.key not in _LEADING, -len(each.values)))


def differ_only_in_budget(experiments: Sequence[Experiment]) -> bool:
    """A model to train on from counts as budget."""
    keys = settings_of({each.key: "" for each in differences(experiments)})
    return bool(keys) and all(map(_BUDGET.fullmatch, keys))


def chosen_settings(experiment: Experiment) -> dict[str, Any]:
    """Those that someone may have varied: no versions, no bookkeeping, and nothing that only names a run."""
    settings = _stored_settings(experiment)
    if experiment.spec is None:
        settings = {key: settings.get(key, value) for key, value in settings_of(settings).items()}
    return {key: value for key, value in settings.items() if key.partition(".")[0] not in _NOT_CHOSEN}


def without_settings(experiments: Sequence[Experiment]) -> list[str]:
    return [experiment.id for experiment in experiments if not _settings(experiment)]


def _concerned(key: str, having: Iterable[str], known: Iterable[str]) -> Iterable[str]:
    """A package's version is on record only where a plugin imports it."""
    return having if key.startswith("packages.") else known


def _differ(values: list[Any]) -> bool:
    return any(value != values[0] for value in values)


def _settings(experiment: Experiment) -> dict[str, Any]:
    return _stored_settings(experiment) | dict(_versions(experiment))


def _stored_settings(experiment: Experiment) -> dict[str, Any]:
    """Hyperparameters lose their prefix, so that they line up with those of runs from elsewhere."""
    of_runs = (run.config for run in experiment.runs if run.config)
    stored = experiment.spec or experiment.config or next(of_runs, {})
    stored = {key: value for key, value in stored.items() if key != "info_metrics"}  # it changes no run
    return {key.removeprefix("hyperparams."): value for key, value in dotted(stored)}


def _versions(experiment: Experiment) -> Iterator[tuple[str, str]]:
    code = snapshots.code_of(experiment)
    if code and not code.pinned_late:
        yield from ((f"code.{plugin.name}", short(plugin.digest)) for plugin in code.plugins)
        yield from ((f"data.{path}", short(digest)) for path, digest in data_of(code).items())
        yield from ((f"packages.{name}", version) for name, version in code.packages.items())
