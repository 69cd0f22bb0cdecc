"""Putting the files of each folder together into runs."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from rldeck.logs.events.hparams import calls_among, join_with_calls
from rldeck.logs.events.reader import EventLog
from rldeck.logs.found import FileKind, FoundFile, FoundRun, Part, Reading
from rldeck.logs.joins import with_parts
from rldeck.logs.limits import LogError
from rldeck.logs.models import SavedModels, with_models
from rldeck.logs.paths import PROGRESS_NAMES, clean_path, folder_of, format_of, name_of
from rldeck.logs.seed_numbers import NAMED_SEED
from rldeck.logs.series import Series
from rldeck.logs.tables.monitor import MonitorLog, merge_monitors
from rldeck.logs.tools import named_algorithm, named_environment, plain_settings

_MONITOR_FOLDERS = ("monitor", "monitors")
_CHECKPOINT_FOLDERS = ("checkpoint", "checkpoints", "ckpt", "ckpts", "model", "models")
_ZOO_ARGS = ("algo", "env", "seed", "env_kwargs", "eval_freq", "eval_episodes", "trained_agent")
"""What args.yml says about the training; the rest is about the script."""


class Place(NamedTuple):
    folder: str
    origin: str = ""
    """Keeps apart folders of one name, such as those of two archives."""
    slot: tuple[str, int] | None = None
    """The experiment and the seed that the caller's mapping gives."""
    archive: str = ""
    part: str = ""
    """The name of a run that has no folder, but files or columns among those of other runs."""

    def of_run(self, name: str) -> "Place":
        """As if that run had a folder here."""
        return self._replace(folder=clean_path(f"{self.folder}/{name}") or ".", part=name or ".")

    @property
    def parent(self) -> "Place":
        return self._replace(folder=folder_of(self.folder))


@dataclass
class Folder:
    events: list[tuple[FoundFile, EventLog]] = field(default_factory=list)
    monitors: list[tuple[FoundFile, MonitorLog]] = field(default_factory=list)
    series_files: list[tuple[FoundFile, dict[str, Series]]] = field(default_factory=list)
    models: SavedModels = field(default_factory=SavedModels)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def has_logs(self) -> bool:
        return bool(self.events or self.monitors or self.series_files)

    @property
    def has_data(self) -> bool:
        return self.has_logs or bool(self.models.files)


def assemble(folders: dict[Place, Folder], reading: Reading) -> list[FoundRun]:
    runs = []
    _hand_up_hparams(folders)
    _part_seeds(folders)
    for place, folder in folders.items():
        if (parent := folders.get(place.parent)) and parent is not folder and parent.has_data:
            _hand_up(place, folder, parent)
    _hand_down(folders)
    for place, folder in sorted(folders.items(), key=lambda item: item[0][:2]):
        if not folder.has_data:
            if unused := len(folder.settings) + len(folder.models.normalizers):
                reading.report.skipped["settings files with no run"] += unused
            continue
        try:
            found = _folder_runs(place.folder, folder, reading)
        except LogError as error:
            reading.report.warn(place.folder, f"skipped this run: {error}")
            continue
        for run in found:
            run.archive, run.part = place.archive, place.part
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


def _part_seeds(folders: dict[Place, Folder]) -> None:
    """Progress files such as `ppo_seed0.csv` and `ppo_seed1.csv` are a run each."""
    for place, folder in list(folders.items()):
        stems = {file.path: PurePosixPath(file.path).stem for file, _ in folder.series_files}
        seeds = {path: match[1] for path, stem in stems.items() if (match := NAMED_SEED.search(stem))}
        if len(set(seeds.values())) > 1 and not place.part:
            for file, series in folder.series_files:
                if file.path in seeds:
                    own = folders.setdefault(place.of_run(stems[file.path]), Folder())
                    own.series_files.append((file, series))
            folder.series_files = [each for each in folder.series_files if each[0].path not in seeds]


def _hand_up(place: Place, child: Folder, parent: Folder) -> None:
    """Move what belongs to the run above: `monitor/`, `checkpoints/`, and a folder of settings."""
    name = name_of(place.folder).lower()
    if name in _MONITOR_FOLDERS and parent.has_logs and not parent.monitors:
        parent.monitors, child.monitors = child.monitors, []
    if (
        name in _CHECKPOINT_FOLDERS
        and parent.has_logs
        and not child.has_logs
        and child.models.are_checkpoints
    ):
        parent.models.take(child.models)
    if not child.has_data:
        parent.settings, child.settings = child.settings | parent.settings, {}
        parent.models.take(child.models)


def _hand_down(folders: dict[Place, Folder]) -> None:
    """rl_games and ML-Agents log to a folder under the one that holds their settings or `params/`."""
    given = []
    for place, child in folders.items():
        if not child.has_logs or child.settings or place.folder == ".":
            continue
        params = place._replace(folder=clean_path(f"{place.parent.folder}/params"))
        for holder in filter(None, map(folders.get, (place.parent, params))):
            is_meant = name_of(place.folder) == "summaries" or "configuration.yaml" in holder.settings
            if is_meant and not holder.has_data:
                child.settings |= holder.settings
                given.append(holder)
    for holder in given:
        holder.settings = {}


def _has_rivals(file: FoundFile, kinds: dict[str, FileKind]) -> bool:
    """Whether its tags need its name before them. A log that is saved as CSV and as JSON counts once."""
    if file.kind == "download" or name_of(file.path).lower() in PROGRESS_NAMES:
        return False
    own, is_json = PurePosixPath(file.path).stem, format_of(file.path) in ("lines", "json")
    return any(
        kind == file.kind
        and (is_json or format_of(path) == format_of(file.path))
        and PurePosixPath(path).stem != own
        for path, kind in kinds.items()
    )


def _folder_runs(source: str, folder: Folder, reading: Reading) -> list[FoundRun]:
    runs, trials = join_with_calls(source, folder.events, reading.report)
    parts = []
    names = {file.path: file.kind for file, _ in folder.series_files}
    for file, series in sorted(
        folder.series_files, key=lambda item: (item[0].kind != "progress", item[0].path)
    ):
        prefix = f"{PurePosixPath(file.path).stem}/" if _has_rivals(file, names) else ""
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
    is_a_run = folder.has_logs or not folder.settings.keys().isdisjoint(("config.yml", "args.yml"))
    runs = runs[:-1] + with_models(run, folder.models, folder.settings, is_a_run, reading.report)
    for trial in trials:
        apply_settings(trial, {})
    if trials:  # a writer that only logged a sweep is no run itself
        runs = [each for each in runs if not each.is_empty]
    return runs + trials


def apply_settings(run: FoundRun, settings: dict[str, dict[str, Any]]) -> None:
    is_zoo = settings.keys() >= {"args.yml", "config.yml"}
    for name, content in sorted(settings.items()):
        if name == "args.yml" and is_zoo:
            content = {key: content[key] for key in _ZOO_ARGS if content.get(key) not in (None, "")}
        if name != "hparams.yaml" or not run.hyperparams:  # Lightning logs the same ones, flattened
            run.hyperparams = run.hyperparams | plain_settings(name, content)
    # RL Zoo's config.yml keeps its own budget where `-n` gave another.
    if is_zoo and type(budget := settings["args.yml"].get("n_timesteps")) is int and budget > 0:
        run.hyperparams["n_timesteps"] = budget
    run.env_id = named_environment(run.hyperparams) or run.env_id
    run.algo = named_algorithm(run.hyperparams) or run.algo
