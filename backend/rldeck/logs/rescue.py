"""The file in which a Writer keeps what it has not delivered: the `writer` layout, and three more columns.

`wall_time` is exact, and `position` counts the points of the tag that came before. With these, a point that
did reach the server is known again. The cells of `rldeck_notes`, joined, are JSON objects: `run` is the
body of `POST /runs`, and `ending` that of `POST /runs/{id}/finish`. A later note overrides an earlier one.

A row with a `position` and no tag holds, in place of a note, a piece of a body of `POST /runs/{id}/media`.
Its position counts the pieces that follow.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rldeck.logs.tables.layouts import LAYOUTS

COLUMNS = LAYOUTS["writer"] | {"wall_time": "wall_time", "position": "position", "notes": "rldeck_notes"}
"""In order, by their meaning."""


@dataclass
class Rescue:
    notes: dict[str, Any] = field(default_factory=dict)
    positions: dict[str, int] = field(default_factory=dict)
    """For each tag, how many points were delivered before the file's first."""
    media: list[Callable[[], bytes]] = field(default_factory=list)
    """Each reads the body of one batch."""
