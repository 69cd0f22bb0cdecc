"""Write every point of experiments or runs as CSV, Parquet or TensorBoard event files."""

import argparse
import sys
from pathlib import Path

from rldeck.cli import connection_flags
from rldeck.cli.terminal import say
from rldeck.errors import UserError
from rldeck.logs.paths import EXPORT_SUFFIXES
from rldeck.logs.tables.layouts import LAYOUTS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help="an id or a name")
    parser.add_argument("--run", action="append", default=[], metavar="ID", help="one run; may be repeated")
    parser.add_argument("--tag", action="append", default=[], help="only this tag; may be repeated")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--format",
        choices=list(EXPORT_SUFFIXES),
        help="default: by the file's suffix, else csv; tensorboard is a zip of event files",
    )
    parser.add_argument(
        "--layout",
        choices=list(LAYOUTS),
        default="writer",
        help="; ".join(f"{name}: {', '.join(columns.values())}" for name, columns in LAYOUTS.items()),
    )
    connection_flags.add_server(parser)


def run(args: argparse.Namespace) -> None:
    if not args.experiments and not args.run:
        raise UserError("Name an experiment, or a run with --run.")
    output = None if args.output == Path("-") else args.output
    by_suffix = {suffix: name for name, suffix in EXPORT_SUFFIXES.items()}
    format = args.format or by_suffix.get(output.suffix.lower() if output else "", "csv")
    if output is None and format != "csv" and sys.stdout.isatty():
        raise UserError(f"The format {format} is not text. Name a file with -o.")
    if output and output.is_dir():
        raise UserError(
            f"{output} is a folder. Name a file, such as {output / f'runs{EXPORT_SUFFIXES[format]}'}."
        )
    with connection_flags.connect(args) as client:
        query = client.export_query(args.experiments, args.run, args.tag, format, args.layout)
        if output:
            say(f"Wrote {client.download('/export', output, params=query)}")
        else:
            with client.stream("GET", "/export", params=query) as response:
                sys.stdout.buffer.writelines(response.iter_bytes())
