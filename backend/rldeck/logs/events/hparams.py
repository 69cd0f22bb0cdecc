"""Giving what `add_hparams` wrote back to the run that called it.

Each call writes an event file of its own, by default in a child folder that is named by the time.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rldeck.logs.events.reader import EventLog
from rldeck.logs.events.trainings import join_trainings
from rldeck.logs.found import FoundFile, FoundRun, Part, Report, metric_tag
from rldeck.logs.joins import hyperparams_of, with_parts
from rldeck.logs.paths import folder_of, name_of
from rldeck.logs.series import Series

Logged = tuple[FoundFile, EventLog]

_TIME = re.compile(r"\d{9,10}\.\d+")
_SESSION = {f"_hparams_/{name}" for name in ("experiment", "session_start_info", "session_end_info")}


def calls_among(children: Sequence[list[Logged]]) -> list[list[Logged]]:
    """Of the event files of each child folder, those that are the parent's.

    Several folders that the user has named stay runs, since the names may tell seeds or trials apart.
    """
    calls = [logs for logs in children if logs and all(_is_call(*each, ".") for each in logs)]
    timed = [logs for logs in calls if _is_timed(logs[0][0])]
    return timed if len(calls) - len(timed) > 1 else calls


def join_with_calls(source: str, logs: list[Logged], report: Report) -> tuple[list[FoundRun], list[FoundRun]]:
    """The folder's trainings, and a run for each call of a writer that logged a sweep of settings."""
    calls = [each for each in logs if _is_call(*each, source)]
    if len(calls) == len(logs):
        calls = []
    of_calls = {file.path for file, _ in calls}
    runs = join_trainings(source, [each for each in logs if each[0].path not in of_calls], report)
    writers = [part for run in runs for part in run.event_parts]
    made: defaultdict[Part, list[Part]] = defaultdict(list)
    for file, log in sorted(calls, key=lambda each: (each[1].first_wall_time, each[0].path)):
        call = Part([file], log.series, log.hyperparams, log.first_wall_time, media=log.media)
        open_by_then = [part for part in writers if part.first_wall_time <= call.first_wall_time]
        made[(open_by_then or writers[:1])[-1]].append(call)
    trials = [call for writer in list(made) if _conflict(made[writer]) for call in made.pop(writer)]
    return (
        [_with_calls(run, [call for part in run.event_parts for call in made[part]]) for run in runs],
        [with_parts(FoundRun(source, hyperparams=call.hyperparams), [call], []) for call in trials],
    )


def _is_timed(file: FoundFile) -> bool:
    return bool(_TIME.fullmatch(name_of(folder_of(file.path))))


def _is_call(file: FoundFile, log: EventLog, writers_folder: str) -> bool:
    if log.media or any(len(series) != 1 for series in log.series.values()):
        return False
    if _is_timed(file) and folder_of(file.path) != writers_folder:  # also while it is being written
        return True
    return log.plugins.keys() >= _SESSION and len(log.series) == log.declared_metrics


def _conflict(calls: list[Part]) -> bool:
    last = hyperparams_of(calls)
    return any(last[key] != value for call in calls for key, value in call.hyperparams.items())


def _with_calls(run: FoundRun, calls: list[Part]) -> FoundRun:
    """A metric never takes the place of a curve: it is often a placeholder under the curve's tag."""
    if not calls:
        return run
    metrics: dict[str, Series] = {}
    for call in calls:
        for written, point in call.series.items():
            tag = metric_tag(written) if written in run.series else written
            metrics[tag] = metrics[tag].followed_by(point) if tag in metrics else point
    part = Part([replace(call.files[0], kind="hparams") for call in calls], metrics)
    run = replace(run, hyperparams=run.hyperparams | hyperparams_of(calls))
    return with_parts(run, run.event_parts, [part])
