"""Following an experiment, a grid or a study to its end: bars on a terminal, and plain lines elsewhere."""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple, TypeVar, cast

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rldeck.cli.session import Session, path_of
from rldeck.cli.terminal import duration, number, printable, say
from rldeck.client import ApiError, NoServerError
from rldeck.schemas.answers.experiments import ExperimentView, RunView
from rldeck.schemas.answers.grids import GridView
from rldeck.schemas.answers.studies import StudyView

Whole = ExperimentView | GridView | StudyView
Followed = TypeVar("Followed", bound=Whole)

_POLL_SECONDS = 0.25
_SLOWEST_POLL_SECONDS = 5.0
_REST_RATIO = 10  # the answer grows with the trials or seeds, and costs the cores that train them
_RETURN_SECONDS = 1.0
_OUTAGE_SECONDS = 120
_MOST_BARS = 24
_COLOURS = {"running": "cyan", "finished": "green", "failed": "red", "paused": "yellow"}


class Row(NamedTuple):
    label: str
    status: str
    progress: float
    amount: str
    value: str
    remark: str


def follow(session: Session, thing: Followed, args: argparse.Namespace) -> Followed:
    """Returns it once it is neither queued nor running."""
    console = Console(stderr=True, force_terminal=args.progress or None)
    returns = _Returns(session)
    with ExitStack() as stack:
        draw: Callable[[list[Row]], None] | None = None
        room = _MOST_BARS
        if args.verbose and console.is_interactive:
            live = stack.enter_context(Live(console=console, auto_refresh=False, transient=True))
            draw, room = lambda rows: live.update(_bars(rows), refresh=True), min(room, console.height - 4)
        elif args.verbose:
            draw = _Lines()
        took = 0.0
        while thing.status in ("queued", "running"):
            if draw:
                draw(_rows(thing, returns, room))
            time.sleep(min(max(_POLL_SECONDS, _REST_RATIO * took), _SLOWEST_POLL_SECONDS))
            asked_at = time.monotonic()
            thing = _refreshed(session, thing)
            took = time.monotonic() - asked_at
    return thing


def _refreshed(session: Session, thing: Followed) -> Followed:
    """Waits out a restart of the server."""
    deadline = None
    while True:
        try:
            return cast(Followed, thing.read(session.request("GET", path_of(thing))))
        except (NoServerError, ApiError) as error:
            if session.is_embedded or (isinstance(error, ApiError) and error.status < 500):
                raise
            if deadline is None:
                deadline = time.monotonic() + _OUTAGE_SECONDS
                say("The server does not answer. Waiting for it.")
            elif time.monotonic() > deadline:
                raise NoServerError(
                    f"{error} The work goes on when it is back: `{session.command('watch', thing.id)}`."
                ) from None
            time.sleep(1)


class _Returns:
    """Each run's latest training return, asked for once a second and at each tenth of its way."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._known: dict[str, tuple[float, int, float | None]] = {}

    def of(self, run: RunView, tag: str | None) -> float | None:
        asked_at, tenth, value = self._known.get(run.id, (0.0, -1, None))
        is_stale = tenth != _tenth(run.progress) or time.monotonic() - asked_at >= _RETURN_SECONDS
        if tag and run.step and run.status == "running" and is_stale:
            try:
                value = next(reversed(self._session.series(run.id, tag, max_points=4).value), None)
            except (ApiError, NoServerError):  # no episode has ended yet, or the next refresh will tell
                value = None
            self._known[run.id] = time.monotonic(), _tenth(run.progress), value
        return value


def _rows(thing: Whole, returns: _Returns, room: int) -> list[Row]:
    if isinstance(thing, ExperimentView):
        return _run_rows(thing, returns, room)
    return _study_rows(thing) if isinstance(thing, StudyView) else _grid_rows(thing)


def _grid_rows(grid: GridView) -> list[Row]:
    amount = f"{grid.runs.get('finished', 0):,} of {sum(grid.runs.values()):,} runs"
    others = (f"{grid.runs[status]:,} {status}" for status in ("running", "failed") if status in grid.runs)
    return [Row("grid", grid.status, grid.progress, amount, "", grid.waiting or ", ".join(others))]


def _run_rows(experiment: ExperimentView, returns: _Returns, room: int) -> list[Row]:
    runs = experiment.runs
    if len(runs) > room:
        first = {run.id for run in sorted(runs, key=lambda run: run.status != "running")[: max(room - 1, 0)]}
        runs = [run for run in runs if run.id in first]
    rows = []
    for run in runs:
        latest = returns.of(run, experiment.return_tag)
        value = "" if latest is None else f"return {number(latest)}"
        if run.score:
            value = f"score {number(run.score.mean)}"
        remark = run.waiting or run.status
        if run.status == "running":
            last_part = "ending" if experiment.script else "closing evaluation"
            remark = last_part if run.progress >= 1 else _left(run.seconds_left)
        rows.append(Row(f"seed {run.seed}", run.status, run.progress, f"{run.step:,} steps", value, remark))
    if len(experiment.runs) > 1:
        finished = sum(run.status == "finished" for run in experiment.runs)
        count = f"{finished} of {len(experiment.runs)} seeds"
        rows.append(
            Row("all", experiment.status, experiment.progress, count, "", _left(experiment.seconds_left))
        )
    return rows


def _study_rows(study: StudyView) -> list[Row]:
    ended = {state: study.counts.get(state, 0) for state in ("complete", "pruned", "failed")}
    done = sum(ended.values())
    leader = f"best {number(study.leader.value)}" if study.leader else ""
    remark = ", ".join(f"{count} {state}" for state, count in ended.items() if count and state != "complete")
    searching = study.phase == "search"
    status, share = (study.status, min(done / study.n_trials, 1)) if searching else ("finished", 1)
    rows = [Row("search", status, share, f"{done} of {max(done, study.n_trials)} trials", leader, remark)]
    if not searching and (checks := study.confirmations):
        done = sum(each.status not in ("queued", "running") for each in checks)
        share = sum(each.progress for each in checks) / len(checks)
        rows.append(Row("confirm", "running", share, f"{done} of {len(checks)} specs", "", "on new seeds"))
    if study.waiting:
        rows[-1] = rows[-1]._replace(status="queued", remark=study.waiting)
    return rows


def _tenth(progress: float) -> int:
    return int(progress * 10)


def _left(seconds: float | None) -> str:
    return "" if seconds is None else f"{duration(seconds)} left"


def _bars(rows: list[Row]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(max_width=20)
    table.add_column(justify="right", min_width=4, no_wrap=True)
    table.add_column(justify="right", min_width=13, no_wrap=True)
    table.add_column(min_width=13, no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        colour = _COLOURS.get(row.status, "bright_black")
        bar = ProgressBar(1, row.progress, width=20, complete_style=colour, finished_style=colour)
        texts = (f"{int(row.progress * 100)}%", row.amount, row.value)
        table.add_row(Text(row.label), bar, *map(Text, texts), Text(printable(row.remark), "dim"))
    return table


class _Lines:
    """For logs: a line when a row's status changes, and at each tenth of its way."""

    def __init__(self) -> None:
        self._said: dict[str, tuple[str, int, str]] = {}

    def __call__(self, rows: list[Row]) -> None:
        for row in rows:
            state = row.status, _tenth(row.progress), row.remark if row.status == "queued" else ""
            if self._said.get(row.label) != state:
                self._said[row.label] = state
                facts = filter(None, (f"{int(row.progress * 100)}%", row.amount, row.value, row.remark))
                say(f"{row.label}: {', '.join(facts)}")
