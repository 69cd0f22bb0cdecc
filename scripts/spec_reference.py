"""Rewrite the tables of docs/spec.md from the spec's models: python scripts/spec_reference.py"""

import inspect
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rldeck.spec import BUILT_IN_ALGORITHMS, CALLBACKS, WRAPPERS, Submission, TrainedAgent, list_presets
from rldeck.spec.catalogue import SPACE_NAMES
from rldeck.spec.hyperparams import Hyperparams, Normalize
from rldeck.spec.policies import OptimizerKwargs
from rldeck.spec.replay import HerOptions, PrioritizedOptions
from rldeck.spec.schedules import Piecewise, Ramp

PAGE = Path(__file__).parents[1] / "docs" / "spec.md"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(' '.join(cell.split()) for cell in line)} |\n" for line in lines)


def code(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def allowed(schema: Mapping[str, Any]) -> str:
    """The choices or the range of a field, where its schema has them."""
    for form in schema.get("anyOf", [schema]):
        if len(form.get("enum", ())) > 1:
            return ", ".join(map(code, form["enum"]))
        low, high = form.get("minimum", form.get("exclusiveMinimum")), form.get("maximum")
        if low is not None and high is not None and high < 2**31:
            return f"{'above ' if 'exclusiveMinimum' in form else ''}{low:,} to {high:,}"
    return ""


def rows_of(model: type[BaseModel], skip: Iterable[str] = ()) -> list[list[str]]:
    schema = model.model_json_schema()["properties"]
    return [
        [
            code(name),
            "required" if field.is_required() else code(schema[name].get("default", {})),
            allowed(schema[name]),
            field.description or "",
        ]
        for name, field in model.model_fields.items()
        if name not in skip
    ]


def fields(*models: type[BaseModel], skip: Iterable[str] = ()) -> str:
    rows = {row[0]: row for model in models for row in rows_of(model, skip)}
    return table(["key", "default", "values", "meaning"], rows.values())


def algorithms() -> str:
    sections = []
    for name, model in BUILT_IN_ALGORITHMS.items():
        actions = ", ".join(SPACE_NAMES[kind] for kind in model.action_spaces)
        heading = f"### {name}: {model.title}\n\n{inspect.getdoc(model)} Actions: {actions}.\n\n"
        sections.append(heading + fields(model, skip=Hyperparams.model_fields))
    return "\n".join(sections)


def policy_kwargs() -> str:
    """One row a key, with the algorithms that have it grouped by their default."""
    rows: dict[str, list[str]] = {}
    defaults: dict[str, dict[str, list[str]]] = {}
    for algo, model in BUILT_IN_ALGORITHMS.items():
        kwargs = model().policy_kwargs
        layers = kwargs.default_net_arch("flatten").written()
        values = {**kwargs.model_dump(mode="json"), "net_arch": layers, "optimizer_kwargs": {}}
        for row in rows_of(type(kwargs)):
            rows.setdefault(row[0], row)
            defaults.setdefault(row[0], {}).setdefault(code(values[row[0].strip("`")]), []).append(algo)
    for key, row in rows.items():
        row[1] = "; ".join(
            value if len(algos) == len(BUILT_IN_ALGORITHMS) else f"{value} ({', '.join(algos)})"
            for value, algos in defaults[key].items()
        )
    return table(["key", "default", "values", "meaning"], rows.values())


def components(models: Mapping[str, type[BaseModel]]) -> str:
    def arguments(model: type[BaseModel]) -> str:
        return "<br>".join(f"{key} ({default}): {meaning}" for key, default, _, meaning in rows_of(model))

    rows = ([code(name), inspect.getdoc(model) or "", arguments(model)] for name, model in models.items())
    return table(["name", "does", "arguments (default)"], rows)


def tuned() -> str:
    presets = sorted(
        (preset for preset in list_presets() if preset.name == "tuned"), key=lambda p: str(p.env_id).lower()
    )
    rows: dict[str, list[str]] = {}
    for env_id, group in groupby(presets, lambda preset: str(preset.env_id)):
        rows.setdefault(", ".join(preset.algo for preset in group), []).append(env_id)
    return table(
        ["algorithms", "environments"], ([algos, ", ".join(ids)] for algos, ids in sorted(rows.items()))
    )


def variants() -> str:
    named = [preset for preset in list_presets() if preset.name not in ("tuned", "fast", "defaults")]
    return table(["preset", "is"], ([code(preset.name), preset.description] for preset in named))


def refreshed(page: str) -> str:
    blocks = {
        "submission": fields(Submission),
        "trained_agent": fields(TrainedAgent),
        "common": fields(Hyperparams, skip=["policy_kwargs"]),
        "algorithms": algorithms(),
        "policy_kwargs": policy_kwargs(),
        "optimizer_kwargs": fields(OptimizerKwargs),
        "normalize": fields(Normalize),
        "her": fields(HerOptions),
        "prioritized": fields(PrioritizedOptions),
        "schedules": fields(Ramp, Piecewise, skip=["schedule"]),
        "wrappers": components(WRAPPERS),
        "callbacks": components(CALLBACKS),
        "tuned": tuned(),
        "variants": variants(),
    }
    return BLOCK.sub(lambda match: match[1] + blocks[match[2]] + match[3], page)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
