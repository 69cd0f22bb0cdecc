"""Putting the files of each folder together into runs."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from rldeck.logs.events.reader import EventLog
from rldeck.logs.events.trainings import join_trainings
from rldeck.logs.found import FoundFile, FoundModel, FoundRun, Reading
from rldeck.logs.limits import LogError
from rldeck.logs.paths import folder_of, name_of
from rldeck.logs.points import Series
from rldeck.logs.tables.monitor import MonitorLog, merge_monitors

_MONITOR_FOLDERS = ("monitor", "monitors")
_SIDE_MODELS = ("best_model.zip",)
_ZOO_ARGS = ("algo", "env", "seed", "env_kwargs", "eval_freq", "eval_episodes")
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
                run.experiment, run.seed = place.slot
        runs += found
    return runs


def _hand_up(place: Place, child: Folder, parent: Folder) -> None:
    """Move what belongs to the run above: `monitor/`, and RL Zoo's folder of settings."""
    if name_of(place.folder).lower() in _MONITOR_FOLDERS and parent.has_logs and not parent.monitors:
        parent.monitors, child.monitors = child.monitors, []
    if not child.has_data:
        parent.settings, child.settings = child.settings | parent.settings, {}
        parent.normalizer, child.normalizer = parent.normalizer or child.normalizer, None


def _folder_runs(source: str, folder: Folder, reading: Reading) -> list[FoundRun]:
    runs = join_trainings(source, folder.events, reading.report)
    # SB3 writes its other files anew with each training, so they belong to the last.
    run = runs[-1]
    kinds = Counter(file.kind for file, _ in folder.series_files)
    for file, series in sorted(
        folder.series_files, key=lambda item: (item[0].kind != "progress", item[0].path)
    ):
        has_rivals = kinds[file.kind] > 1 and name_of(file.path).lower() != "progress.csv"
        prefix = f"{PurePosixPath(file.path).stem}/" if has_rivals else ""
        for tag, points in series.items():
            run.series.setdefault(reading.limits.clean_tag(prefix + tag), points)
        run.files.append(file)
    if folder.monitors:
        files, monitors = zip(*sorted(folder.monitors, key=lambda item: item[0].path), strict=True)
        run.series = merge_monitors(list(monitors), reading) | run.series
        run.files += files
        run.env_id = next((monitor.env_id for monitor in monitors if monitor.env_id), None)
    for each in runs:
        reading.limits.check_tags(len(each.series))
        _apply_settings(each, folder.settings)
    return runs[:-1] + _with_models(run, folder, reading)


def _apply_settings(run: FoundRun, settings: dict[str, dict[str, Any]]) -> None:
    for name, content in sorted(settings.items()):
        if name == "args.yml" and "config.yml" in settings:
            content = {key: content[key] for key in _ZOO_ARGS if content.get(key) is not None}
        if name != "hparams.yaml" or not run.hyperparams:  # Lightning logs the same ones, flattened
            run.hyperparams |= content
    env_id, algo = run.hyperparams.get("env_id") or run.hyperparams.get("env"), run.hyperparams.get("algo")
    run.env_id = env_id if isinstance(env_id, str) else run.env_id
    run.algo = algo if isinstance(algo, str) else None


def _with_models(run: FoundRun, folder: Folder, reading: Reading) -> list[FoundRun]:
    """The run with its final model; or, for a folder of models alone, a run for each."""

    def rank(item: tuple[FoundFile, Path]) -> tuple[bool, bool, int, str]:
        name = name_of(item[0].path)
        return not name.endswith("_steps.zip"), name not in _SIDE_MODELS, len(name), name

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
