"""Giving what `add_hparams` wrote back to the run that called it.

Each call writes an event file of its own, by default in a child folder that is named by the time.
"""

import re
from collections.abc import Sequence

from rldeck.logs.events.reader import EventLog
from rldeck.logs.events.trainings import join_trainings
from rldeck.logs.found import FoundFile, FoundRun, Part, Report
from rldeck.logs.joins import by_writer, hyperparams_of, with_calls, with_parts
from rldeck.logs.paths import folder_of, name_of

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
    made = by_writer(
        writers,
        [
            Part([file], log.series, log.hyperparams, log.first_wall_time, media=log.media)
            for file, log in calls
        ],
    )
    trials = [call for writer in list(made) if _conflict(made[writer]) for call in made.pop(writer)]
    return (
        [with_calls(run, made) for run in runs],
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
