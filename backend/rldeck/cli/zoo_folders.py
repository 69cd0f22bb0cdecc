"""`-f` and `-tb`: results in the folders that RL Zoo would have written."""

import re
import shutil
import tempfile
import zipfile
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from rldeck.cli.terminal import warn
from rldeck.client import ApiError, Client
from rldeck.client.connection import route
from rldeck.logs.paths import NORMALIZER_NAME
from rldeck.schemas.answers.checkpoints import CheckpointView
from rldeck.schemas.answers.experiments import ExperimentView, RunView
from rldeck.schemas.answers.studies import StudyView
from rldeck.schemas.vocabulary import ModelFormat


def write_models(
    client: Client, experiment: ExperimentView, root: Path, suffix: str, periodic: bool
) -> list[Path]:
    """A folder `ALGO/ENV_N` for each run, with SB3 zips where SB3 can express the model, else bundles.

    A script's gets the files that the script wrote.
    """
    spec, env = experiment.spec or {}, _env_name(experiment)
    if experiment.script:
        folders = [_numbered(root / spec["algo"], env, suffix) for _ in experiment.runs]
        for run, folder in zip(experiment.runs, folders, strict=True):
            client.download_files(run.id, folder)
        return folders
    [entry] = yaml.safe_load(client.request("POST", "/specs/to-zoo", json=spec)["yaml"]).values()
    format_: ModelFormat = "sb3"
    folders = []
    for run in experiment.runs:
        kept = sorted(client.checkpoints(run.id), key=lambda each: (each.kind == "final", each.step))
        files = {named: each for each in kept if (named := _name(each, env, periodic))}
        if not files:
            continue
        folders.append(folder := _numbered(root / spec["algo"], env, suffix))
        (folder / env).mkdir()
        (folder / env / "args.yml").write_text(yaml.dump(_arguments(spec, run)), "utf-8")
        (folder / env / "config.yml").write_text(yaml.safe_dump(entry), "utf-8")
        for name, checkpoint in files.items():
            format_ = _write_model(client, run, checkpoint, folder / name, format_)
        with zipfile.ZipFile(folder / name) as last:  # RL Zoo keeps one normaliser: the final model's
            if NORMALIZER_NAME in last.namelist():
                (folder / env / NORMALIZER_NAME).write_bytes(last.read(NORMALIZER_NAME))
    return folders


def write_events(client: Client, experiment: ExperimentView, root: Path) -> list[Path]:
    """A folder `ENV/ALGO_N` for each run."""
    folders = []
    with tempfile.TemporaryDirectory() as scratch:
        packed = client.export(Path(scratch, "events.zip"), experiment.id, format="tensorboard")
        with zipfile.ZipFile(packed) as archive:
            for member in archive.namelist():
                folders.append(_numbered(root / _env_name(experiment), str(experiment.algo).upper(), ""))
                with archive.open(member) as source, (folders[-1] / Path(member).name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    return folders


def write_trials(client: Client, study: StudyView, root: Path) -> Path:
    target = root / study.algo / f"report_{_env_name(study)}_{study.id}.csv"
    return client.download(f"{route('studies', study.id)}/trials.csv", target)


def _arguments(spec: dict[str, Any], run: RunView) -> dict[str, Any]:
    kwargs = dict(spec["env_kwargs"])
    if isinstance(kwargs.get("frameskip"), list):
        kwargs["frameskip"] = tuple(kwargs["frameskip"])  # ALE takes no list
    return {"algo": spec["algo"], "env": spec["env_id"], "env_kwargs": kwargs or None, "seed": run.seed}


def _write_model(
    client: Client, run: RunView, kept: CheckpointView, target: Path, format_: ModelFormat
) -> ModelFormat:
    which = kept.step if kept.kind == "periodic" else kept.kind
    try:
        client.download_model(run.id, target, checkpoint=which, format=format_)
    except ApiError as error:
        if format_ == "bundle" or error.status != 422:
            raise
        warn([f"The models are written as rldeck bundles. {error.errors[0]['message']}"])
        return _write_model(client, run, kept, target, "bundle")
    return format_


def _name(checkpoint: CheckpointView, env: str, periodic: bool) -> str | None:
    names = {"final": f"{env}.zip", "best": "best_model.zip"}
    return (names | {"periodic": f"rl_model_{checkpoint.step}_steps.zip"} if periodic else names).get(
        checkpoint.kind
    )


def _env_name(thing: ExperimentView | StudyView) -> str:
    return str(thing.env_id).replace("/", "-")


def _numbered(parent: Path, stem: str, suffix: str) -> Path:
    """A new folder, numbered after the highest. Commands that end together get one each."""
    parent.mkdir(parents=True, exist_ok=True)
    taken = [re.fullmatch(rf"{re.escape(stem)}_([0-9]+)(_.*)?", path.name) for path in parent.iterdir()]
    numbers = count(max((int(match[1]) for match in taken if match), default=0) + 1)
    while True:
        folder = parent / f"{stem}_{next(numbers)}{suffix}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
