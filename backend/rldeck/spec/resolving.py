"""From a submission to a spec."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from rldeck.spec.catalogue import Catalogue
from rldeck.spec.errors import SpecError, field_errors
from rldeck.spec.models import Spec, Submission, load_spec


@dataclass(frozen=True)
class Resolution:
    spec: Spec
    warnings: list[str]
    name: str
    project: str
    labels: list[str]
    seeds: list[int]


def resolve(data: Mapping[str, Any], catalogue: Catalogue | None = None) -> Resolution:
    try:
        given = Submission.model_validate(dict(data))
    except ValidationError as error:
        raise SpecError(field_errors(error)) from None
    fields = {name: getattr(given, name) for name in Spec.model_fields}
    steps = given.n_timesteps or (None if given.n_episodes else 100_000)
    fields["n_timesteps"] = steps
    if given.deterministic_eval == "auto":
        fields["deterministic_eval"] = True
    if given.save_freq == "auto" and steps:
        fields["save_freq"] = -(-steps // 10)
    if given.log_interval == "auto":
        fields["log_interval"] = max(1, min(1000, (steps or 10_000) // 100))
    name = given.name or f"{given.algo}-{given.env_id}"
    return Resolution(load_spec(fields), [], name, given.project, list(given.labels), list(given.seeds))
