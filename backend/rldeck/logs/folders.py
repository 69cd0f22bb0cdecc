"""Putting the files of each folder together into runs."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from rldeck.logs.events.hparams import calls_among, join_with_calls
from rldeck.logs.events.reader import EventLog
from rldeck.logs.found import FoundFile, FoundModel, FoundRun, Part, Reading
from rldeck.logs.joins import with_parts
from rldeck.logs.limits import LogError
from rldeck.logs.paths import folder_of, is_side_model, name_of
from rldeck.logs.series import Series
from rldeck.logs.tables.monitor import MonitorLog, merge_monitors

_MONITOR_FOLDERS = ("monitor", "monitors")
_ZOO_ARGS = ("algo", "env", "seed", "env_kwargs", "eval_freq", "eval_episodes", "trained_agent")
"""What args.yml says about the training; the rest is about the script."""


class Place(NamedTuple):
    folder: str
    origin: str = ""
    """Keeps apart folders of one name, such as those of two archives."""
    slot: tuple[str, int] | None = None
    """The experiment and the seed that the caller's mapping gives."""
    archive: str = ""

    @property
    def parent(self) -> "Place":
        return self._replace(folder=folder_of(self.folder))


@dataclass
class Folder:
    events: list[tuple[FoundFile, EventLog]] = field(default_factory=list)
    monitors: list[tuple[FoundFile, MonitorLog]] = field(default_factory=list)
    series_files: list[tuple[FoundFile, dict[str, Series]]] = field(default_factory=list)
    models: list[tuple[FoundFile, Path]] = field(default_factory=list)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    normalizer: Path | None = None

    @property
    def has_logs(self) -> bool:
        return bool(self.events or self.monitors or self.series_files)

    @property
    def has_data(self) -> bool:
        return self.has_logs or bool(self.models)


def assemble(folders: dict[Place, Folder], reading: Reading) -> list[FoundRun]:
    runs = []
    _hand_up_hparams(folders)
    for place, folder in folders.items():
        if (parent := folders.get(place.parent)) and parent is not folder and parent.has_data:
            _hand_up(place, folder, parent)
    for place, folder in sorted(folders.items(), key=lambda item: item[0][:2]):
        if not folder.has_data:
            if unused := len(folder.settings) + bool(folder.normalizer):
                reading.report.skipped["settings files with no run"] += unused
            continue
        try:
            found = _folder_runs(place.folder, folder, reading)
        except LogError as error:
            reading.report.warn(place.folder, f"skipped this run: {error}")
            continue
        for run in found:
            run.archive = place.archive
            if place.slot:
                (run.experiment, run.seed), run.is_mapped = place.slot, True
        runs += found
    return runs


def _hand_up_hparams(folders: dict[Place, Folder]) -> None:
    children = defaultdict(list)
    for place, folder in folders.items():
        if place.parent != place and (parent := folders.get(place.parent)) and parent.events:
            children[place.parent].append(folder.events)
    for place, logs in children.items():
        for call in calls_among(logs):
            folders[place].events += call
            call.clear()


def _hand_up(place: Place, child: Folder, parent: Folder) -> None:
    """Move what belongs to the run above: `monitor/`, and RL Zoo's folder of settings."""
    if name_of(place.folder).lower() in _MONITOR_FOLDERS and parent.has_logs and not parent.monitors:
        parent.monitors, child.monitors = child.monitors, []
    if not child.has_data:
        parent.settings, child.settings = child.settings | parent.settings, {}
        parent.normalizer, child.normalizer = parent.normalizer or child.normalizer, None


def _folder_runs(source: str, folder: Folder, reading: Reading) -> list[FoundRun]:
    runs, trials = join_with_calls(source, folder.events, reading.report)
    parts = []
    kinds = Counter(file.kind for file, _ in folder.series_files)
    for file, series in sorted(
        folder.series_files, key=lambda item: (item[0].kind != "progress", item[0].path)
    ):
        has_rivals = kinds[file.kind] > 1 and name_of(file.path).lower() != "progress.csv"
        prefix = f"{PurePosixPath(file.path).stem}/" if has_rivals else ""
        parts.append(Part([file], {reading.limits.clean_tag(prefix + tag): series[tag] for tag in series}))
    env_id = None
    if folder.monitors:
        files, monitors = zip(*sorted(folder.monitors, key=lambda item: item[0].path), strict=True)
        parts.append(Part(list(files), merge_monitors(list(monitors), reading)))
        env_id = next((monitor.env_id for monitor in monitors if monitor.env_id), None)
    # Each training writes the other files anew, so they belong to the last.
    run = runs[-1] = with_parts(runs[-1], runs[-1].event_parts, parts + runs[-1].other_parts)
    run.env_id = env_id
    apply_settings(run, folder.settings)
    for earlier in runs[:-1]:
        earlier.env_id, earlier.algo = run.env_id, run.algo
        apply_settings(earlier, {})
    for each in runs:
        reading.limits.check_tags(len(each.series))
    runs = runs[:-1] + _with_models(run, folder, reading)
    for trial in trials:
        apply_settings(trial, {})
    if trials:  # a writer that only logged a sweep is no run itself
        runs = [each for each in runs if each.series or each.has_media or each.hyperparams or each.model]
    return runs + trials


def apply_settings(run: FoundRun, settings: dict[str, dict[str, Any]]) -> None:
    is_zoo = settings.keys() >= {"args.yml", "config.yml"}
    for name, content in sorted(settings.items()):
        if name == "args.yml" and is_zoo:
            content = {key: content[key] for key in _ZOO_ARGS if content.get(key) not in (None, "")}
        if name != "hparams.yaml" or not run.hyperparams:  # Lightning logs the same ones, flattened
            run.hyperparams = run.hyperparams | content
    # RL Zoo's config.yml keeps its own budget where `-n` gave another.
    if is_zoo and type(budget := settings["args.yml"].get("n_timesteps")) is int and budget > 0:
        run.hyperparams["n_timesteps"] = budget
    env_id, algo = run.hyperparams.get("env_id") or run.hyperparams.get("env"), run.hyperparams.get("algo")
    run.env_id = env_id if isinstance(env_id, str) else run.env_id
    run.algo = algo if isinstance(algo, str) else run.algo


def _with_models(run: FoundRun, folder: Folder, reading: Reading) -> list[FoundRun]:
    """The run with its final model; or, for a folder of models alone, a run for each."""

    def rank(item: tuple[FoundFile, Path]) -> tuple[bool, bool, int, str]:
        name = name_of(item[0].path)
        return not name.endswith("_steps.zip"), not is_side_model(name), len(name), name

    def model(file: FoundFile, copy: Path) -> FoundModel:
        config, args = (folder.settings.get(name, {}) for name in ("config.yml", "args.yml"))
        return FoundModel(copy, file.path, folder.normalizer, config, args, run.env_id)

    if not folder.models:
        return [run]
    if not folder.has_logs and not folder.settings:
        return [FoundRun(run.source, [file], model=model(file, copy)) for file, copy in folder.models]
    file, copy = max(folder.models, key=rank)
    run.files.append(file)
    run.model = model(file, copy)
    if len(folder.models) > 1:
        reading.report.skipped["intermediate models"] += len(folder.models) - 1
    return [run]
