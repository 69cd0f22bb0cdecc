"""Train an experiment's spec and seeds again, on the code as last saved, and follow it."""

import argparse

from rldeck.cli import actions, connection_flags, spec_flags
from rldeck.cli.terminal import Exit, show, show_json, warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiment", metavar="EXPERIMENT", help="by id or name")
    parser.add_argument("--name", help="of the new experiment (default: the old name with -again)")
    parser.add_argument("-d", "--detach", action="store_true", help="queue it and return")
    spec_flags.add_progress(parser)
    connection_flags.add_server(parser, worker=True)


def run(args: argparse.Namespace) -> Exit:
    with connection_flags.connect(args, worker=True, lasting=args.detach) as session:
        session.require_own_code()
        experiment = session.run_again(args.experiment, args.name)
        warn(experiment.warnings)
        if not args.detach:
            return actions.see_through(session, experiment, args, own=True)
    if args.json:
        show_json(experiment)
    else:
        show(f"{experiment.name} ({experiment.id}) is {experiment.status}.")
    return Exit.OK
