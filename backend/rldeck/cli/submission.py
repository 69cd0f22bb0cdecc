"""From the flags of `train` and `tune` to a submission.

Each layer is laid over those before it: the agent to train on from, the spec file, RL Zoo's file, a
study's trial, and the flags.
"""

import argparse
import json
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rldeck.cli import agents
from rldeck.cli.session import Session
from rldeck.cli.terminal import warn
from rldeck.cli.values import given
from rldeck.errors import UserError
from rldeck.spec import BUILT_IN_ALGORITHMS, SpecError, parse_document
from rldeck.spec.documents import MAX_DOCUMENT_BYTES, document_text
from rldeck.spec.presets import overlay, read_options
from rldeck.spec.submission import MAX_SEED, MAX_SEEDS
from rldeck.spec.values import fold
from rldeck.zoo.entries import read_entry

Fields = dict[str, Any]

_ZOO_DEFAULTS = {"algo": "ppo", "env_id": "CartPole-v1"}
_OF_A_TRIAL = (
    "algo",
    "env_id",
    "env_kwargs",
    "eval_env_kwargs",
    "info_metrics",
    "n_timesteps",
    "callbacks",
    "trained_agent",
    "project",
)
_ASSUMED_EPISODE_STEPS = 1000


def read_document(name: str | Path) -> Fields:
    """A YAML or JSON file, or standard input for `-`."""
    return read_source(name)[1]


def read_source(name: str | Path) -> tuple[bytes, Fields]:
    """The file as it is, and what it holds."""
    raw = _read(name)
    with _about(name):
        document = parse_document(raw)
    try:
        json.dumps(document, allow_nan=False)
    except (TypeError, ValueError):
        raise UserError(f"{name} holds a value that a spec has no use for, such as NaN or a date.") from None
    return raw, document


def check_files(args: argparse.Namespace) -> None:
    """What can be refused before any server starts."""
    if args.conf_file and (args.conf_file.suffix == ".py" or not args.conf_file.is_file()):
        problem = "is Python" if args.conf_file.is_file() else "is not a file"
        raise UserError(f"{args.conf_file} {problem}. --conf-file takes YAML or JSON, and imports no code.")
    if args.conf_file:
        _text(args.conf_file)
    if args.trained_agent and args.trained_agent.endswith(".zip"):
        Path(args.trained_agent).stat()
    if args.seed is not None and isinstance(args.seeds, list):
        args.parser.error("--seed goes with a number of --seeds, not with a list.")


def build(session: Session, args: argparse.Namespace, document: Fields) -> Fields:
    """`document` is what the spec file holds."""
    fields = _lay(document, _conf_file(session, args, document))
    if args.study_name and not args.optimize_hyperparameters:
        fields = _lay(fields, _trial(session, args))
    fields = with_flags(args, fields, document)
    if args.trained_agent:
        fields = _lay(_agent(session, args, fields), fields)
    if not document:
        fields = _ZOO_DEFAULTS | fields
    if args.log_interval not in (None, -1):
        fields["log_interval"] = _log_steps(session, fields, args.log_interval)
    return fields


def with_flags(args: argparse.Namespace, fields: Fields, document: Fields) -> Fields:
    """With those that need no server to be understood."""
    params = _nested(args.hyperparams)
    entry = {"hyperparams": params}  # a plugin may have a `device` or a `verbose` of its own
    if fold(str(args.algo or fields.get("algo") or _ZOO_DEFAULTS["algo"])) in map(fold, BUILT_IN_ALGORITHMS):
        with _about("-params"):
            entry, warnings = read_entry(params)
        warn(warnings)
    return _lay(_lay(fields, entry), _flags(args, document))


def first_seed(args: argparse.Namespace) -> int | None:
    seed: int | None = args.seed
    return secrets.randbelow(MAX_SEED - MAX_SEEDS) if seed is not None and seed < 0 else seed


def _flags(args: argparse.Namespace, document: Fields) -> Fields:
    def none_if_negative(steps: int | None) -> int | None:
        return None if steps is None else max(steps, 0)

    seeds = args.seeds
    # In a search, --seed is the study's.
    if not args.optimize_hyperparameters and (first := first_seed(args)) is not None:
        in_file = document.get("seeds")
        runs = seeds or (in_file if type(in_file) is int else 1)
        seeds = list(range(first, first + min(runs, MAX_SEEDS + 1)))
    return given(
        name=args.name,
        project=args.project,
        labels=args.labels,
        priority=args.priority,
        seeds=seeds,
        algo=args.algo,
        env_id=args.env,
        n_timesteps=None if args.n_timesteps == -1 else args.n_timesteps,
        n_episodes=args.n_episodes,
        preset=args.preset,
        env_kwargs=_nested(args.env_kwargs) or None,
        eval_env_kwargs=_nested(args.eval_env_kwargs) or None,
        eval_freq=none_if_negative(args.eval_freq),
        n_eval_episodes=args.eval_episodes,
        n_eval_envs=args.n_eval_envs,
        n_final_episodes=args.final_episodes,
        info_metrics=_info_metrics(args.info_metrics),
        save_freq=none_if_negative(args.save_freq),
        save_replay_buffer=args.save_replay_buffer,
        vec_env_type=args.vec_env,
        device=args.device,
        compute=args.compute,
        threads=args.threads,
        video=args.video,
    )


def _info_metrics(words: list[str] | None) -> Fields | str | None:
    if words is None or words in (["auto"], ["none"]):
        return words[0] if words else None
    parts = (word.rpartition(":") for word in words)
    return dict((key, how) if colon else (how, "last") for key, colon, how in parts)


def _nested(pairs: Sequence[tuple[str, Any]] | None) -> Fields:
    """`policy_kwargs.net_arch:[64]` is an option of `policy_kwargs`."""
    nested: Fields = {}
    for path, value in pairs or ():
        *parents, key = path.split(".")
        place = nested
        for parent in parents:
            inner = read_options(place.get(parent))
            place[parent] = inner if isinstance(inner, dict) else {}
            place = place[parent]
        place[key] = value
    return nested


def _lay(base: Fields, changes: Fields) -> Fields:
    laid = overlay(base, changes)
    if isinstance(base.get("hyperparams"), dict) and isinstance(changes.get("hyperparams"), dict):
        laid["hyperparams"] = overlay(base["hyperparams"], changes["hyperparams"])
    elif not changes.get("hyperparams") and "hyperparams" in base:
        laid["hyperparams"] = base["hyperparams"]
    for budget, other in (("n_timesteps", "n_episodes"), ("n_episodes", "n_timesteps")):
        if changes.get(budget) is not None and other not in changes:
            laid.pop(other, None)
    return laid


def _conf_file(session: Session, args: argparse.Namespace, document: Fields) -> Fields:
    config: Path | None = args.conf_file
    if config is None:
        return {}
    algo, env_id = args.algo or document.get("algo"), args.env or document.get("env_id")
    saved = None
    pair = config.with_name("config.yml"), config.with_name("args.yml")
    if all(file.is_file() for file in pair) and (config == pair[1] or (config == pair[0] and not env_id)):
        config, saved = pair[0], _text(pair[1])
    elif config.name != "args.yml":
        named = config.stem.lower()
        algo = algo or (named if named in _algorithms(session) else _ZOO_DEFAULTS["algo"])
    converted = session.from_zoo(_text(config), algo, env_id, saved)
    # What follows from the spec itself is said when it is submitted, with the flags laid over it.
    later = _of_spec(session, converted.submission)
    warn([warning for warning in converted.warnings if warning not in later])
    return converted.submission


def _algorithms(session: Session) -> dict[str, Fields]:
    return {each["name"]: each for each in session.items("/algorithms")}


def _of_spec(session: Session, fields: Fields) -> list[str]:
    try:
        return session.validate(fields).warnings
    except UserError:
        return []


def _trial(session: Session, args: argparse.Namespace) -> Fields:
    study = session.study(args.study_name)
    if args.algo not in (None, study.algo):
        raise UserError(f"That study tuned {study.algo}, not {args.algo}.")
    trial = session.trial(study.id, "best" if args.trial_id is None else args.trial_id)
    fields = given(**{key: trial.submission.get(key) for key in _OF_A_TRIAL})
    return fields | {"preset": "defaults", "hyperparams": trial.hyperparams}


def _agent(session: Session, args: argparse.Namespace, fields: Fields) -> Fields:
    """The agent's own settings, unless others are chosen. The server adds those that its inputs depend on."""
    if Path(args.trained_agent).is_file():
        if Path(args.trained_agent).with_name("replay_buffer.pkl").exists():
            warn(["replay_buffer.pkl is a pickle, and is not read: the replay buffer starts empty."])
        run_id = agents.import_model(session, Path(args.trained_agent), args.env, fields.get("project"))
    else:
        run_id = args.trained_agent
    experiment, run = agents.choose_run(session, run_id)
    if not (spec := experiment.spec):
        raise UserError(f"{experiment.name} has logs, but no model to train on from.")
    same_algo = str(fields.get("algo", spec["algo"])).lower() == spec["algo"]
    has_buffer = any(each["replay_buffer"] for each in session.items(f"/runs/{run.id}/starting-points"))
    own: Fields = {key: spec[key] for key in ("algo", "env_id", "env_kwargs", "info_metrics") if key in spec}
    own["trained_agent"] = {"run": run.id, "replay_buffer": bool(same_algo and has_buffer)}
    if same_algo and "preset" not in fields:
        own |= given(n_timesteps=spec["n_timesteps"], n_episodes=spec["n_episodes"])
        own |= {"preset": "defaults", "hyperparams": spec["hyperparams"]}
    return own


def _log_steps(session: Session, fields: Fields, interval: int) -> int:
    """SB3 counts rollouts or episodes between logged points, and below -1 logs none. A spec counts steps."""
    spec = session.validate(fields).spec
    if interval < 0:
        return int(spec["n_timesteps"] or MAX_SEED)
    if _algorithms(session)[spec["algo"]]["rollouts"]:
        return int(interval * spec["hyperparams"]["n_steps"] * spec["hyperparams"]["n_envs"])
    limits = (
        each["max_episode_steps"] for each in session.items("/environments") if each["id"] == spec["env_id"]
    )
    steps = interval * (next(limits, None) or _ASSUMED_EPISODE_STEPS)
    warn(
        [f"Points are logged by steps, not by episodes: --log-interval {interval} is every {steps:,} steps."]
    )
    return int(steps)


def _read(name: str | Path) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(MAX_DOCUMENT_BYTES + 1)
    with Path(name).open("rb") as file:
        return file.read(MAX_DOCUMENT_BYTES + 1)


def _text(file: Path) -> str:
    raw = _read(file)
    with _about(file):
        parse_document(raw, python_tags=True)  # here, so that a fault is told with the file's name
    return document_text(raw)


@contextmanager
def _about(source: object) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise UserError(f"{source}: {' '.join(map(str, error.errors))}") from None
