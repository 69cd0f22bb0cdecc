"""Puts a comparison together, and has it written as a table, a figure or a report."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import InvalidFieldError
from rldeck.features.checkpoints.evaluations.service import evaluation_view
from rldeck.features.compare import common_code, sentences
from rldeck.features.compare.across import compare_across
from rldeck.features.compare.agents import find_roster
from rldeck.features.compare.cautions import cautions
from rldeck.features.compare.differences import differences, without_settings
from rldeck.features.compare.documents import markup
from rldeck.features.compare.documents.tables import result_tables
from rldeck.features.compare.environments import code_difference, environments_of
from rldeck.features.compare.groups import Side, read_sides, sign_of
from rldeck.features.compare.metrics import check_metric, common_metrics
from rldeck.features.compare.pairs import judge_pairs
from rldeck.features.compare.sequential.records import views_among
from rldeck.features.compare.wording import quoted
from rldeck.features.curves.service import experiment_curve
from rldeck.schemas.answers.checkpoints import EvaluationView
from rldeck.schemas.answers.compare import Comparison
from rldeck.schemas.answers.curves import Curve
from rldeck.schemas.requests.compare import (
    ACROSS_ENVIRONMENTS,
    CommonEvaluations,
    ComparisonRequest,
    FigureFormat,
    FigureKind,
    TableFormat,
)
from rldeck.schemas.requests.curves import Drawing
from rldeck.store import runs
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Experiment, Run, Series
from rldeck.text import listed

MAX_RUNS = 5000
MAX_PAIRS = 500


@np.errstate(all="ignore")  # scores near the largest float overflow, and are then shown as infinite
def compare(session: Session, request: ComparisonRequest) -> Comparison:
    experiments = experiments_of(session, request.experiments)
    host = common_code.find_host(experiments, request.under) if request.under else None
    measuring = [host] if host else experiments
    check_tag(session, experiments, request.tag)
    check_metric(measuring, request.metric)
    sides = read_sides(session, experiments, request)
    _check_references(sides, request)
    # By a metric, environments are taken for designs of one task, unless the agents are named.
    roster = None if request.metric and request.agents is None else find_roster(sides, request.agents)
    chosen = [
        (a, b) for a, b in combinations(sides, 2) if not roster or a.group.environment == b.group.environment
    ]
    if len(chosen) > MAX_PAIRS:
        raise InvalidFieldError("experiments", f"These make {len(chosen):,} pairs; the limit is {MAX_PAIRS}.")

    tests = views_among(session, request.experiments)
    groups, pairs = [side.group for side in sides], judge_pairs(chosen, request, tests)
    across = compare_across(roster, request) if roster else None
    if across:
        leader = max(across.agents, key=lambda agent: agent.iqm.value)
        summary = sentences.on_agents(leader.name, across.pairs, len(across.environments))
    else:
        summary = sentences.on_all(groups, pairs, sign_of(request), request.metric)
    measures = [side.measure for side in sides]
    code = code_difference(environments_of(experiments, measures), session)
    warnings = cautions(sides, chosen, pairs, across, tests, code)
    return Comparison(
        summary=summary,
        level=request.level,
        metric=request.metric,
        metrics=common_metrics(measuring),
        under=common_code.progress(sides, host.id) if host else None,
        may_evaluate_under=common_code.hosts(sides) if code else [],
        higher_is_better=request.higher_is_better,
        scoring=scoring_of(sides, request),
        common_tag=_common_tag(sides, request),
        method=sentences.on_method(pairs, request.level),
        curves_note=sentences.on_curves(group.tag for group in groups),
        threshold_note=sentences.on_thresholds(groups),
        warnings=[*common_code.replaced_model_code(sides, host), *warnings] if host else warnings,
        groups=groups,
        pairs=pairs,
        differences=differences(experiments),
        without_settings=without_settings(experiments),
        across=across,
    )


def evaluate_under(session: Session, request: CommonEvaluations) -> list[EvaluationView]:
    experiments = experiments_of(session, request.experiments)
    host = common_code.find_host(experiments, request.under)
    return list(map(evaluation_view, common_code.order_missing(session, host, experiments, retry=True)))


def experiments_of(session: Session, ids: Sequence[str]) -> list[Experiment]:
    experiments = [runs.get_experiment(session, key) for key in ids]
    if (total := sum(len(experiment.runs) for experiment in experiments)) > MAX_RUNS:
        raise InvalidFieldError("experiments", f"These have {total:,} runs; the limit is {MAX_RUNS:,}.")
    return experiments


def table(session: Session, request: ComparisonRequest, table_format: TableFormat) -> str:
    comparison = compare(session, request)
    tables, warnings = result_tables(comparison), [each.message for each in comparison.warnings]
    if table_format == "latex":
        return markup.latex(tables, warnings)
    return markup.markdown(comparison.summary, tables, warnings)


def figure(
    database: Database,
    request: ComparisonRequest,
    kind: FigureKind,
    file_format: FigureFormat,
    drawing: Drawing,
) -> bytes:
    from rldeck.features.compare.documents.figures import render  # Matplotlib is slow to load

    with database.read() as session:
        comparison = compare(session, request)
        curves = _curves(session, comparison, drawing) if kind == "curves" else {}
    if kind in ACROSS_ENVIRONMENTS and not comparison.across:
        raise InvalidFieldError(
            "kind", "This needs two or more agents with scores in two or more environments."
        )
    return render(comparison, curves, kind, file_format, drawing)


def report(database: Database, request: ComparisonRequest, drawing: Drawing) -> str:
    from rldeck.features.compare.documents.report import html_report

    with database.read() as session:
        comparison = compare(session, request)
        curves, tests = _curves(session, comparison, drawing), views_among(session, request.experiments)
    return html_report(comparison, curves, drawing, tests)


def check_tag(session: Session, experiments: Sequence[Experiment], tag: str | None) -> None:
    """Refuses a tag that no run has, unless one may yet log it."""
    if tag is None or all(experiment.status in ACTIVE for experiment in experiments):
        return
    among = Run.experiment_id.in_([experiment.id for experiment in experiments])
    if session.scalar(select(Series.id).join(Run).where(among, Series.tag == tag).limit(1)) is None:
        raise InvalidFieldError("tag", f"No run of these experiments has logged {quoted(tag)}.")


def _evaluations_set_aside(sides: Sequence[Side], request: ComparisonRequest) -> bool:
    by_tag = (side for side in sides if not side.measure.closing)
    return not (request.tag or request.own_tags) and any(run.score for side in by_tag for run in side.counted)


def scoring_of(sides: Sequence[Side], request: ComparisonRequest) -> str:
    algos = {side.experiment.id: side.experiment.algo for side in sides}
    words = [sentences.on_scoring([side.group for side in sides], algos)]
    if host := next((side.group for side in sides if side.experiment.id == request.under), None):
        what = f"mean {quoted(request.metric)}" if request.metric else "mean return"
        words = [
            f"A run's score is its final model's {what}, evaluated anew under the environment of "
            f"{quoted(host.name)}: {host.environment}."
        ]
    elif request.metric:
        words = [
            f"A run's score is the mean of {quoted(request.metric)} over its closing evaluation's episodes."
        ]
    if averaged := [side for side in sides if side.measure.window]:
        words.append(
            f"The single episodes of {sentences.named([side.group for side in averaged], algos)} are first "
            f"made a running mean over {averaged[0].measure.window:,}, to lag as much as the others' return."
        )
    if _evaluations_set_aside(sides, request):
        words.append("Closing evaluations are set aside, since not every run has one.")
    if not request.higher_is_better:
        words.append("Lower is better.")
    return " ".join(words)


def _common_tag(sides: Sequence[Side], request: ComparisonRequest) -> str | None:
    first, *others = {side.measure for side in sides}
    return first.tag if not others and _evaluations_set_aside(sides, request) else None


def _check_references(sides: Sequence[Side], request: ComparisonRequest) -> None:
    known = sorted({side.group.environment for side in sides if side.group.environment})
    for environment in request.references:
        if environment not in known:
            message = (
                f"No experiment is in this environment. They are in: {listed(known, 10) or 'none known'}."
            )
            raise InvalidFieldError(f"references.{environment}", message)


def _curves(session: Session, comparison: Comparison, drawing: Drawing) -> dict[str, Curve]:
    options = drawing.curve_options(sum(group.seeds for group in comparison.groups))
    curves = {
        group.experiment_id: experiment_curve(session, group.experiment_id, group.tag, options)
        for group in comparison.groups
        if group.tag
    }
    return {key: curve for key, curve in curves.items() if curve.step}
