"""What `train` and `tune` do."""

import argparse
import uuid
from pathlib import Path

import yaml

from rldeck.cli import connection_flags, grids, spec_flags, submission, watcher, zoo_folders
from rldeck.cli.session import Session, activity
from rldeck.cli.submission import Fields
from rldeck.cli.terminal import Exit, say, show, show_json, warn
from rldeck.cli.values import given
from rldeck.client.connection import ApiError
from rldeck.errors import NotFoundError, UserError
from rldeck.schemas.answers.experiments import ExperimentView
from rldeck.schemas.answers.studies import StudyView

_DEFAULT_TRIALS = 500
_SEARCH_FLAGS = (
    "n_trials", "max_total_trials", "n_jobs", "sampler", "pruner", "n_startup_trials", "n_evaluations",
    "space", "n_finalists", "n_confirmation_seeds", "metric", "tag", "lower_is_better",
)  # fmt: skip


def start(args: argparse.Namespace) -> Exit:
    _check(args)
    raw, document = submission.read_source(args.spec) if args.spec else (b"", {})
    grid = grids.with_flags(args, raw, document) if grids.is_grid(document) else None
    search: Fields = {}
    if args.optimize_hyperparameters:
        if isinstance(document.get("spec"), dict):  # the body of POST /studies
            search, document = document, document.pop("spec")
        search |= _search_flags(args)
    with connection_flags.connect(args, worker=True, lasting=args.detach) as session:
        session.require_own_code()
        if grid:
            return grids.train(session, args, grid)
        if args.dry_run:
            return _show_plan(session, args, submission.build(session, args, document), search)
        if args.optimize_hyperparameters:
            return _tune(session, args, document, search)
        return _train(session, args, submission.build(session, args, document))


def _check(args: argparse.Namespace) -> None:
    """Refuses all that it can before a server starts, and before hours of training."""
    if args.trial_id is not None and (args.optimize_hyperparameters or not args.study_name):
        args.parser.error("--trial-id goes with --study-name, to train one trial of a study.")
    if args.detach and (args.log_folder or args.tensorboard_log):
        args.parser.error("-f and -tb write when the work ends, so they cannot go with --detach.")
    submission.check_files(args)
    warn(spec_flags.without_meaning(args))
    unused = [f"--{name.replace('_', '-')}" for name in _SEARCH_FLAGS if getattr(args, name) is not None]
    if unused and not args.optimize_hyperparameters:
        warn([f"{', '.join(unused)}: ignored without -optimize. `rldeck tune` searches."])
    if args.optimize_hyperparameters and args.tensorboard_log:
        warn(["-tb is ignored in a search, as in RL Zoo. The trials' curves are on the study's page."])
        args.tensorboard_log = None
    for folder in (args.log_folder, args.tensorboard_log):
        if folder and not args.dry_run:
            Path(folder).mkdir(parents=True, exist_ok=True)


def _show_plan(session: Session, args: argparse.Namespace, fields: Fields, search: Fields) -> Exit:
    resolved = session.validate(fields)
    warnings, searched = resolved.warnings, {}
    if args.optimize_hyperparameters:
        body = {"n_trials": _DEFAULT_TRIALS} | search | {"spec": fields}
        plan = session.request("POST", "/studies/validate", json=body)
        warnings, searched = plan["warnings"], {"space": plan["space"]}
    warn(warnings)
    if args.json:
        show_json(resolved, **searched)
    else:
        for line in yaml.safe_dump(searched or resolved.spec, sort_keys=False).splitlines():
            show(line)
    return Exit.OK


def _train(session: Session, args: argparse.Namespace, fields: Fields) -> Exit:
    suffix = f"_{uuid.uuid4()}" if args.uuid else ""
    if suffix:
        name = fields.get("name") or f"{fields.get('algo')}-{fields.get('env_id')}"
        fields["name"] = f"{name}{suffix[:9]}"
    experiment = session.submit(fields)
    warn(experiment.warnings)
    if args.verbose > 1:
        for line in yaml.safe_dump(experiment.spec, sort_keys=False).splitlines():
            say(line)
    if args.detach:
        return watcher.leave(session, experiment, args)
    experiment = watcher.watch(session, experiment, args)
    written: list[Path] = []
    try:
        with activity("Writing files"):
            if args.log_folder:
                periodic = args.save_freq is not None
                written += zoo_folders.write_models(session, experiment, args.log_folder, suffix, periodic)
            if args.tensorboard_log:
                written += zoo_folders.write_events(session, experiment, Path(args.tensorboard_log))
    except (UserError, OSError):
        say(
            f"Not all files were written. `{session.command('download', experiment.id)}` still has the model."
        )
        raise
    return _report(session, experiment, args, written)


def _search_flags(args: argparse.Namespace) -> Fields:
    search = given(**{name: getattr(args, name) for name in _SEARCH_FLAGS})
    if search.pop("lower_is_better", False):
        search["higher_is_better"] = False
    if args.space:
        search["space"] = submission.read_document(args.space)
    if args.sampler == "auto":
        warn(["--sampler auto would fetch code from OptunaHub, so tpe is used."])
        search["sampler"] = "tpe"
    return search | given(name=args.study_name or args.name, seed=submission.first_seed(args))


def _tune(session: Session, args: argparse.Namespace, document: Fields, search: Fields) -> Exit:
    study = _start_or_continue(session, args, document, search)
    if args.detach:
        return watcher.leave(session, study, args)
    study = watcher.watch(session, study, args)
    written = [zoo_folders.write_trials(session, study, args.log_folder)] if args.log_folder else []
    return _report(session, study, args, written)


def _start_or_continue(
    session: Session, args: argparse.Namespace, document: Fields, search: Fields
) -> StudyView:
    n_trials = search.pop("n_trials", _DEFAULT_TRIALS)
    if not (earlier := _study_to_continue(session, args)):
        fields = submission.build(session, args, document)
        try:
            study = session.submit_study(fields, n_trials, only_if_new=bool(args.study_name), **search)
        except ApiError as error:
            # Another command may have made it meanwhile.
            if error.status != 409 or not (earlier := _study_to_continue(session, args)):
                raise
        else:
            warn(study.warnings)
            return study
    say(f"The study {earlier.name} goes on, with its own spec, space, sampler and pruner.")
    study = session.extend_study(
        earlier.id, n_trials=n_trials, max_total_trials=search.get("max_total_trials")
    )
    if study.status == "paused":
        watcher.steer(session, study, "resume")
        study = session.study(study.id)
    return study


def _study_to_continue(session: Session, args: argparse.Namespace) -> StudyView | None:
    if not args.study_name:
        return None
    try:
        study = session.study(args.study_name)
    except NotFoundError:
        return None
    if args.algo not in (None, study.algo) or args.env not in (None, study.env_id):
        raise UserError(f"The study {study.name} tunes {study.algo} on {study.env_id}. Choose another name.")
    seeks_another = args.metric not in (None, study.metric) or args.tag not in (None, study.tag)
    if seeks_another or (args.lower_is_better and study.higher_is_better):
        raise UserError(f"The study {study.name} seeks the {study.aim}. Choose another name.")
    return study


def _report(
    session: Session, thing: ExperimentView | StudyView, args: argparse.Namespace, written: list[Path]
) -> Exit:
    for path in written if args.verbose else ():
        say(f"Wrote {path}")
    return watcher.report(session, thing, args, files=list(map(str, written)))
