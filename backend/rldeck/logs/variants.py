"""Dividing each group of runs into experiments whose runs differ only by seed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from rldeck.logs.configs import Config, labelled, labels_of, settings_key, settings_of
from rldeck.logs.found import FoundRun, Report
from rldeck.logs.series import Series
from rldeck.text import listed

Settings = dict[str, dict[str, Any]]
"""By where they were found. Runs are compared by the origins that both have."""

_ORIGINS = ("config", "environment", "model", "logged")
LOGGED_SETTINGS = {"train/learning_rate": "learning_rate", "train/clip_range": "clip_range"}
"""SB3 writes no hyperparameters to its logs, but for these."""
_ORDINAL = re.compile(r"(.*?)( \(\d+\))?", re.DOTALL)


def settings_by_origin(run: FoundRun) -> Settings:
    logged = {
        name: logged_setting(_constant(run.series[tag]))
        for tag, name in LOGGED_SETTINGS.items()
        if len(run.series.get(tag, ())) > 1
    }
    configs: tuple[Config, ...] = (run.hyperparams, {"env_id": run.env_id}, run.model_settings, logged)
    own = {
        origin: found for origin, each in zip(_ORIGINS, configs, strict=True) if (found := settings_of(each))
    }
    return settings_by_origin(run.head) | own if run.head else own


def keys_of(settings: Settings) -> dict[str, str]:
    return {origin: settings_key(config) for origin, config in settings.items()}


def contested_origins(settings: Iterable[Settings]) -> set[str]:
    """Those in which some differ."""
    whole = Variant()
    for each in settings:
        whole.learn(each)
    return {origin for origin, keys in whole.keys.items() if len(keys) > 1}


def labels_by_origin(settings: Sequence[Settings]) -> list[str]:
    """For each, what tells it from the others. A further origin is shown only if it tells more apart."""
    labels = [""] * len(settings)
    for origin in _ORIGINS:
        more = labels_of([each.get(origin) for each in settings])
        longer = [f"{label} {each}".strip() for label, each in zip(labels, more, strict=True)]
        if len(set(longer)) > len(set(labels)):
            labels = longer
    return labels


def logged_setting(constant: float | None) -> float | str:
    return "schedule" if constant is None else float(f"{constant:.6g}")


def _constant(series: Series) -> float | None:
    first = float(next(series.chunks())["value"][0])
    is_constant = all((chunk["value"] == first).all() for chunk in series.chunks())
    return first if is_constant and abs(first) < float("inf") else None


@dataclass(eq=False)
class Variant:
    """One experiment of a group: a stored one, or one that is to be made."""

    name: str = ""
    experiment_id: str | None = None
    former_name: str | None = None
    """Where it is to be renamed."""
    seeds: set[int] = field(default_factory=set)
    is_in_upload: bool = False
    """Whether the upload holds one of its runs."""
    runs: list[FoundRun] = field(default_factory=list)
    """Those that join it."""
    is_repeat: bool = False
    settings: Settings = field(default_factory=dict)
    keys: dict[str, set[str]] = field(default_factory=dict)
    """Several for one origin, where the user put unlike runs together."""

    def admits(self, keys: Mapping[str, str]) -> bool:
        return all(self.keys.get(origin, {key}) == {key} for origin, key in keys.items())

    def learn(self, settings: Settings) -> None:
        self.settings = settings | self.settings
        for origin, key in keys_of(settings).items():
            self.keys.setdefault(origin, set()).add(key)


def split_by_settings(
    runs: Iterable[FoundRun], stored: Mapping[str, Sequence[Variant]], report: Report
) -> list[Variant]:
    """Gives each run its experiment's name and a seed of its own there.

    `stored` has each group's experiments, the newest last. They are renamed where a new one calls for that.
    """
    groups = defaultdict(list)
    for run in runs:
        groups[run.group].append(run)
    return [
        variant
        for group, members in groups.items()
        for variant in _Group(members, stored.get(group, ())).split(report)
    ]


class _Group:
    def __init__(self, runs: list[FoundRun], stored: Sequence[Variant]) -> None:
        self._name, self._runs, self._stored = runs[0].experiment, runs, stored
        self._settings = {run: settings_by_origin(run) for run in runs}
        self._variants = list(stored)
        self._by_config: defaultdict[str | None, list[Variant]] = defaultdict(list, {None: list(stored)})
        """So that a large sweep is not compared pair by pair. Those under None may fit any config."""
        self._contested = contested_origins([*self._settings.values(), *(each.settings for each in stored)])

    def split(self, report: Report) -> list[Variant]:
        former_labels = _labels(self._stored)
        taken = {seed for variant in self._stored for seed in variant.seeds}

        def precedence(run: FoundRun) -> tuple[int, bool, int]:
            # Runs with more settings found the experiments. Of a repeated seed, the longest run counts.
            last_step = max((series.highest_step for series in run.series.values()), default=0)
            return -len(self._settings[run]), run.seed not in taken, -last_step

        homes = {run: self._place(run) for run in sorted(self._runs, key=precedence)}
        for run in self._runs:
            homes[run].runs.append(run)
        self._tell_names(former_labels, report)
        for variant in self._variants:
            _number_seeds(variant)
            self._report(variant, report)
        return self._variants

    def _place(self, run: FoundRun) -> Variant:
        keys = keys_of(self._settings[run])
        alike = self._variants if run.is_mapped else self._alike(keys)
        # Another upload of `PPO_1` is more likely another study than one more seed of this one.
        free = [
            variant
            for variant in alike
            if (run.seed or 0) not in variant.seeds or (variant.is_in_upload and not run.is_true_seed)
        ]
        variant = next((each for each in free if each.is_in_upload), free[-1] if free else None)
        if variant is None:
            # Each table may count its seeds from 0, so one that comes later is only another study.
            repeated = [each for each in alike if each.is_in_upload or not run.file_name]
            variant = Variant(is_repeat=bool(repeated) and run.is_true_seed)
            self._variants.append(variant)
            self._by_config[keys.get("config")].append(variant)
        variant.learn(self._settings[run])
        variant.is_in_upload = True
        if run.is_true_seed and run.seed is not None:
            variant.seeds.add(run.seed)
        return variant

    def _alike(self, keys: dict[str, str]) -> list[Variant]:
        """A run that lacks the settings in which its group differs is not guessed into an experiment."""
        config = keys.get("config")
        near = self._by_config[None] + self._by_config[config] if config else self._variants
        fitting = [variant for variant in near if variant.admits(keys)]
        known = self._contested & keys.keys()
        is_open = any(
            len({key for variant in fitting for key in variant.keys.get(origin, ())}) > 1
            for origin in self._contested - known
        )
        return [
            variant
            for variant in fitting
            if self._contested & variant.keys.keys() == known or (known & variant.keys.keys() and not is_open)
        ]

    def _tell_names(self, former_labels: list[str], report: Report) -> None:
        uses: Counter[str] = Counter()
        labels = _labels(self._variants)
        for variant, former, label in zip(self._stored, former_labels, labels, strict=False):
            uses[label] += 1
            match = _ORDINAL.fullmatch(variant.name)
            if match and match[1] in (self._name, labelled(self._name, former)):  # else the user named it
                name = labelled(self._name, f"{label}{match[2] or ''}".strip())
                if name != variant.name:
                    report.note(f"The experiment {variant.name!r} is now named {name!r}.")
                    variant.former_name, variant.name = variant.former_name or variant.name, name
        for variant, label in list(zip(self._variants, labels, strict=True))[len(self._stored) :]:
            uses[label] += 1
            ordinal = f" ({uses[label]})" if variant.is_repeat and uses[label] > 1 else ""
            variant.name = labelled(self._name, f"{label}{ordinal}".strip())

    def _report(self, variant: Variant, report: Report) -> None:
        if not variant.runs:
            return
        for run in variant.runs:
            run.experiment = variant.name
        sources = listed(list(dict.fromkeys(_shown_source(run) for run in variant.runs)), most=20)
        keys = {origin: min(keys) for origin, keys in variant.keys.items()}
        if variant.is_repeat:
            cause = "a repeated seed is not a second sample"
            report.warn(sources, f"{cause}, so it became an experiment of its own, {variant.name!r}")
        elif any(len(keys) > 1 for keys in variant.keys.values()) and variant.runs[0].is_mapped:
            report.warn(
                sources, f"the mapping makes seeds of runs whose settings differ, in {variant.name!r}"
            )
        elif self._stored and not variant.experiment_id and not any(v.admits(keys) for v in self._stored):
            cause = "its settings differ from those imported before"
            report.warn(sources, f"{cause}, so it became an experiment of its own, {variant.name!r}")
        if len(variant.seeds) > 1:
            as_what = "as seeds" if variant.runs[1:] else "as a seed"
            report.note(f"Took {sources} {as_what} of {variant.name!r}.")


def _shown_source(run: FoundRun) -> str:
    return run.files[0].path if run.files and (run.file_name or run.source == ".") else run.source


def _labels(variants: Sequence[Variant]) -> list[str]:
    return labels_by_origin([variant.settings for variant in variants])


def _number_seeds(variant: Variant) -> None:
    unseeded = []
    for run in variant.runs:
        if run.seed is None or (run.seed in variant.seeds and not run.is_true_seed):
            unseeded.append(run)
        else:
            variant.seeds.add(run.seed)
    for run, seed in zip(unseeded, (seed for seed in count() if seed not in variant.seeds), strict=False):
        run.seed = seed
        variant.seeds.add(seed)
