"""Write a data folder to one file, also while its server runs."""

import argparse
from pathlib import Path

from rldeck.cli import server_flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, help="the tar file to write; a name that ends in .gz is compressed"
    )
    server_flags.add_data_dir(parser)


def run(args: argparse.Namespace) -> None:
    from rldeck.features.operations.disk.backup import back_up

    back_up(server_flags.load_settings(args), args.file)
    print(f"Wrote {args.file} ({args.file.stat().st_size / 1e6:,.1f} MB).")
