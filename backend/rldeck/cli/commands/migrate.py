"""Create the database's tables, or bring them up to this version."""

import argparse

from rldeck.cli import server_flags


def configure(parser: argparse.ArgumentParser) -> None:
    server_flags.add_data_dir(parser)


def run(args: argparse.Namespace) -> None:
    from rldeck.server.launcher.prepare import migrate_stores

    migrate_stores(server_flags.load_settings(args))
    print("The database is up to date.")
