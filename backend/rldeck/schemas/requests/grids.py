"""A grid, as its file gives it."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints, field_validator

from rldeck.logs.configs import dotted
from rldeck.spec import Submission
from rldeck.spec.arguments import null_as_empty
from rldeck.spec.base import Model
from rldeck.spec.errors import show


def _as_list(values: object) -> object:
    if not isinstance(values, list):
        raise ValueError(f"Must be a list of values, as in [a, b], not {show(values)}.")
    return values


DottedField = Annotated[str, StringConstraints(pattern=r"^\w+(\.\w+){0,5}$", max_length=200)]
Values = Annotated[list[Any], Field(min_length=1), BeforeValidator(_as_list)]


class GridRequest(Model):
    base: Annotated[dict[str, Any], BeforeValidator(null_as_empty)] = Field(default_factory=dict)
    """A submission, which may lack the fields that the grid sets. Its `name` is the grid's."""
    grid: dict[DottedField, Values] = Field(
        max_length=20, examples=[{"algo": ["ppo", "a2c"], "hyperparams.gamma": [0.98, 0.99]}]
    )
    """The values of each field, by its dotted path, or nested as in a submission."""

    @classmethod
    def advise(cls, key: str) -> str:
        return " It belongs under base." if key in Submission.model_fields else super().advise(key)

    @field_validator("grid", mode="before")
    @classmethod
    def _by_path(cls, nested: object) -> object:
        if not isinstance(nested, dict):
            return nested
        axes: dict[str, Any] = {}
        for path, values in dotted(nested):
            if path in axes:
                raise ValueError(f"{show(path)} is given twice.")
            axes[path] = values
        return axes

    @field_validator("grid")
    @classmethod
    def _seeds_are_no_setting(cls, axes: dict[str, list[Any]]) -> dict[str, list[Any]]:
        if len(seeds := axes.get("seeds", [])) > 1 and not any(isinstance(each, list) for each in seeds):
            raise ValueError("seeds belongs under base. Here each number would make an experiment.")
        return axes

    @property
    def varied(self) -> list[str]:
        return [path for path, values in self.grid.items() if len(values) > 1]

    def combinations(self) -> Iterator[dict[str, Any]]:
        """The last path changes fastest. An experiment's `grid_position` counts in this order."""
        for values in itertools.product(*self.grid.values()):
            yield dict(zip(self.grid, values, strict=True))
