"""Follow an experiment, a grid or a study to its end, and show its result."""

import argparse

from rldeck.cli import actions, connection_flags, spec_flags
from rldeck.errors import NotFoundError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help="an id or a name (default: the newest experiment under way, else the newest)",
    )
    spec_flags.add_progress(parser)
    connection_flags.add_server(parser, worker=True)


def run(args: argparse.Namespace) -> int:
    with connection_flags.connect(args) as session:
        if args.target is not None:
            thing = session.find(args.target)
        elif newest := (
            next(session.experiments(status=["queued", "running"], limit=1), None)
            or next(session.experiments(limit=1), None)
        ):
            thing = newest
        else:
            raise NotFoundError("There is no experiment yet. `rldeck train` starts one.")
        if thing.status in ("queued", "running"):
            session.need_worker()
        return actions.see_through(session, thing, args, own=session.started_server)
