"""Puts an ablation together, from the same scores as a comparison."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from rldeck.errors import InvalidFieldError
from rldeck.features.compare import cautions, common_code, sentences
from rldeck.features.compare import service as comparisons
from rldeck.features.compare.ablations import layout, tables
from rldeck.features.compare.ablations.layout import Entry
from rldeck.features.compare.differences import chosen_settings
from rldeck.features.compare.groups import Side, read_sides
from rldeck.features.compare.metrics import check_metric, keys_of, reduced_unalike
from rldeck.features.compare.wording import quoted
from rldeck.features.experiments.code.changes import short
from rldeck.features.experiments.grids import views as grids
from rldeck.logs.configs import dotted
from rldeck.schemas.answers.ablations import Ablation, Axis, Panel, Point
from rldeck.schemas.requests.compare import (
    AblationRequest,
    AblationTableFormat,
    ComparisonRequest,
    FigureFormat,
    Scoring,
)
from rldeck.spec.errors import suggest
from rldeck.store import snapshots
from rldeck.store.database import Database
from rldeck.store.seeds import one_per_seed
from rldeck.store.tables import ACTIVE, Experiment
from rldeck.text import counted, listed

_CAUTIONS_SHOWN = 6
_UNKNOWN_ENVIRONMENT = "Unknown environment"


@np.errstate(all="ignore")
def ablate(session: Session, request: AblationRequest) -> Ablation:
    experiments, settings = _chosen(session, request)
    host = common_code.find_host(experiments, request.under) if request.under else None
    comparisons.check_tag(session, experiments, request.tag)
    check_metric([host] if host else experiments, request.metric)
    question = ComparisonRequest.model_construct(
        own_tags=request.own_tags, **request.model_dump(include=set(Scoring.model_fields))
    )
    sides = read_sides(session, experiments, question)
    entries = [_entry(side, settings[side.experiment.id]) for side in sides if side.experiment.id in settings]
    varied = layout.varied_settings(entries)
    axes = _axes(request, entries, varied)
    arranged = layout.Arrangement(entries, axes, is_grid=bool(request.grid), one_scale=bool(host))
    x, y, *_ = (*(layout.axis_of(entries, key) for key in axes), None, None)
    lines = list(dict.fromkeys(map(_line, entries))) if x else []
    panels = defaultdict(list)
    if x:
        for entry in entries:
            panels[_panel(entry)].append(_point(entry, lines, x, y))
    return Ablation(
        settings=varied,
        x=x,
        y=y,
        lines=lines,
        panels=[Panel(environment=name, points=points) for name, points in panels.items()],
        measure=sentences.score_title([side.group for side in sides], request.metric),
        metrics=sorted(set().union(*map(keys_of, [host] if host else experiments))),
        scoring=comparisons.scoring_of(sides, question),
        warnings=list(_warnings(sides, entries, axes, arranged, request)) if x else [],
    )


def table(session: Session, request: AblationRequest, table_format: AblationTableFormat) -> str:
    return tables.write(_to_show(session, request), table_format)


def figure(database: Database, request: AblationRequest, file_format: FigureFormat) -> bytes:
    from rldeck.features.compare.ablations.figures import render  # Matplotlib is slow to load

    with database.read() as session:
        ablation = _to_show(session, request)
    if ablation.measure != sentences.MIXED_SCORES and not request.under:
        ablation.scoring = ""  # the axis says what the scores are
    return render(ablation, file_format)


def _to_show(session: Session, request: AblationRequest) -> Ablation:
    ablation = ablate(session, request)
    if ablation.x is None:
        message = "No setting is varied within an algorithm and an environment. Compare them instead."
        raise InvalidFieldError("grid" if request.grid else "experiments", message)
    return ablation


def _chosen(
    session: Session, request: AblationRequest
) -> tuple[list[Experiment], dict[str, Mapping[str, Any]]]:
    """With the settings of each that has any. A grid's are those that its file varies."""
    if request.grid is None:
        experiments = comparisons.experiments_of(session, request.experiments)
        return experiments, {each.id: own for each in experiments if (own := chosen_settings(each))}
    by_position = grids.values_by_position(grids.get_grid(session, request.grid))
    experiments = grids.members_of(session, request.grid)
    return experiments, {
        each.id: dict(_as_resolved(each, by_position[each.grid_position or 0])) for each in experiments
    }


def _as_resolved(experiment: Experiment, values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A file may write a number as text."""
    resolved = dict(dotted(experiment.spec or {}))
    for path, value in values.items():
        is_number = isinstance(value, str) and type(resolved.get(path)) in (int, float) and value != "auto"
        yield path.removeprefix("hyperparams."), resolved[path] if is_number else value


def _entry(side: Side, settings: Mapping[str, Any]) -> Entry:
    environment, code = side.environment, snapshots.code_of(side.experiment)
    of_environment, of_agent = {}, {}
    if environment.version:
        of_environment["code"] = (
            short(environment.version) if environment.is_recorded else environment.version
        )
        of_environment["data"] = short(environment.data_digest)
    if code and not side.ignores_code:
        own = (each for each in code.plugins if each not in environment.code.plugins)
        of_agent = {f"code of {plugin.name}": short(plugin.digest) for plugin in own}
    algo = side.experiment.algo or str(settings.get("algo", ""))
    rest = {key: value for key, value in settings.items() if key not in ("algo", "env_id")}
    return Entry(side, algo, rest, of_environment, of_agent)


def _axes(request: AblationRequest, entries: Sequence[Entry], varied: Sequence[str]) -> list[str]:
    if request.x is None:
        if not varied:
            return []
        return [varied[0], *filter(None, [layout.crossed_with(entries, varied[0], varied[1:])])]
    axes = []
    for field, given in (("x", request.x), ("y", request.y)):
        if given is not None:
            key = given.removeprefix("hyperparams.")
            if key in axes or key not in varied:
                advice = suggest(key, [each for each in varied if each not in axes])
                problem = "is the first setting too" if key in axes else "is not varied here"
                raise InvalidFieldError(field, f"{quoted(given)} {problem}.{advice}")
            axes.append(key)
    return axes


def _line(entry: Entry) -> str:
    return ", ".join(filter(None, [entry.algo, *entry.line])) or "all"


def _panel(entry: Entry) -> str:
    name = entry.side.experiment.env_id or _UNKNOWN_ENVIRONMENT
    return f"{name} ({', '.join(entry.panel)})" if entry.panel else name


def _point(entry: Entry, lines: list[str], x: Axis, y: Axis | None) -> Point:
    return Point.of(
        entry.side.group,
        line=lines.index(_line(entry)),
        x=x.labels.index(entry.text_of(x.setting)),
        y=y.labels.index(entry.text_of(y.setting)) if y else None,
        seeds=len(one_per_seed(entry.side.experiment.runs)),
    )


def _warnings(
    sides: Sequence[Side],
    entries: Sequence[Entry],
    axes: Sequence[str],
    arranged: layout.Arrangement,
    request: AblationRequest,
) -> Iterator[str]:
    if along := arranged.along:
        yield (
            f"Not only {listed(axes)} {'change' if axes[1:] else 'changes'} from point to point: so "
            f"{'do' if along[1:] else 'does'} {listed(along, 6)}. A difference may come from either."
        )
    if arranged.parts_versions:
        yield "The experiments were trained on different code or data, so each version is drawn apart."
    for package in ("rldeck", "gymnasium"):
        runs = (run for side in sides for run in side.counted if run.versions and package in run.versions)
        if len(versions := sorted({(run.versions or {})[package] for run in runs})) > 1:
            yield f"The runs were trained with different versions of {package}: {listed(versions)}."
    if len({side.kind for side in sides if side.group.n}) > 1:
        yield "The experiments are not scored alike, so their points cannot be compared. Choose a tag."
    if request.metric and (cause := reduced_unalike([side.experiment for side in sides], request.metric)):
        yield f"{cause}."
    placed = {each.side.experiment.id for each in entries}
    if unknown := [quoted(side.group.name) for side in sides if side.experiment.id not in placed]:
        yield f"No settings are on record for {listed(unknown)}, which cannot be placed."
    yield from _on_missing_scores(sides)
    pairs = [
        (a.side, b.side)
        for a, b in combinations(entries, 2)
        if (a.side.experiment.env_id, a.panel) == (b.side.experiment.env_id, b.panel)
        and all(a.text_of(key) == b.text_of(key) for key in axes)
    ]
    found = [*cautions.on_budgets(pairs), *(each for side in sides for each in cautions.on_runs(side))]
    yield from (each.message for each in found[:_CAUTIONS_SHOWN])
    if more := found[_CAUTIONS_SHOWN:]:
        yield f"There {'are' if more[1:] else 'is'} {len(more):,} more like these."


def _on_missing_scores(sides: Sequence[Side]) -> Iterator[str]:
    if early := [quoted(side.group.name) for side in sides if side.unfinished and side.group.n]:
        yield f"No run of {listed(early)} has finished, so the scores are of what has been logged so far."
    elif active := sum(run.status in ACTIVE for side in sides for run in side.experiment.runs):
        yield f"{counted(active, 'run')} {'have' if active > 1 else 'has'} not finished yet."
    lost = {
        quoted(side.group.name): count
        for side in sides
        if (count := len(one_per_seed(side.experiment.runs)) - side.group.seeds) > 0
    }
    if lost:
        yield (
            f"The means leave out {counted(sum(lost.values()), 'seed')} that failed, stopped or gave no "
            f"finite score, which may flatter {listed(list(lost))}."
        )
