"""Several experiments from one request: every combination of some fields' values."""

import copy
import itertools
import json
import math
from dataclasses import replace
from typing import Any

from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.experiments import submissions
from rldeck.schemas.requests.experiments import GridRequest
from rldeck.spec import FieldError, Resolution, SpecError

MAX_EXPERIMENTS = 200
MAX_RUNS = 2000
_MAX_NAME_LENGTH = 200


def check(pinner: Pinner, request: GridRequest) -> list[Resolution]:
    """One bad combination refuses them all."""
    size = math.prod(map(len, request.grid.values()))
    if size > MAX_EXPERIMENTS:
        raise SpecError(
            [FieldError("grid", f"This makes {size:,} experiments; the limit is {MAX_EXPERIMENTS}.")]
        )
    resolutions = []
    for values in itertools.product(*request.grid.values()):
        chosen = dict(zip(request.grid, values, strict=True))
        varied = {path: value for path, value in chosen.items() if len(request.grid[path]) > 1}
        try:
            resolution = submissions.pin(pinner, _with_values(request.base, chosen))
        except SpecError as error:
            where = f" (With {_label(varied)}.)" if varied else ""
            raise SpecError(FieldError(each.field, each.message + where) for each in error.errors) from None
        resolutions.append(_named(resolution, varied, has_own_name=bool(request.base.get("name"))))
    if (count := sum(len(resolution.seeds) for resolution in resolutions)) > MAX_RUNS:
        raise SpecError([FieldError("grid", f"This makes {count:,} runs; the limit is {MAX_RUNS:,}.")])
    return resolutions


def _with_values(base: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    submission = copy.deepcopy(base)
    for path, value in chosen.items():
        *parents, key = path.split(".")
        holder = submission
        for parent in parents:
            if holder.get(parent) is None:
                holder[parent] = {}
            holder = holder[parent]
            if not isinstance(holder, dict):
                raise SpecError([FieldError(f"grid.{path}", f"'{parent}' is not a mapping.")])
        holder[key] = copy.deepcopy(value)
    return submission


def _named(resolution: Resolution, varied: dict[str, Any], has_own_name: bool) -> Resolution:
    already_in_name = ("name",) if has_own_name else ("name", "algo", "env_id")
    label = _label({path: value for path, value in varied.items() if path not in already_in_name})
    return replace(resolution, name=f"{resolution.name} {label}"[:_MAX_NAME_LENGTH].strip())


def _label(values: dict[str, Any]) -> str:
    def shown(value: Any) -> str:
        return (
            value
            if isinstance(value, str) and value.isprintable()
            else json.dumps(value, separators=(",", ":"))
        )

    return " ".join(f"{path.rpartition('.')[2]}={shown(value)}" for path, value in values.items())
