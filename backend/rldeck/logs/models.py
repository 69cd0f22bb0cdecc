"""Which of a folder's models are one run's, and which of them is its final one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rldeck.logs.found import FoundFile, FoundModel, FoundRun, Report
from rldeck.logs.paths import BEST_MODEL_NAME, NORMALIZER_NAME, checkpoint_of, name_of

_DEFAULT_PREFIX = "rl_model"
"""Of SB3's CheckpointCallback."""

Saved = tuple[FoundFile, Path]


@dataclass
class SavedModels:
    files: list[Saved] = field(default_factory=list)
    normalizers: dict[str, Path] = field(default_factory=dict)
    """By name, with the folder's own under `NORMALIZER_NAME`."""

    @property
    def are_checkpoints(self) -> bool:
        return bool(self.files) and all(checkpoint_of(file.path) for file, _ in self.files)

    def take(self, other: "SavedModels") -> None:
        self.files, other.files = self.files + other.files, []
        self.normalizers, other.normalizers = other.normalizers | self.normalizers, {}


def with_models(
    run: FoundRun, saved: SavedModels, settings: dict[str, dict[str, Any]], is_a_run: bool, report: Report
) -> list[FoundRun]:
    """The run with its models, if the folder is a run's; and a run for each model or series that is left."""

    def model(file: FoundFile, copy: Path) -> FoundModel:
        config, args = (settings.get(name, {}) for name in ("config.yml", "args.yml"))
        step = checkpoint_of(file.path)
        own = step and saved.normalizers.get(step.normalizer_name)
        normalizer = own or saved.normalizers.get(NORMALIZER_NAME)
        if step and normalizer and not own:
            cause = "its checkpoints have no statistics of their own"
            report.warn(run.source, f"{cause}, so they play with those of {NORMALIZER_NAME}")
        return FoundModel(copy, file.path, normalizer, config, args, run.env_id)

    by_prefix: defaultdict[str, list[Saved]] = defaultdict(list)
    others: list[Saved] = []
    for each in sorted(saved.files, key=lambda each: _rank(each[0].path), reverse=True):
        (by_prefix[step.prefix] if (step := checkpoint_of(each[0].path)) else others).append(each)
    runs = []
    if is_a_run:
        best = [each for each in others if name_of(each[0].path) == BEST_MODEL_NAME]
        finals = [each for each in others if each not in best]
        series = by_prefix.popitem()[1] if len(by_prefix) == 1 else []
        if len(finals) > 1:
            report.skipped["further models of a run"] += len(finals) - 1
        runs.append(_given(run, finals[:1] + series + best, model))
    else:
        runs += [_given(FoundRun(run.source), [each], model) for each in reversed(others)]
    for prefix, series in by_prefix.items():
        own = FoundRun(run.source, file_name="" if prefix == _DEFAULT_PREFIX and not is_a_run else prefix)
        runs.append(_given(own, series, model))
    return sorted(runs, key=lambda each: (each is not run, each.model.path if each.model else ""))


def _rank(path: str) -> tuple[int, int, str]:
    step, name = checkpoint_of(path), name_of(path)
    return step.step if step else -1, len(name), name


def _given(run: FoundRun, saved: list[Saved], model: Callable[[FoundFile, Path], FoundModel]) -> FoundRun:
    """The first is its final model."""
    run.files += [file for file, _ in saved]
    if saved:
        run.model, *run.checkpoints = (model(file, copy) for file, copy in saved)
    return run
