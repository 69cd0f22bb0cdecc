"""Put a backup into a new data folder, or into RLDECK_DATABASE_URL and RLDECK_ARTIFACTS_URL."""

import argparse
from pathlib import Path

from rldeck.cli import server_flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a file that `rldeck backup` wrote")
    server_flags.add_data_dir(parser)


def run(args: argparse.Namespace) -> None:
    from rldeck.features.operations.disk.restore import restore
    from rldeck.server.launcher.prepare import data_dir_lock, migrate_stores

    settings = server_flags.load_settings(args)
    with data_dir_lock(settings):
        migrate_stores(settings)
        restore(settings, args.file)
    print("Restored. Runs that were training carry on once a worker starts.")
