"""Save a model as an rldeck bundle, an ONNX file or a Stable-Baselines3 zip; or a script's files."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from rldeck.cli import agents, connection_flags
from rldeck.cli.terminal import number, say, show, show_json, show_table
from rldeck.errors import UserError
from rldeck.text import file_name

if TYPE_CHECKING:
    from rldeck.cli.session import Session


def configure(parser: argparse.ArgumentParser) -> None:
    agents.add_choice(parser)
    add = parser.add_argument
    add("--format", choices=["bundle", "onnx", "sb3"], help="default: onnx for a file.onnx, else bundle")
    add("-o", "--output", default=".", metavar="PATH", help="a file or a folder (default: this folder)")
    add("--list", action="store_true", help="list the run's checkpoints, or a script's files, instead")
    connection_flags.add_json(parser)
    connection_flags.add_server(parser, worker=True)


def run(args: argparse.Namespace) -> None:
    from rldeck.cli.session import activity
    from rldeck.schemas.vocabulary import ModelFormat

    output = agents.output_path(args.output)
    format_: ModelFormat = args.format or ("onnx" if output.suffix.lower() == ".onnx" else "bundle")
    with connection_flags.connect(args, worker=format_ != "bundle" and not args.list) as session:
        experiment, chosen = agents.choose_run(session, args.agent, args.run_seed)
        if len(experiment.runs) > 1:
            say(f"Seed {chosen.seed} of {experiment.name}.")
        if experiment.script and not (args.format or args.checkpoint):
            folder = output / file_name(experiment.name, f"seed{chosen.seed}", suffix="")
            _files(session, chosen.id, folder, args)
            return
        if args.list:
            kept = session.checkpoints(chosen.id)
            if args.json:
                show_json(kept)
            else:
                rows = [(each.kind, str(each.step), number(each.score)) for each in kept]
                show_table(("CHECKPOINT", "STEP", "SCORE"), rows, right=("STEP", "SCORE"))
            return
        with activity("Downloading"):
            file = session.download_model(chosen.id, output, checkpoint=args.checkpoint, format=format_)
    if args.json:
        print(json.dumps({"file": str(file), "format": format_, "run_id": chosen.id, "seed": chosen.seed}))
    else:
        show(str(file))


def _files(session: Session, run_id: str, folder: Path, args: argparse.Namespace) -> None:
    if args.list:
        files = session.files(run_id)
        if args.json:
            show_json(files)
        else:
            show_table(("FILE", "BYTES"), [(each.path, f"{each.size:,}") for each in files], right=("BYTES",))
    elif not session.download_files(run_id, folder):
        raise UserError("The script has written no file in this run's folder.")
    elif args.json:
        print(json.dumps({"folder": str(folder), "run_id": run_id}))
    else:
        show(str(folder))
