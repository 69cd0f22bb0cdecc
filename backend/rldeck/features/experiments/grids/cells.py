"""From a grid's file to a resolved submission for each combination."""

import copy
import json
import math
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.experiments import submissions
from rldeck.schemas.requests.grids import GridRequest
from rldeck.spec import Catalogue, FieldError, Resolution, SpecError, parse_document
from rldeck.spec.documents import document_text
from rldeck.spec.errors import field_errors
from rldeck.spec.threads import free_cores, leaves_threads_open
from rldeck.store.database import Database

MAX_EXPERIMENTS = 200
MAX_RUNS = 2000
_MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Cell:
    values: dict[str, Any]
    """Of the varied paths."""
    resolution: Resolution


@dataclass(frozen=True)
class GridFile:
    text: str
    request: GridRequest
    cells: list[Cell]
    catalogue: Catalogue

    @property
    def project(self) -> str:
        return self.cells[0].resolution.project

    @property
    def name(self) -> str:
        """That of `base`, or else what it varies."""
        made_up = " × ".join(map(short_name, self.request.varied)) or self.cells[0].resolution.name
        return (own_name(self.request) or made_up)[:_MAX_NAME_LENGTH]


def read(database: Database, raw: bytes) -> GridFile:
    """One bad combination refuses them all. It may wait for workers, so call it in no transaction."""
    try:
        request = GridRequest.model_validate(parse_document(raw))
    except ValidationError as error:
        raise SpecError(field_errors(error)) from None
    if (size := math.prod(map(len, request.grid.values()))) > MAX_EXPERIMENTS:
        raise _refusal(f"This makes {size:,} experiments; the limit is {MAX_EXPERIMENTS}.")
    pinner = Pinner(database)
    cells = [_cell(pinner, request, chosen) for chosen in request.combinations()]
    if (count := sum(len(cell.resolution.seeds) for cell in cells)) > MAX_RUNS:
        raise _refusal(f"This makes {count:,} runs; the limit is {MAX_RUNS:,}.")
    for index, chosen in enumerate(request.combinations()):
        if leaves_threads_open(request.base | chosen):
            cells[index] = _sharing_cores(cells[index], pinner.catalogue, count)
    return GridFile(document_text(raw), request, cells, pinner.catalogue)


def own_name(request: GridRequest) -> str | None:
    name = request.base.get("name")
    return None if "name" in request.grid or not name else str(name).strip()


def short_name(path: str) -> str:
    return path.rpartition(".")[2]


def shown(value: Any) -> str:
    plain = isinstance(value, str) and value.isprintable()
    return str(value) if plain else json.dumps(value, separators=(",", ":"))


def _sharing_cores(cell: Cell, catalogue: Catalogue, runs: int) -> Cell:
    """Its threads were found for its own seeds, and all the grid's runs want cores."""
    spec = cell.resolution.spec
    threads = min(spec.threads, max(free_cores(spec, catalogue, runs), 1))
    return replace(
        cell, resolution=replace(cell.resolution, spec=spec.model_copy(update={"threads": threads}))
    )


def _refusal(message: str) -> SpecError:
    return SpecError([FieldError("grid", message)])


def _cell(pinner: Pinner, request: GridRequest, chosen: dict[str, Any]) -> Cell:
    varied = {path: chosen[path] for path in request.varied}
    try:
        resolution = submissions.pin(pinner, _with_values(request.base, chosen))
    except SpecError as error:
        where = f" (With {_label(varied)}.)" if varied else ""
        raise SpecError(FieldError(each.field, each.message + where) for each in error.errors) from None
    in_name = ("name",) if request.base.get("name") else ("name", "algo", "env_id")
    label = _label({path: value for path, value in varied.items() if path not in in_name})
    return Cell(varied, replace(resolution, name=f"{resolution.name} {label}"[:_MAX_NAME_LENGTH].strip()))


def _with_values(base: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    submission = copy.deepcopy(base)
    # A mapping goes before a path into it, which it would otherwise replace.
    for path in sorted(chosen, key=lambda path: path.count(".")):
        *parents, key = path.split(".")
        holder = submission
        for parent in parents:
            if holder.get(parent) is None:
                holder[parent] = {}
            holder = holder[parent]
            if not isinstance(holder, dict):
                raise SpecError([FieldError(f"grid.{path}", f"'{parent}' is not a mapping.")])
        holder[key] = copy.deepcopy(chosen[path])
    return submission


def _label(values: dict[str, Any]) -> str:
    return " ".join(f"{short_name(path)}={shown(value)}" for path, value in values.items())
