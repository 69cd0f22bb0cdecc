"""Joining the event files of one folder into trainings."""

from rldeck.logs.events.reader import OTHER_SUMMARIES, EventLog
from rldeck.logs.found import FoundFile, FoundRun, Part, Report
from rldeck.logs.joins import Training, hyperparams_of, with_parts
from rldeck.text import counted


def join_trainings(source: str, logs: list[tuple[FoundFile, EventLog]], report: Report) -> list[FoundRun]:
    """A later file replaces what it overlaps, unless it is of another training, and so a run of its own."""
    parts = [
        (Part([file], {}, log.hyperparams, log.first_wall_time, log.restart_step, log.media), log)
        for file, log in logs
    ]
    trainings = [Training()]
    plugins: dict[str, str] = {}
    for part, log in sorted(parts, key=lambda item: item[0].started):
        plugins = log.plugins | plugins
        for tag in log.unlabelled:
            if plugins.get(tag) != "scalars":
                report.skipped[OTHER_SUMMARIES] += len(log.series.pop(tag))
        part.series = {tag: series for tag, series in log.series.items() if series}
        if objection := trainings[-1].objection(part):
            report.warn(part.path, f"{objection}, so it became a run of its own")
            trainings.append(Training())
        trainings[-1].add(part)
        if replaced := trainings[-1].replaced[-1]:
            report.warn(
                part.path, f"it continues from an earlier step, and replaced {counted(replaced, 'point')}"
            )
    return [
        with_parts(FoundRun(source, hyperparams=hyperparams_of(each.parts)), each.parts, [])
        for each in trainings
    ]
