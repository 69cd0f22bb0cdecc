"""Try out an environment with a random policy, with no server.

Exits with 1 if it finds a fault, which is what would fail a training.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rldeck.cli import connection_flags, server_flags, values
from rldeck.cli.terminal import Exit, interval, number, show, show_json
from rldeck.errors import UserError
from rldeck.text import counted

if TYPE_CHECKING:
    from rldeck.spec.env_report import EnvReport, Scale


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("env_id", metavar="ENV_ID")
    server_flags.add_plugin(parser)
    values.add_pairs(parser, "--env-kwargs", help="arguments of the environment")
    parser.add_argument(
        "--steps",
        type=server_flags.whole_number(2, 1_000_000),
        default=2000,
        metavar="N",
        help="random steps to play, or as many as take 10 s (default: 2000)",
    )
    parser.add_argument("--strict", action="store_true", help="exit with 1 on a warning too")
    connection_flags.add_json(parser)
    parser.set_defaults(data_dir=None)


def run(args: argparse.Namespace) -> Exit:
    report = _check(args)
    if args.json:
        show_json(report)
    else:
        for line in _lines(report):
            show(line)
    return Exit.FAILED if report.faults or (args.strict and report.warnings) else Exit.OK


def _check(args: argparse.Namespace) -> EnvReport:
    import json
    import os
    import subprocess
    import tempfile
    from pathlib import Path

    from rldeck.process import module_command
    from rldeck.spec.env_report import EnvReport

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "report.json"
        request = {
            "env_id": args.env_id,
            "plugins": args.plugin,
            "env_kwargs": dict(args.env_kwargs or ()),
            "steps": args.steps,
            "output": str(output),
        }
        # What the environment prints goes to standard error, and so stays out of the result.
        command = module_command("rldeck_engine.envs.checkup")
        rules = server_flags.load_settings(args).file_rules(args.allow_folder)
        environment = os.environ | rules.environment
        done = subprocess.run(command, input=json.dumps(request).encode(), stdout=2, env=environment)
        if not output.exists():
            raise UserError(f"Trying out {args.env_id} ended its process with code {done.returncode}.")
        return EnvReport.model_validate_json(output.read_bytes())


def _lines(report: EnvReport) -> Iterator[str]:
    if report.observation_space:
        yield f"{report.env_id}: {report.observation_space} observations, {report.action_space} actions"
    rows = list(_figures(report))
    width = max((len(name) for name, _ in rows), default=0)
    yield from (f"{name:{width}}  {text}" for name, text in rows)
    yield from (f"Warning: {warning}" for warning in report.warnings)
    yield from (f"Fault: {fault}" for fault in report.faults)
    if not report.faults:
        yield f"No faults, and {counted(len(report.warnings), 'warning')}."


def _figures(report: EnvReport) -> Iterator[tuple[str, str]]:
    if report.steps:
        yield "Speed", f"{number(report.steps_per_second)} steps/s, over {report.steps:,} random steps"
    if report.compiled_steps_per_second:
        yield "Speed, compiled", f"{number(report.compiled_steps_per_second)} steps/s"
    for name, answer in (
        ("A seed repeats", report.seed_repeats),
        ("Resumes exactly", report.resumes_exactly),
        ("Second instance", report.allows_second_instance),
    ):
        if answer is not None:
            yield name, "yes" if answer else "no"
    for key, scale in report.observations.items():
        yield "Observations" if key == "obs" else f"Observations: {key}", _scale(scale)
    if report.rewards:
        yield "Rewards", _scale(report.rewards)
    if report.valid_share is not None:
        yield "Action masks", f"allow {report.valid_share:.0%} of the actions on average"
    if returns := report.returns:
        episodes = f"{counted(report.episodes, 'episode')} of {number(report.mean_length)} steps"
        yield "Random return", f"{number(returns.mean)} ± {number(returns.std)} over {episodes}"


def _scale(scale: Scale) -> str:
    return f"{interval(scale.low, scale.high)}, mean {number(scale.mean)} ± {number(scale.std)}"
