"""Run the API, the dashboard and a worker on this machine."""

import argparse

from rldeck.cli import server_flags


def configure(parser: argparse.ArgumentParser) -> None:
    server_flags.add_address(parser)
    server_flags.add_data_dir(parser)
    server_flags.add_worker(parser)


def run(args: argparse.Namespace) -> None:
    from rldeck.server.launcher.up import up

    up(server_flags.load_settings(args), args.host, args.port, server_flags.worker_arguments(args))
