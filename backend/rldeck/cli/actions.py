"""What `pause`, `resume`, `cancel` and `retry` share."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from rldeck.cli import connection_flags, spec_flags
from rldeck.cli.terminal import Exit, say, show, show_json
from rldeck.errors import UserError

if TYPE_CHECKING:
    from rldeck.cli.session import Session, Thing
    from rldeck.schemas.vocabulary import Action

_HELP = "an experiment, a run, a grid or a study, by id or name"


def configure_stop(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", metavar="TARGET", help=_HELP)
    connection_flags.add_json(parser)
    connection_flags.add_server(parser)


def configure_restart(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help=_HELP)
    parser.add_argument("-d", "--detach", action="store_true", help="queue it and return")
    spec_flags.add_progress(parser)
    connection_flags.add_server(parser, worker=True)


def stop(args: argparse.Namespace, action: Action, wanted: str) -> Exit:
    """Fails for a target that is not `wanted` in the end, such as one that had finished."""
    from rldeck.cli.watcher import steer

    with connection_flags.connect(args) as session:
        found = [session.find(target) for target in args.targets]  # all, before any is touched
        things = [steer(session, thing, action) for thing in found]
    if args.json:
        show_json(things)
    for thing in things:
        if thing.status != wanted:
            say(f"rldeck: {_title(thing)} is {thing.status}, not {wanted}.")
        elif not args.json:
            show(f"{_title(thing)} is {wanted}.")
    return Exit.OK if all(thing.status == wanted for thing in things) else Exit.FAILED


def restart(args: argparse.Namespace, action: Action, applies_to: tuple[str, ...]) -> Exit:
    from rldeck.cli import watcher
    from rldeck.schemas.answers.studies import StudyView

    with connection_flags.connect(args, lasting=args.detach) as session:
        thing = session.find(args.target)
        if isinstance(thing, StudyView) and action == "retry" and thing.status != "cancelled":
            raise UserError(f"A study gets more trials from `rldeck tune --study-name {thing.id}`.")
        if watcher.statuses_in(thing).isdisjoint(applies_to):
            other = {"paused": "resume", "failed": "retry", "cancelled": "retry"}.get(thing.status, "watch")
            advice = "" if thing.status == "finished" else f" Try `{session.command(other, thing.id)}`."
            raise UserError(f"{_title(thing)} is {thing.status}, so there is nothing to {action}.{advice}")
        session.need_worker()
        thing = watcher.steer(session, thing, action)
        if not args.detach:
            return see_through(session, thing, args, own=True)
    if args.json:
        show_json(thing)
    else:
        show(f"{_title(thing)} is {thing.status}.")
    return Exit.OK


def see_through(session: Session, thing: Thing, args: argparse.Namespace, *, own: bool) -> Exit:
    """A run is shown with the others of its experiment."""
    from rldeck.cli.watcher import report, watch
    from rldeck.schemas.answers.experiments import RunView

    whole = session.experiment(thing.experiment_id) if isinstance(thing, RunView) else thing
    return report(session, watch(session, whole, args, own=own), args)


def _title(thing: Thing) -> str:
    return f"{getattr(thing, 'name', 'The run')} ({thing.id})"
