"""Which grid a file goes on with, and which of its experiments are there already.

An experiment stands for a combination if it has the same resolved spec, and the same code and data.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from rldeck.errors import ConflictError
from rldeck.features.experiments.code.changes import data_of, differing
from rldeck.features.experiments.grids.cells import Cell, GridFile, own_name
from rldeck.logs.configs import dotted
from rldeck.schemas.answers.grids import GridPlan, PlannedCell, Step
from rldeck.schemas.requests.grids import GridRequest
from rldeck.spec import SpecError, load_spec
from rldeck.spec.code import Code, load_code
from rldeck.store.tables import ACTIVE, Experiment, Grid
from rldeck.text import counted, listed

# They count only where the grid varies them. They are no part of a spec, or follow from what else is running.
_BESIDE_THE_SPEC = ("name", "project", "labels", "priority", "seeds", "threads")
_STOPPED = ("failed", "cancelled", "paused")


@dataclass(frozen=True)
class Match:
    cell: Cell
    kept: Experiment | None
    outdated: Experiment | None
    """One of the same spec on other code, where none is kept."""

    @property
    def seeds(self) -> list[int]:
        """Those that are not finished, on their way or removed."""
        runs = self.kept.runs if self.kept else ()
        there = {run.seed for run in runs if run.removed or run.status not in _STOPPED}
        return [seed for seed in self.cell.resolution.seeds if seed not in there]

    @property
    def step(self) -> Step:
        if self.kept:
            return "complete" if self.seeds else "none"
        return "start_again" if self.outdated else "start"


@dataclass(frozen=True)
class Matching:
    grid: Grid | None
    matches: list[Match]
    earlier: list[Experiment]
    """All that the grid has made and that is not deleted, with those that its file made last first."""

    @property
    def leaving(self) -> list[Experiment]:
        kept = {match.kept.id for match in self.matches if match.kept}
        return [each for each in self.earlier if each.grid_position is not None and each.id not in kept]


def match_file(session: Session, file: GridFile) -> Matching:
    """A named file goes on with the project's grid of that name.

    One with no name goes on with the unnamed grid that has most of its experiments, among those that vary
    nothing else than it does. So another ablation around the same baseline is another grid.
    """
    name, keys = own_name(file.request), [_key(*_identity(cell)) for cell in file.cells]
    found = []
    for grid in session.scalars(
        select(Grid).filter_by(project=file.project).order_by(Grid.created_at.desc())
    ):
        before = GridRequest.model_validate(grid.document)
        if own_name(before) == name and (name or set(before.varied) <= file.request.grid.keys()):
            found.append(_against(session, grid, file.cells, keys))
    best = max(found, key=_shared, default=None)
    if best and (name or _shared(best)):
        _require_known_code(best.matches)
        return best
    return Matching(None, [Match(cell, None, None) for cell in file.cells], [])


def origin_of(cell: Cell) -> dict[str, Any]:
    """An experiment's `grid_origin`."""
    spec, beside = _identity(cell)
    return {"name": cell.resolution.name, "spec": spec, "beside": beside}


def agent_asked_for(experiment: Experiment) -> Any:
    """Its `trained_agent` as the file gave it. The spec names the step that this meant."""
    return (experiment.grid_origin or {})["spec"]["trained_agent"]


def plan_of(file: GridFile, matching: Matching) -> GridPlan:
    matches = matching.matches
    cells = [
        PlannedCell(
            name=match.cell.resolution.name,
            step=match.step,
            experiment_id=match.kept and match.kept.id,
            seeds=match.seeds,
            spec=match.cell.resolution.spec.model_dump(mode="json"),
        )
        for match in matches
    ]
    own = (warning for match in matches if match.seeds for warning in match.cell.resolution.warnings)
    return GridPlan(
        name=file.name,
        grid_id=matching.grid and matching.grid.id,
        summary=_summary(matches),
        warnings=list(dict.fromkeys([*_of_code(matches), *_of_leftovers(matching), *own])),
        cells=cells,
    )


def _identity(cell: Cell) -> tuple[dict[str, Any], dict[str, Any]]:
    beside = {path: value for path, value in cell.values.items() if path in _BESIDE_THE_SPEC}
    return cell.resolution.spec.model_dump(mode="json"), beside


def _key(spec: Mapping[str, Any], beside: Mapping[str, Any]) -> str:
    """Read anew, so that a spec that an earlier release stored gets the fields that have been added."""
    try:
        spec = load_spec(spec).model_dump(mode="json", exclude={"plugin", *_BESIDE_THE_SPEC})
    except SpecError:
        return ""
    return json.dumps([spec, beside], sort_keys=True)


def _against(session: Session, grid: Grid, cells: Sequence[Cell], keys: Sequence[str]) -> Matching:
    query = (
        select(Experiment)
        .where(Experiment.grid_id == grid.id, Experiment.deleted_at.is_(None))
        .order_by(Experiment.grid_position.nulls_last(), Experiment.created_at.desc())
    )
    earlier = list(session.scalars(query.options(selectinload(Experiment.runs))))
    by_key = defaultdict(list)
    for each in earlier:
        origin = each.grid_origin or {}
        # A first run settles what depends on the environment, which a later submission may or may not know.
        settled = {**(each.spec or {}), "trained_agent": agent_asked_for(each)}
        for key in {_key(spec, origin["beside"]) for spec in (origin["spec"], settled)}:
            by_key[key].append(each)
    matches, taken = [], set()
    for cell, key in zip(cells, keys, strict=True):
        free = [each for each in by_key[key] if each not in taken]
        kept = next((each for each in free if _same_code(cell.resolution.code, each)), None)
        taken.add(kept)
        matches.append(Match(cell, kept, None if kept else next(iter(free), None)))
    return Matching(grid, matches, earlier)


def _shared(matching: Matching) -> int:
    return sum(bool(match.kept or match.outdated) for match in matching.matches)


def _same_code(today: Code | None, experiment: Experiment) -> bool:
    """One that is not pinned yet will get today's."""
    theirs = load_code(experiment.code)
    if today is None or theirs is None:
        return True
    return today.digest == theirs.digest and not today.changed_since(theirs)


def _require_known_code(matches: Sequence[Match]) -> None:
    unknown = [match for match in matches if match.cell.resolution.code is None]
    if any(not match.kept for match in unknown) and any(each.kept and each.kept.code for each in unknown):
        raise ConflictError(
            "No worker with this grid's plugins is running, so its new experiments might get other code "
            "than the earlier ones. Start one, and run the file again."
        )


def _summary(matches: Sequence[Match]) -> str:
    total = sum(len(match.cell.resolution.seeds) for match in matches)
    missing = sum(len(match.seeds) for match in matches)
    size = f"{counted(len(matches), 'experiment')} with {counted(total, 'run')}"
    if missing == total:
        return f"{size} to train."
    if not missing:
        return f"{size}. None is missing."
    return f"{size}: {missing:,} to train, and {total - missing:,} kept."


def _of_code(matches: Sequence[Match]) -> Iterator[str]:
    changed: set[str] = set()
    doubtful: set[str] = set()
    for match in matches:
        today, old = match.cell.resolution.code, match.kept or match.outdated
        if not (old and (theirs := load_code(old.code))):
            continue
        if today is None:
            yield "No worker with its plugins is running, so it is not known whether their code has changed."
        elif match.outdated:
            changed.update(today.changed_since(theirs) or ["another plugin"])
        else:
            now, then = data_of(today) | today.packages, data_of(theirs) | theirs.packages
            doubtful.update(name for name in now.keys() & then.keys() if now[name] != then[name])
    if changed:
        count = sum(match.step == "start_again" for match in matches)
        yield (
            f"Its plugins' code or data changed since this grid was last run ({listed(sorted(changed))}). "
            f"So as to mix no versions, it trains {counted(count, 'experiment')} again on today's. The "
            "earlier ones stay on the list, and rejoin the grid if you put their code back and run the file."
        )
    if doubtful:
        yield (
            f"The plugins import or name {listed(sorted(doubtful))}, which changed after the experiments "
            "that are kept. If that bears on their results, delete them and run the file again."
        )


def _of_leftovers(matching: Matching) -> Iterator[str]:
    leaving = matching.leaving
    outdated = {match.outdated.id for match in matching.matches if match.outdated}
    if dropped := [each for each in leaving if each.id not in outdated]:
        yield (
            f"The file no longer makes {counted(len(dropped), 'experiment')} of this grid, such as "
            f"“{dropped[0].name}”{_since(dropped[0], matching.matches)}. "
            "Such an experiment leaves the grid, and stays on the list."
        )
    if active := sum(each.status in ACTIVE for each in leaving):
        yield f"Of the experiments that leave the grid, {active:,} will go on unless you cancel them."
    if further := sum(
        run.seed not in match.cell.resolution.seeds
        for match in matching.matches
        for run in (match.kept.runs if match.kept else ())
    ):
        yield f"The grid has {counted(further, 'run')} on seeds that the file does not name. They count too."


def _since(dropped: Experiment, matches: Sequence[Match]) -> str:
    """A preset or a default may have changed, of which the file shows nothing."""
    origin = dropped.grid_origin or {}
    heir = next(
        (each.cell.resolution for each in matches if each.cell.resolution.name == origin["name"]), None
    )
    specs = (origin["spec"], heir.spec.model_dump(mode="json")) if heir else ()
    paths = differing([{path: repr(value) for path, value in dotted(spec)} for spec in specs])
    return f", which differs in {listed(paths)}" if paths else ""
