"""How the RL libraries whose returns are known name their folders, and where they keep their settings.

A time in a folder's name keeps its run apart from all others. It is taken out only where the run's settings
or a stated seed can do that instead, since unlike runs that are pooled would give a false verdict.
"""

import re
from collections.abc import Mapping
from typing import Any

from rldeck.logs.configs import settings_key
from rldeck.logs.found import FoundRun, Report
from rldeck.logs.paths import clean_path

_DATE_AND_TIME = r"\d\d(?:\d\d)?-\d\d-\d\d_\d\d-\d\d-\d\d"
_TIME = re.compile(
    rf"""[_-]?(?<!\d)(?:
        {_DATE_AND_TIME}(?:-\d{{6}})?      # skrl, Spinning Up and Isaac Lab
        | \d{{4}}(?:-\d\d){{5}}-\d{{6}}    # Baselines
        | \d{{6}}(?:\d\d)?-\d{{6}}         # Tianshou
        | (?<=_)\d\d-\d\d-\d\d-\d\d$       # rl_games
    )(?!\d)""",
    re.VERBOSE,
)
_TUNE_TRIAL = re.compile(
    rf"(?P<name>.+?)(?:_[0-9a-f]{{5}}_\d{{5}}|_[0-9a-f]{{8}})?(?:_\d+(?:_(?P<varied>.*))?)?_{_DATE_AND_TIME}\w{{0,8}}"
)
_RLBERRY_MANAGER = re.compile(rf"(?P<name>.+)_(?:{_DATE_AND_TIME}_[0-9a-f]{{8}}|[0-9a-f]{{32}})")
_STATED_SEED = re.compile(r"(?<![a-z])seed[ _=-]?\d", re.IGNORECASE)
_VERSIONED = re.compile(r"[\w/:.-]+-v\d+")

_SEED_KEYS = (("params", "seed"), ("env_settings", "seed"))
"""Of rl_games and ML-Agents."""


def plain_folders(folders: list[str], run: FoundRun) -> list[str]:
    """The run's path as if its tool had named each folder `NAME`, `NAME_2` or `NAME_seed7`."""
    if not folders:
        return folders
    if folders[-2:-1] == ["tensorboard"] and (manager := _RLBERRY_MANAGER.fullmatch("".join(folders[-3:-2]))):
        return [*folders[:-2], manager["name"], folders[-1]]
    is_of_ml_agents = run.event_parts and run.hyperparams.keys() & {"trainer_type", "behaviors"}
    if is_of_ml_agents and folders[1:] and not (folders[-1].isdigit() or _STATED_SEED.search(folders[-1])):
        # ML-Agents writes RUN_ID/BEHAVIOR, and it is the run's id that people number.
        folders = [*folders[:-2], folders[-1], folders[-2]]
    has_settings = bool(settings_key(run.hyperparams))
    *above, own = folders[:-1] if folders[1:] and folders[-1] == "summaries" else folders  # of rl_games
    plain = own
    if "AverageEpRet" in run.series:
        plain = re.sub(r"_s(\d+)$", r"_seed\1", own)
    elif run.series.keys() & {"eprewmean", "EpRewMean"}:
        plain = re.sub(r"-(\d{1,3})$", r"_\1", own)
    elif _is_of_ray(run) and (trial := _TUNE_TRIAL.fullmatch(own)):
        if has_settings:
            plain = trial["name"]
        elif _STATED_SEED.search(trial["varied"] or ""):
            plain = f"{trial['name']}_{trial['varied']}"
    is_seed_stated = _STATED_SEED.search(plain) or (not without_time(plain) and "".join(above[-1:]).isdigit())
    if is_seed_stated or (has_settings and "seed" in run.hyperparams):
        plain = without_time(plain)
    return folders if plain == own else [*above, plain] if plain else above


def without_time(folder: str) -> str:
    return _TIME.sub("", folder).strip("_-") if _TIME.search(folder) else folder


def _is_of_ray(run: FoundRun) -> bool:
    return "training_iteration" in run.series or any(tag.startswith("ray/tune/") for tag in run.series)


def without_logged_fits(tables: list[FoundRun], others: list[FoundRun], report: Report) -> list[FoundRun]:
    """rlberry's `data.csv` repeats the trainings in `tensorboard/N` beside it, which must not count twice."""
    logged = {run.source: run.series for run in others if run.event_parts}
    kept = []
    for run in tables:
        twin = None if run.experiment else logged.get(clean_path(f"{run.source}/tensorboard/{run.seed or 0}"))
        if twin and all(len(twin.get(tag, ())) >= len(series) for tag, series in run.series.items()):
            report.skipped["runs of a table that event files repeat"] += 1
            continue
        run.file_name += " (table)" if twin is not None else ""
        kept.append(run)
    return kept


def plain_settings(name: str, content: dict[str, Any]) -> dict[str, Any]:
    """A settings file's content, with its seed at the top and without what describes only the logging."""
    if name == "env.yaml":  # Isaac Lab's, whose keys would run into those of agent.yaml
        return {"task": content}
    if (
        "logger_kwargs" in content and "ac_kwargs" in content
    ):  # Spinning Up saves its locals(), with addresses
        return {key: value for key, value in content.items() if key not in ("logger", "logger_kwargs")}
    for section, key in _SEED_KEYS:
        if isinstance(inner := content.get(section), Mapping) and key in inner:
            return {"seed": inner[key]} | content
    return content


def named_environment(settings: Mapping[str, Any]) -> str | None:
    given = settings.get("env_id") or settings.get("env")
    if isinstance(given, str):
        return given
    task = settings.get("task")  # Tianshou's word, which others use for other things
    return task if isinstance(task, str) and _VERSIONED.fullmatch(task) else None


def named_algorithm(settings: Mapping[str, Any]) -> str | None:
    given = settings.get("algo") or settings.get("algo_name")
    return given if isinstance(given, str) else None
