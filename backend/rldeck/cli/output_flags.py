"""The flag `-o` of the commands that write documents, whose kind a file's ending tells."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

Kind = TypeVar("Kind")


def add_documents(parser: argparse.ArgumentParser, kinds: str) -> None:
    text = f"write {kinds}; may be repeated"
    parser.add_argument("-o", "--output", type=Path, action="append", default=[], metavar="FILE", help=text)


def documents(args: argparse.Namespace, by_ending: Mapping[str, Kind]) -> list[tuple[Path, Kind]]:
    """Each file with its kind. Call it before any work, since another ending is an error of usage."""
    for file in args.output:
        if file.suffix.lower() not in by_ending:
            args.parser.error(f"{file} must end in one of {', '.join(by_ending)}.")
    return [(file, by_ending[file.suffix.lower()]) for file in args.output]
