"""What `train` does with a grid's file, and how other commands find a grid."""

import argparse
import json
from pathlib import Path

import yaml

from rldeck.cli import submission, watcher
from rldeck.cli.session import Session, activity
from rldeck.cli.submission import Fields
from rldeck.cli.terminal import Exit, say, show, show_json, show_table, warn
from rldeck.errors import NotFoundError, UserError
from rldeck.logs.configs import dotted
from rldeck.schemas.answers.grids import GridPlan, GridView
from rldeck.text import listed

_NOT_WITH_A_GRID = (
    "optimize_hyperparameters", "conf_file", "trained_agent", "study_name", "log_interval", "log_folder",
    "tensorboard_log", "uuid",
)  # fmt: skip
_STEPS = {"start": "train", "start_again": "train on today's code", "complete": "complete", "none": "keep"}


def is_grid(document: Fields) -> bool:
    return bool(document.keys() & {"base", "grid"})


def with_flags(args: argparse.Namespace, raw: bytes, document: Fields) -> bytes:
    """The file itself, unless flags change its base: what is remembered must give the same experiments."""
    if given := [f"--{name.replace('_', '-')}" for name in _NOT_WITH_A_GRID if getattr(args, name)]:
        raise UserError(f"{listed(given)} cannot go with a grid.")
    base, axes = document.get("base") or {}, document.get("grid")
    if not (isinstance(base, dict) and isinstance(axes, dict)):
        return raw  # for the server to refuse
    flags = [path for path, _ in dotted(submission.with_flags(args, {}, {}))]
    for path, _ in dotted(axes):
        if any(f"{flag}.".startswith(f"{path}.") or path.startswith(f"{flag}.") for flag in flags):
            raise UserError(f"The grid sets {path}, so no flag can. Change the file instead.")
    if not flags:
        return raw
    return json.dumps(document | {"base": submission.with_flags(args, base, base)}, indent=2).encode()


def train(session: Session, args: argparse.Namespace, file: bytes) -> Exit:
    with activity("Checking the grid"):
        started = session.submit_grid(file, dry_run=args.dry_run)
    plan = started.plan
    warn(plan.warnings)
    if started.grid is None:
        _show_plan(plan, args)
        return Exit.OK
    if args.verbose:
        say(plan.summary)
    grid = session.grid(started.grid.id)
    if args.detach:
        return watcher.leave(session, grid, args)
    if grid.status in ("queued", "running"):
        grid = watcher.watch(session, grid, args)
    return watcher.report(session, grid, args)


def _show_plan(plan: GridPlan, args: argparse.Namespace) -> None:
    if args.json:
        show_json(plan)
        return
    if args.verbose > 1:
        specs = ({"name": cell.name} | cell.spec for cell in plan.cells)
        for line in yaml.safe_dump_all(specs, sort_keys=False).splitlines():
            say(line)
    rows = [
        (cell.name, _STEPS.get(cell.step, cell.step), listed(cell.seeds, 10) or "-") for cell in plan.cells
    ]
    show_table(("EXPERIMENT", "STEP", "SEEDS TO TRAIN"), rows, whole=("EXPERIMENT",))
    show(f"{plan.name}: {plan.summary}")


def find(session: Session, target: str) -> GridView:
    """By its id, its name, or the file that it was last started from."""
    if not Path(target).is_file():
        return session.grid(target)
    document = submission.read_document(target)
    wanted = {part: dict(dotted(document[part])) for part in document if isinstance(document[part], dict)}
    paths = {
        path for path, values in wanted.get("grid", {}).items() if isinstance(values, list) and values[1:]
    }
    for summary in session.grids():
        if set(summary.varied) == paths:
            grid = session.grid(summary.id)
            if all(dict(dotted(grid.document[part])) == wanted.get(part, {}) for part in ("base", "grid")):
                return grid
    raise NotFoundError(
        f"No grid was last started from {target} as it is now, with no flags. Train it, or give a grid's "
        "name or id: `rldeck ls --grids` shows them."
    )
