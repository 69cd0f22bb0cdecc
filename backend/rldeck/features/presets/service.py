"""Presets that users have saved, beside the built-in ones."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, NotFoundError
from rldeck.spec import Catalogue, FieldError, PresetInfo, SpecError
from rldeck.spec.definitions import find_definition
from rldeck.spec.presets import find_preset, overlay
from rldeck.store.database import insert_if_absent
from rldeck.store.tables import SavedPreset

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,99}")


def saved(session: Session) -> list[PresetInfo]:
    rows = session.scalars(select(SavedPreset).order_by(SavedPreset.algo, SavedPreset.name))
    return [PresetInfo.model_validate(row, from_attributes=True) for row in rows]


def save(session: Session, preset: PresetInfo, catalogue: Catalogue) -> PresetInfo:
    """Names are read without regard to case, as the built-in ones are."""
    preset = preset.model_copy(update={"name": preset.name.strip().lower()})
    if not _NAME.fullmatch(preset.name):
        message = "Must be letters, digits, dots, hyphens and underscores, and begin with a letter or digit."
        raise SpecError([FieldError("name", message)])
    algorithm = find_definition(preset.algo, catalogue)
    with suppress(ValueError):
        find_preset(preset.name, algorithm, "", "other")
        raise ConflictError(f"{preset.name!r} is the name of a built-in preset.")
    if not insert_if_absent(session, SavedPreset, **preset.model_dump(exclude={"env_id"})):
        raise ConflictError(f"{preset.algo} has a preset named {preset.name!r} already.")
    return preset


def remove(session: Session, algo: str, name: str) -> None:
    row = _find(session, algo, name)
    if row is None:
        raise NotFoundError(f"There is no saved preset {name!r} for {algo!r}.")
    session.delete(row)


def expand(session: Session, submission: Mapping[str, Any]) -> Mapping[str, Any]:
    """With the values of a saved preset in place of its name, so that the spec holds on any server."""
    row = _find(session, submission.get("algo"), submission.get("preset"))
    if row is None:
        return submission
    expanded = {**submission, "preset": "defaults"}
    own = submission.get("hyperparams")
    if own is None or isinstance(own, dict):  # anything else is for `resolve` to refuse
        # As in an RL Zoo entry, where a budget beside the hyperparameters takes precedence.
        expanded["hyperparams"] = overlay(row.hyperparams | {"n_timesteps": row.n_timesteps}, own or {})
    return expanded


def _find(session: Session, algo: object, name: object) -> SavedPreset | None:
    key = tuple(part.strip().lower() if isinstance(part, str) else "" for part in (algo, name))
    return session.get(SavedPreset, key) if all(map(_NAME.fullmatch, key)) else None
