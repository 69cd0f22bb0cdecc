"""Choosing the run and the checkpoint that a command is about."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rldeck.cli import values
from rldeck.errors import NotFoundError, UserError
from rldeck.logs.paths import NORMALIZER_NAME, LocalFile, Selection, checkpoint_of

if TYPE_CHECKING:
    from rldeck.cli.session import Session
    from rldeck.schemas.answers.experiments import ExperimentView, RunView


def add_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="EXPERIMENT_OR_RUN", help="an id or a name")
    parser.add_argument(
        "--run-seed",
        type=values.count,
        metavar="N",
        help="the experiment's run of this seed (default: its best)",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--checkpoint",
        "--load-checkpoint",
        type=values.checkpoint,
        metavar="NAME",
        help="final, best or a step (default: final, else best, else the latest)",
    )
    which.add_argument(
        "--load-best", dest="checkpoint", action="store_const", const="best", help="as --checkpoint best"
    )


def add_play(parser: argparse.ArgumentParser) -> None:
    """How the agent plays."""
    parser.add_argument("--episodes", type=values.count, metavar="N")
    parser.add_argument("--seed", type=values.count, metavar="N", help="of the first episode")
    manner = parser.add_mutually_exclusive_group()
    manner.add_argument("--deterministic", action="store_const", const=True, help="take the likeliest action")
    manner.add_argument(
        "--stochastic", dest="deterministic", action="store_const", const=False, help="draw actions"
    )
    values.add_pairs(parser, "--env-kwargs", help="laid over the evaluation environment's arguments")


def play_options(args: argparse.Namespace) -> dict[str, object]:
    return values.given(
        checkpoint=args.checkpoint,
        episodes=args.episodes,
        seed=args.seed,
        deterministic=args.deterministic,
        env_kwargs=dict(args.env_kwargs) if args.env_kwargs else None,
    )


def output_path(text: str) -> Path:
    """A name that ends in a slash is a folder, and is made."""
    if text == "-":
        raise UserError("Name a file or a folder with -o.")
    if text.endswith("/"):
        Path(text).mkdir(parents=True, exist_ok=True)
    return Path(text)


def choose_run(session: Session, id_or_name: str, seed: int | None = None) -> tuple[ExperimentView, RunView]:
    from rldeck.schemas.answers.experiments import RunView
    from rldeck.schemas.answers.grids import GridView
    from rldeck.schemas.answers.studies import StudyView

    thing = session.find(id_or_name)
    if isinstance(thing, GridView):
        raise UserError(f"That is a grid. Name one of its experiments, such as {thing.experiments[0]}.")
    if isinstance(thing, StudyView):
        raise UserError(f"That is a study. Train its winner with `rldeck train --study-name {thing.id}`.")
    if isinstance(thing, RunView) and seed in (None, thing.seed):
        return session.experiment(thing.experiment_id), thing
    experiment = session.experiment(thing.experiment_id) if isinstance(thing, RunView) else thing
    if seed is None and experiment.runs:
        return experiment, experiment.best_run
    for run in experiment.runs:
        if run.seed == seed:
            return experiment, run
    seeds = ", ".join(str(run.seed) for run in experiment.runs[:20]) or "none"
    raise NotFoundError(f"{experiment.name} has no such run. Its seeds are: {seeds}.")


def import_model(session: Session, model: Path, env_id: str | None, project: str | None) -> str:
    """The id of the run that it becomes. RL Zoo keeps a model's settings and normaliser beside it."""
    from rldeck.cli.terminal import warn

    model = model.resolve()
    beside = [
        file
        for pattern in (NORMALIZER_NAME, f"*/{NORMALIZER_NAME}", "*/config.yml", "*/args.yml")
        for file in model.parent.glob(pattern)
        if file.parent == model.parent or model.parent.name.startswith(f"{file.parent.name}_")
    ]
    if (step := checkpoint_of(model.name)) and (statistics := model.with_name(step.normalizer_name)).exists():
        beside.append(statistics)
    files = [LocalFile(file.relative_to(model.parent).as_posix(), file) for file in (model, *beside)]
    report = session.import_logs(
        Selection(files, {}, model.stem), project=project or "default", env_id=env_id
    )
    models = [run for run in report.runs if run.model or session.checkpoints(run.id)]
    if len(models) != 1:
        raise UserError(" ".join([f"{model.name} is not one model that can be read.", *report.warnings]))
    warn(report.warnings)
    return models[0].id
