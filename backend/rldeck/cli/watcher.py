"""Seeing an experiment, a grid or a study through: progress, Ctrl-C, and the result."""

import argparse
import json
import sys
import time
from statistics import fmean
from typing import Any

from rldeck.cli.progress import Followed, Whole, follow
from rldeck.cli.session import Session, Thing, activity, path_of
from rldeck.cli.terminal import Exit, duration, interval, mean_score, number, say, show, show_json, show_table
from rldeck.schemas.answers.experiments import ExperimentView, RunScore
from rldeck.schemas.answers.grids import GridView
from rldeck.schemas.answers.studies import StudyView
from rldeck.schemas.vocabulary import Action, Status
from rldeck.text import counted, listed

_SETTLE_SECONDS = 90
_ERRORS_SHOWN = 5
_METRICS_SHOWN = 8


def watch(session: Session, thing: Followed, args: argparse.Namespace, *, own: bool = True) -> Followed:
    """Ctrl-C leaves the work running, unless it is `own` and its server is about to stop."""
    if args.verbose and thing.status in ("queued", "running"):
        say(f"{thing.name} ({thing.id})  {session.page(path_of(thing), sys.stderr)}")
    try:
        session.await_worker()
        return follow(session, thing, args)
    except KeyboardInterrupt:
        say()
        if session.is_embedded and own and isinstance(thing, ExperimentView) and thing.script:
            steer(session, thing, "cancel")
            say(f"A script cannot be paused. `{session.command('retry', thing.id)}` starts it again.")
        elif session.is_embedded and own:
            status = steer(session, thing, "pause").status
            resume = f" `{session.command('resume', thing.id)}` carries on from here."
            if status == "running":
                say(f"It does not go on.{resume} The scripts that were running then start again.")
            else:
                say(f"It does not go on: it is {status}." + (resume if status == "paused" else ""))
        else:
            lasts = " as long as the command that started the server" if session.is_embedded else ""
            follows, stops = (session.command(verb, thing.id) for verb in ("watch", "cancel"))
            say(f"It goes on{lasts}. `{follows}` follows it, and `{stops}` stops it.")
        raise


def leave(session: Session, thing: Whole, args: argparse.Namespace) -> Exit:
    if args.json:
        show_json(thing)
    else:
        show(thing.id)
    if args.verbose:
        say(f"Queued {thing.name}. `{session.command('watch', thing.id)}` follows it.")
    return Exit.OK


def steer(session: Session, thing: Thing, action: Action) -> Thing:
    """After a pause or a cancel, waits until the runs have saved their state and stopped."""
    answer = session.request("POST", f"{path_of(thing)}/{action}")
    deadline = time.monotonic() + _SETTLE_SECONDS
    if action in ("pause", "cancel"):
        with activity("Saving its state"):
            while _is_stopping(answer, action) and time.monotonic() < deadline:
                time.sleep(0.1)
                answer = session.request("GET", path_of(thing))
    return type(thing).read(answer)


def _is_stopping(answer: dict[str, Any], action: Action) -> bool:
    if action == "pause" and (going_on := answer.get("running_scripts")):
        return bool(answer["runs"]["running"] > going_on)
    return bool(answer["status"] == "running")


def report(session: Session, thing: Whole, args: argparse.Namespace, **added: object) -> Exit:
    """Prints how it stands. `added` is for the JSON alone."""
    if args.json:
        show_json(thing, **added)
    elif isinstance(thing, StudyView):
        _show_study(session, thing)
    elif isinstance(thing, GridView):
        _show_grid(session, thing)
    else:
        _show_experiment(thing)
    _say_troubles(session, thing, advise=bool(args.verbose))
    if not args.json:
        show(session.lasting_page(path_of(thing)))
    statuses = statuses_in(thing)
    return Exit.FAILED if "failed" in statuses else Exit.OK if statuses == {"finished"} else Exit.STOPPED


def statuses_in(thing: Thing) -> set[Status]:
    """Its own, and those of its runs."""
    if isinstance(thing, ExperimentView):
        return {thing.status, *(run.status for run in thing.runs)}
    return {thing.status, *(thing.runs if isinstance(thing, GridView) else ())}


def _show_grid(session: Session, grid: GridView) -> None:
    show(
        f"{grid.name}: {grid.status}; runs: {', '.join(f'{n:,} {status}' for status, n in grid.runs.items())}"
    )
    by_training = [cell for cell in grid.cells if cell.score and cell.score.basis == "last_tenth"]
    rows = [
        (
            cell.name,
            cell.status,
            f"{cell.runs.get('finished', 0)} of {sum(cell.runs.values())}",
            "≈ " * (cell in by_training) + number(cell.score.mean if cell.score else None),
            interval(cell.score.low, cell.score.high) if cell.score else "-",
        )
        for cell in grid.cells
        if cell.name and cell.status
    ]
    header = ("EXPERIMENT", "STATUS", "SEEDS", "SCORE", "95% INTERVAL")
    show_table(header, rows, right=("SEEDS", "SCORE"), whole=header)
    if by_training:
        show("≈ marks the last tenth of the training return, where there is no closing evaluation.")
        if len(by_training) < sum(bool(cell.score) for cell in grid.cells):
            show("It cannot be set against the other scores. A plot or a comparison scores all alike.")
    if set(grid.varied) - {"algo", "env_id"}:
        show(f"Plot it: {session.command('plot', grid.id, '-o', 'figure.pdf')}")


def _show_experiment(experiment: ExperimentView) -> None:
    runs = experiment.runs
    seconds = sum(run.training_seconds or 0 for run in runs)
    took = f" after {duration(seconds)} of training{' over all seeds' if runs[1:] else ''}" if seconds else ""
    show(f"{experiment.name}: {experiment.status}{took}")
    rows = [
        (
            str(run.seed),
            run.id,
            f"{run.status}, removed" if run.removed else run.status,
            f"{run.step:,}",
            f"{number(run.score.mean)} ± {number(run.score.std)}" if run.score else number(run.last_tenth),
        )
        for run in (*runs, *experiment.removed_runs)
    ]
    show_table(("SEED", "RUN", "STATUS", "STEPS", "SCORE"), rows, right=("SEED", "STEPS"))
    if experiment.score:
        show(f"Score: {mean_score(experiment.score)}")
    _show_metrics([run.score for run in runs if run.score])


def _show_metrics(scores: list[RunScore]) -> None:
    keys = list(dict.fromkeys(key for score in scores for key in score.metrics))
    for key in keys[:_METRICS_SHOWN]:
        values = [score.metrics[key] for score in scores if key in score.metrics]
        whole = len(values) == len(scores) and not any(key in score.metric_gaps for score in scores)
        show(f"{key}: {number(fmean(values))}{'' if whole else ' (not in every episode)'}")
    if more := keys[_METRICS_SHOWN:]:
        show(f"--json has {counted(len(more), 'more metric')}.")


def _show_study(session: Session, study: StudyView) -> None:
    counts = ", ".join(f"{count} {state}" for state, count in study.counts.items() if count)
    show(f"{study.name}: {study.status}; trials: {counts or 'none'}")
    if study.metric or study.tag or not study.higher_is_better:
        show(f"It seeks the {study.aim}.")
    in_search = {trial.number: trial.value for trial in study.trials}
    rows = [
        (
            "untuned" if each.number is None else str(each.number),
            number(None if each.number is None else in_search.get(each.number)),
            number(each.score.mean if each.score else None),
            interval(each.score.low, each.score.high) if each.score else "-",
        )
        for each in study.confirmations
    ]
    if rows:
        numbers = ("IN THE SEARCH", "ON NEW SEEDS")
        show_table(("TRIAL", *numbers, "95% INTERVAL"), rows, right=numbers)
    if best := study.best:
        verdict = " It does not beat the untuned spec." if best.beats_untuned is False else ""
        if best.beats_untuned and not best.shown_better:
            verdict = " Its lead over the untuned spec may be chance."
        show(f"The winner is trial {best.number}, with {number(best.value)}.{verdict}")
        for key, value in best.params.items():
            show(f"  {key}: {json.dumps(value)}")
        show(
            f"Train it: {session.command('train', '--study-name', study.id, '--trial-id', str(best.number))}"
        )
    elif study.leader:
        show(f"Trial {study.leader.number} leads with {number(study.leader.value)}, not yet on new seeds.")


def _say_troubles(session: Session, thing: Whole, *, advise: bool) -> None:
    """The same error of many seeds or trials is said once."""
    where: dict[str, list[str]] = {}
    errors: list[tuple[object, str | None]]
    if isinstance(thing, GridView):
        noun, errors = (
            "Experiment",
            [(f"“{cell.name}”", each) for cell in thing.cells for each in cell.errors],
        )
    elif isinstance(thing, StudyView):
        noun, errors = "Trial", [(trial.number, trial.error) for trial in thing.trials]
    else:
        noun, errors = "Seed", [(run.seed, run.error) for run in thing.runs]
    for label, error in errors:
        if error:
            where.setdefault(error, []).append(str(label))
    for error, labels in list(where.items())[:_ERRORS_SHOWN]:
        which = listed(labels, 3) if isinstance(thing, GridView) else ", ".join(labels)
        say(f"{noun}{'s' if labels[1:] else ''} {which} failed: {error}")
    if isinstance(thing, StudyView) and thing.error:
        say(thing.error)
    if thing.status == "paused":
        say(f"`{session.command('resume', thing.id)}` carries on.")
    if isinstance(thing, ExperimentView) and advise:
        for note in dict.fromkeys(note for run in thing.runs for note in run.notes):
            say(f"Note: {note}")
        for finding in session.findings(thing.id):
            say(f"Warning: {finding.title}. {finding.message} {finding.advice}")
