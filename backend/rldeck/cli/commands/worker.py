"""Run a worker alone."""

import argparse

from rldeck.cli import server_flags


def configure(parser: argparse.ArgumentParser) -> None:
    server_flags.add_data_dir(parser)
    server_flags.add_worker(parser)
    parser.add_argument(
        "--exit-when-idle",
        type=server_flags.whole_number(0, 10**9),
        metavar="SECONDS",
        help="exit once it has had no job for this long (default: never)",
    )


def run(args: argparse.Namespace) -> None:
    from rldeck.server.launcher.parts import become_worker

    idle = [] if args.exit_when_idle is None else [f"--exit-when-idle={args.exit_when_idle}"]
    become_worker(server_flags.load_settings(args), [*server_flags.worker_arguments(args), *idle])
