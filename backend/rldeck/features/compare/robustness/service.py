"""Starts, reports and removes robustness checks, and has them written as a table or a figure."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from rldeck.errors import InvalidFieldError, NotFoundError
from rldeck.features.checkpoints.episodes.orders import lock_made_of
from rldeck.features.checkpoints.evaluations import service as evaluations
from rldeck.features.compare.ablations import tables
from rldeck.features.compare.robustness import orders
from rldeck.features.compare.robustness.results import robustness_view
from rldeck.features.compare.wording import quoted
from rldeck.schemas.answers.ablations import Ablation, Panel, Point
from rldeck.schemas.answers.robustness import OverSeeds, Robustness
from rldeck.schemas.base import CountedPage
from rldeck.schemas.requests.compare import AblationTableFormat, FigureFormat
from rldeck.schemas.requests.robustness import RobustnessRequest
from rldeck.spec import Catalogue
from rldeck.spec.code import Code
from rldeck.spec.errors import suggest
from rldeck.store import bulk, events, jobs, runs
from rldeck.store.artifacts import Artifacts, attempts_folder
from rldeck.store.database import Database, page_of
from rldeck.store.tables import Job
from rldeck.text import counted

_CHECK_ID = Job.payload[("check", "id")].as_string()


def code_for(database: Database, experiment_id: str, request: RobustnessRequest) -> Code | None:
    """None for the experiment's own. Call it in no transaction, since it may wait for a worker."""
    if request.code == "own":
        return None
    with database.read() as session:
        run, *_ = orders.models_of(session, runs.get_experiment(session, experiment_id), request)
    return evaluations.code_for(database, run.id, request)


def order(
    session: Session, experiment_id: str, request: RobustnessRequest, code: Code | None, catalogue: Catalogue
) -> Robustness:
    experiment = runs.get_experiment(session, experiment_id)
    runs.take_experiment(session, experiment)
    return robustness_view(experiment, orders.queue(session, experiment, request, code, catalogue))


def page(session: Session, experiment_id: str, offset: int, limit: int) -> CountedPage[Robustness]:
    runs.get_experiment(session, experiment_id)
    key = _CHECK_ID.label("check_id")
    query = select(key).where(*_of_experiment(experiment_id), _CHECK_ID.is_not(None)).group_by(key)
    rows, total = page_of(session, query.order_by(func.min(Job.created_at).desc()), offset, limit)
    return CountedPage[Robustness].at(offset, [get(session, experiment_id, each) for (each,) in rows], total)


def get(session: Session, experiment_id: str, check_id: str) -> Robustness:
    experiment = runs.get_experiment(session, experiment_id)
    return robustness_view(experiment, _find(session, experiment_id, check_id))


def cancel(session: Session, experiment_id: str, check_id: str) -> Robustness:
    runs.get_experiment(session, experiment_id)
    bulk.stop_jobs(session, "cancelled", *_of_experiment(experiment_id), check_id == _CHECK_ID)
    return get(session, experiment_id, check_id)


def retry(session: Session, experiment_id: str, check_id: str) -> Robustness:
    runs.take_experiment(session, runs.get_experiment(session, experiment_id))
    bulk.change_jobs(session, jobs.retry, *_of_experiment(experiment_id), check_id == _CHECK_ID)
    return get(session, experiment_id, check_id)


def delete(database: Database, artifacts: Artifacts, experiment_id: str, check_id: str) -> None:
    with database.write() as session:
        runs.get_experiment(session, experiment_id)
        jobs.lock(session, *_of_experiment(experiment_id), check_id == _CHECK_ID)
        evaluated = _find(session, experiment_id, check_id)
        found = [*evaluated, *lock_made_of(session, [job.id for job in evaluated])]
        for job in found:
            session.delete(job)
            events.announce_job(session, job)
    for job in found:
        artifacts.delete(attempts_folder(job.id, job.run_id))


def table(
    session: Session, experiment_id: str, check_id: str, metric: str | None, file_format: AblationTableFormat
) -> str:
    return tables.write(_as_ablation(session, experiment_id, check_id, metric), file_format)


def figure(
    database: Database, experiment_id: str, check_id: str, metric: str | None, file_format: FigureFormat
) -> bytes:
    from rldeck.features.compare.ablations.figures import render  # Matplotlib is slow to load

    with database.read() as session:
        ablation = _as_ablation(session, experiment_id, check_id, metric)
    return render(ablation, file_format)


def _of_experiment(experiment_id: str) -> tuple[ColumnElement[bool], ...]:
    return Job.experiment_id == experiment_id, Job.kind == evaluations.EVALUATE


def _find(session: Session, experiment_id: str, check_id: str) -> Sequence[Job]:
    found = session.scalars(select(Job).where(*_of_experiment(experiment_id), check_id == _CHECK_ID)).all()
    if not found:
        raise NotFoundError(f"This experiment has no robustness check {check_id!r}.")
    return found


def _as_ablation(session: Session, experiment_id: str, check_id: str, metric: str | None) -> Ablation:
    """It is drawn as one: a line over the values of a setting."""
    check, experiment = get(session, experiment_id, check_id), runs.get_experiment(session, experiment_id)
    if metric is not None and metric not in check.metrics:
        message = f"No evaluation has given {quoted(metric)} in its info.{suggest(metric, check.metrics)}"
        raise InvalidFieldError("metric", message)
    scores = [
        each.score if metric is None else each.metrics.get(metric, OverSeeds()) for each in check.points
    ]
    place = {
        "experiment_id": experiment.id,
        "name": experiment.name,
        "line": 0,
        "y": None,
        "seeds": check.seeds,
    }
    points = [
        Point.of(score, x=x, failed=sum(each.status == "failed" for each in point.evaluations), **place)
        for x, (point, score) in enumerate(zip(check.points, scores, strict=True))
    ]
    trained = f" All were trained with {check.argument} = {check.trained_with}." if check.trained_with else ""
    gaps = sum(score.gaps for score in scores)
    lacking = f" The means leave out {counted(gaps, 'episode')} that gave no number." if gaps else ""
    return Ablation(
        settings=[check.argument],
        x=check.x.model_copy(update={"setting": f"{check.argument} in evaluation"}),
        y=None,
        lines=[experiment.name],
        panels=[Panel(environment=experiment.env_id, points=points)],
        measure=metric or "Evaluation return",
        metrics=check.metrics,
        scoring=check.conditions + trained + lacking,
        warnings=[*(check.error or "").splitlines(), *check.warnings],
    )
