"""Run a worker alone."""

import argparse

from rldeck.cli import server_flags


def configure(parser: argparse.ArgumentParser) -> None:
    server_flags.add_data_dir(parser)
    server_flags.add_worker(parser)


def run(args: argparse.Namespace) -> None:
    from rldeck.server.launcher.parts import become_worker

    become_worker(server_flags.load_settings(args), server_flags.worker_arguments(args))
