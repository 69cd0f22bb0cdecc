"""When an environment's compiled form is the same task as its plain one."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any


def compiled_obstacle(
    env_id: str, wrappers: Sequence[str], kwargs: Mapping[str, Any], honoured: Collection[str] | None
) -> str | None:
    """What stands in its way, as a clause. `honoured` are the arguments of a twin, and None for any."""
    if wrappers:
        return f"the compiled form of {env_id} lacks the wrapper {wrappers[0]}"
    for key, value in kwargs.items() if honoured is not None else ():
        if key not in (honoured or ()):
            return f"the compiled form of {env_id} lacks the argument {key}"
        if value is None and key == "map_name" and kwargs.get("desc") is None:
            return f"each copy of {env_id} draws a map of its own"
    return None
