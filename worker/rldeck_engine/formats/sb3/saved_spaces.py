"""The spaces that a saved model was trained with, held against an environment's."""

import json
import re
from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck.spec import Spec
from rldeck_engine.envs.spaces import Space
from rldeck_engine.errors import MismatchError
from rldeck_engine.formats.sb3 import pickles
from rldeck_engine.formats.sb3.pickles import Call
from rldeck_engine.formats.sb3.saved import SavedModel

REMEDY = "Give the env_id that it was trained on, and if it had wrappers, upload its whole RL Zoo folder."


def saved_shape(saved: SavedModel, role: str) -> tuple[int, ...] | None:
    fields = saved.fields(f"{role}_space")
    shape = fields.get("_shape", fields.get("shape"))
    if not isinstance(shape, list | str):
        return None
    return tuple(map(int, re.findall(r"\d{1,10}", json.dumps(shape)[:200])))


def check_space(saved: SavedModel, role: str, space: Space, spec: Spec) -> None:
    """By the space's readable fields. What they leave open shows in the weights."""
    fields = saved.fields(f"{role}_space")
    kind = re.search(r"(\w+)'>$", str(fields.get(":type:"))[-100:])
    if kind is None:
        return
    theirs, ours = kind[1], type(space).__name__
    if theirs == "Discrete":
        theirs += f"({str(fields.get('n'))[:20]})"
    elif theirs == "Box":
        theirs += f" of shape {saved_shape(saved, role)}"
    if isinstance(space, spaces.Discrete):
        ours += f"({space.n})"
    elif isinstance(space, spaces.Box):
        ours += f" of shape {space.shape}"
    if theirs != ours:
        raise MismatchError(
            f"The model does not fit {spec.env_id}: its {role}s are {theirs}, and the environment's "
            f"are {ours}. {REMEDY}"
        )


def check_action_bounds(saved: SavedModel, space: Space, spec: Spec) -> None:
    """Actions are scaled and clipped to the bounds, so under others they would be other actions."""
    if not isinstance(space, spaces.Box):
        return
    match saved.get("action_space"):
        case Call(state={"low": low, "high": high}) | Call(args=(low, high, *_)):
            theirs = np.array([pickles.as_array(low), pickles.as_array(high)], np.float64)
        case _:
            raise ValueError("The model's action_space is no Box. Save it again with SB3.")
    ours = np.array([space.low, space.high], np.float64)
    if theirs.shape != ours.shape or not np.allclose(theirs, ours):
        raise MismatchError(
            f"The model does not fit {spec.env_id}: its actions go from {theirs[0]} to {theirs[1]}, and the "
            f"environment's from {ours[0]} to {ours[1]}. {REMEDY}"
        )


def key_order(saved: SavedModel, space: Space, spec: Spec) -> tuple[str, ...]:
    """In which the network joins a Dict's parts. VecFrameStack, for one, sorts the environment's."""
    if not isinstance(space, spaces.Dict):
        return ()
    parts = _parts(saved.get("observation_space"))
    theirs = {key: _shape(part) for key, part in parts.items()}
    ours = {key: part.shape for key, part in space.items()}
    if theirs.keys() != ours.keys() or any(theirs[key] not in (None, ours[key]) for key in ours):
        raise MismatchError(
            f"The model does not fit {spec.env_id}: its observations have the parts {str(theirs)[:500]}, and "
            f"the environment's have {ours}. {REMEDY}"
        )
    return tuple(parts)


def _parts(space: Any) -> dict[str, Any]:
    match space:
        case Call(state={"spaces": dict(parts)}) | Call(state={"spaces": Call(items=parts)}):
            return parts
        case Call(args=(list(pairs),)):  # as we write it
            return {pair[0]: pair[1] for pair in pairs if _is_named(pair)}
    return {}


def _is_named(pair: Any) -> bool:
    return isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str)


def _shape(space: Any) -> tuple[Any, ...] | None:
    """None where the pickle does not state it."""
    fields = space.fields if isinstance(space, Call) else {}
    shape = pickles.as_plain(fields.get("_shape", fields.get("shape")), depth=1)
    return tuple(shape) if isinstance(shape, list) else None
