"""Searching, filtering and sorting experiments."""

from typing import Any

import pydantic_core
from sqlalchemy import ColumnElement, Select, Text, and_, cast, exists, func, or_, select
from sqlalchemy.orm import Session, selectinload

from rldeck.features.experiments.grids import views as grids
from rldeck.features.experiments.overview import experiment_view
from rldeck.results import as_csv, results_of
from rldeck.schemas.answers.experiments import Facets, Project
from rldeck.schemas.answers.grids import ExperimentList
from rldeck.schemas.requests.experiments import Filters, Selection
from rldeck.store.tables import Confirmation, Experiment, Trial

_LABELS_AS_TEXT = cast(Experiment.labels, Text)
_SEARCHED = (Experiment.name, Experiment.notes, Experiment.algo, Experiment.env_id, _LABELS_AS_TEXT)
_IN_TRASH = Experiment.deleted_at.is_not(None)
# A study's experiments are found on its own page.
_LISTED = and_(
    ~_IN_TRASH,
    ~exists().where(Trial.experiment_id == Experiment.id),
    ~exists().where(Confirmation.experiment_id == Experiment.id),
)


def search(session: Session, filters: Filters) -> ExperimentList:
    conditions = _conditions(filters)
    folds = filters.fold and not filters.trash
    if folds:
        conditions.append(or_(Experiment.grid_position.is_(None), _leads_its_grid(filters, conditions)))
    query = _sorted(filters, conditions).offset(filters.cursor).limit(filters.limit)
    total = session.execute(select(func.count()).select_from(Experiment).where(*conditions)).scalar_one()
    page = ExperimentList.at(filters.cursor, [experiment_view(row) for row in session.scalars(query)], total)
    if folds:
        page.grids = grids.summaries(session, [each.grid_id for each in page.items if each.grid_id])
    return page


def results_csv(session: Session, selection: Selection) -> str:
    found = session.scalars(_sorted(selection, _conditions(selection)))
    columns, rows = results_of([experiment_view(row) for row in found])
    return as_csv(columns, (map(row.get, columns) for row in rows))


def projects(session: Session) -> list[Project]:
    query = select(Experiment.project, func.count()).where(_LISTED).group_by(Experiment.project)
    counts = dict(session.execute(query).all())
    return [Project(name=name, count=counts[name]) for name in sorted(counts, key=str.casefold)]


def facets(session: Session) -> Facets:
    query = select(_LABELS_AS_TEXT, Experiment.algo, Experiment.env_id).where(_LISTED).distinct()
    rows = session.execute(query).all()
    return Facets(
        labels=sorted({label for labels, _, _ in rows for label in pydantic_core.from_json(labels)}),
        algos=sorted({algo for _, algo, _ in rows if algo}),
        env_ids=sorted({env_id for _, _, env_id in rows if env_id}),
    )


def _leads_its_grid(selection: Selection, conditions: list[ColumnElement[bool]]) -> ColumnElement[bool]:
    rank = func.row_number().over(partition_by=Experiment.grid_id, order_by=_order(selection)).label("rank")
    ranked = select(Experiment.id, rank).where(grids.IN_A_GRID, *conditions).subquery()
    return Experiment.id.in_(select(ranked.c.id).where(ranked.c.rank == 1))


def _sorted(selection: Selection, conditions: list[ColumnElement[bool]]) -> Select[Experiment]:
    query = select(Experiment).where(*conditions).order_by(*_order(selection))
    return query.options(selectinload(Experiment.runs))


def _order(selection: Selection) -> list[ColumnElement[Any]]:
    field = selection.sort.removeprefix("-")
    column = func.lower(Experiment.name) if field == "name" else getattr(Experiment, field)
    order = column.desc() if selection.sort.startswith("-") else column.asc()
    return [order.nulls_last(), Experiment.created_at.desc(), Experiment.id.asc()]


def _conditions(filters: Selection) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = [_IN_TRASH if filters.trash else _LISTED]
    for word in filters.q.lower().split():
        conditions.append(or_(*(func.lower(text).contains(word, autoescape=True) for text in _SEARCHED)))
    for field in ("name", "project", "source"):
        if (value := getattr(filters, field)) is not None:
            conditions.append(getattr(Experiment, field) == value)
    if filters.grid is not None:
        conditions += [Experiment.grid_id == filters.grid, Experiment.grid_position.is_not(None)]
    for field in ("status", "algo", "env_id"):
        if values := getattr(filters, field):
            conditions.append(getattr(Experiment, field).in_(values))
    return conditions + [_has_label(label) for label in filters.label]


def _has_label(label: str) -> ColumnElement[bool]:
    """Looks for the label as a whole JSON string. With `replace`, since SQLite's LIKE ignores case."""
    quoted = pydantic_core.to_json(label).decode()
    return or_(*(func.replace(_LABELS_AS_TEXT, before + quoted, "") != _LABELS_AS_TEXT for before in "[,"))
