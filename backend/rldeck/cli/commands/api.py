"""Run the API and the dashboard alone."""

import argparse

from rldeck.cli import server_flags


def configure(parser: argparse.ArgumentParser) -> None:
    server_flags.add_address(parser)
    server_flags.add_data_dir(parser)


def run(args: argparse.Namespace) -> None:
    from rldeck.server.launcher.parts import become_api

    become_api(server_flags.load_settings(args), args.host, args.port)
