"""Make an experiment of each setting among the runs of an imported or logged one."""

import argparse

from rldeck.cli import connection_flags
from rldeck.cli.terminal import show_json, show_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiment", metavar="EXPERIMENT", help="by id or name")
    connection_flags.add_json(parser)
    connection_flags.add_server(parser)


def run(args: argparse.Namespace) -> None:
    with connection_flags.connect(args) as session:
        parts = session.split_experiment(args.experiment)
    if args.json:
        show_json(parts)
    else:
        rows = [(each.id, each.name, str(len(each.runs))) for each in parts]
        show_table(("ID", "NAME", "SEEDS"), rows, right=("SEEDS",))
