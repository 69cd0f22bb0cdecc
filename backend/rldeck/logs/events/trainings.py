"""Joining the event files of one folder into trainings."""

from collections.abc import Mapping

from rldeck.logs.events.reader import OTHER_SUMMARIES, EventLog
from rldeck.logs.found import FoundFile, FoundRun, Report
from rldeck.logs.paths import start_time
from rldeck.logs.points import Series
from rldeck.text import counted

_BEGINNING = 0.01
"""Episodes end at other steps in each training, so "the beginning" is this share of the earlier steps."""


def join_trainings(source: str, logs: list[tuple[FoundFile, EventLog]], report: Report) -> list[FoundRun]:
    """A later file replaces what it overlaps; one that starts from the beginning is a run of its own."""

    def started(item: tuple[FoundFile, EventLog]) -> tuple[float, float, str]:
        file, log = item
        return start_time(file.path) or log.first_wall_time, log.first_wall_time, file.path

    runs = [FoundRun(source)]
    plugins: dict[str, str] = {}
    for file, log in sorted(logs, key=started):
        plugins = log.plugins | plugins
        for tag in log.unlabelled:
            if plugins.get(tag) != "scalars":
                report.skipped[OTHER_SUMMARIES] += len(log.series.pop(tag))
        later = {tag: series for tag, series in log.series.items() if series}
        spans = {tag: (series.first_step, series.highest_step) for tag, series in runs[-1].series.items()}
        wipes_all = log.restart_step is not None and all(
            log.restart_step <= first for first, _ in spans.values()
        )
        if spans and (wipes_all or starts_again(spans, later)):
            report.warn(file.path, "it starts again from the beginning, so it became a run of its own")
            runs.append(FoundRun(source))
        if replaced := _continue(runs[-1], later, log.restart_step):
            report.warn(
                file.path, f"it continues from an earlier step, and replaced {counted(replaced, 'point')}"
            )
        runs[-1].files.append(file)
        runs[-1].event_tags.update(later)
        runs[-1].hyperparams |= log.hyperparams
    return runs


def starts_again(spans: Mapping[str, tuple[int, int]], later: Mapping[str, Series]) -> bool:
    """Whether most shared tags go back to the beginning of `spans`: each tag's first and highest step."""
    shared = {tag: spans[tag] for tag in later if tag in spans}
    # A tag that stays at one step, such as Lightning's hp_metric, is written anew by a resumed training too.
    moving = {tag: (first, last) for tag, (first, last) in shared.items() if last > first} or shared
    again = [
        later[tag].first_step - first <= _BEGINNING * (last - first) for tag, (first, last) in moving.items()
    ]
    return 2 * sum(again) > len(again)


def _continue(run: FoundRun, later: dict[str, Series], restart_step: int | None) -> int:
    replaced = 0
    if restart_step is not None:
        replaced = sum(series.drop_from(restart_step) for series in run.series.values())
    for tag, series in later.items():
        if tag in run.series:
            replaced += run.series[tag].drop_from(series.first_step)
            run.series[tag].extend(series)
        else:
            run.series[tag] = series
    run.series = {tag: series for tag, series in run.series.items() if series}
    return replaced
