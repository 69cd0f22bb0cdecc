"""A Writer's way to its run, inside a script that a worker runs."""

import base64
import os

from rldeck.journal import RUN_VARIABLE, Journal
from rldeck.media.items import Item


class JoinedRun:
    """Each point is with the worker at once, and the run ends when the script does."""

    def __init__(self, journal: Journal) -> None:
        self.run_id = os.environ.get(RUN_VARIABLE)
        self._journal = journal

    def append(self, point: tuple[str, int, float, float]) -> None:
        self._journal.add("point", *point)

    def add_media(self, item: Item) -> None:
        self._journal.add("media", *item[:-1], base64.b64encode(item.content).decode())
