"""Holds a run's images, videos, histograms and texts until they are stored."""

from collections import Counter, defaultdict
from contextlib import suppress

from sqlalchemy.orm import Session

from rldeck.media.items import BATCH_BYTES, RUN_IS_FULL, Item, batches
from rldeck.store import media
from rldeck.store.artifacts import Artifacts
from rldeck.store.tables import MediaPack, Run

OWN = ""
"""The origin of what the training logs itself, and not through a file."""


class HeldMedia:
    def __init__(self, artifacts: Artifacts, run: Run, count: int = 0) -> None:
        """`count` is how many of its own the run has."""
        self.counts = Counter({OWN: count})
        """Positions so far by origin, stored or not."""
        self.notes: dict[str, None] = {}
        self._artifacts, self._run_id, self._room = artifacts, run.id, media.room_in(run)
        self._items: defaultdict[str, list[Item | None]] = defaultdict(list)
        self._bytes = 0
        self._packs: list[media.Pack] = []
        self._dropped: set[str] = set()
        self._outdated: set[str] = set()

    @property
    def has_news(self) -> bool:
        return bool(self._items or self._packs or self._dropped)

    def add(self, item: Item | None, origin: str = OWN) -> None:
        if not self._room.takes(item):
            self.notes[RUN_IS_FULL] = None
            return
        self._items[origin].append(item)
        self.counts[origin] += 1
        self._bytes += len(item.content) if item else 0
        if self._bytes > BATCH_BYTES:
            with suppress(OSError):  # the next flush tries again
                self.pack()

    def drop(self, origin: str) -> None:
        """All of its items so far."""
        self._items.pop(origin, None)
        self._outdated |= {each.key for each in self._packs if each.origin == origin}
        self._packs = [each for each in self._packs if each.origin != origin]
        self._dropped.add(origin)
        del self.counts[origin]

    def pack(self) -> None:
        """Call before `store`. Raises OSError if the artifact store takes no file."""
        self._bytes = 0
        for origin, held in list(self._items.items()):
            for batch in list(batches(held)):
                first = self.counts[origin] - len(held)
                self._packs.append(media.pack(self._artifacts, self._run_id, origin, first, batch))
                del held[: len(batch)]
            del self._items[origin]

    def store(self, session: Session, run: Run) -> None:
        """It can be repeated, as after a commit whose answer was lost, until `mark_stored`."""
        if self._dropped:
            earlier = MediaPack.id.not_in([each.id for each in self._packs])
            self._outdated.update(media.drop(session, run, MediaPack.origin.in_(self._dropped), earlier))
        for each in self._packs:
            media.add(session, run, each)

    def note(self, run: Run) -> None:
        if self.notes:
            run.notes = list(dict.fromkeys([*run.notes, *self.notes]))

    def mark_stored(self) -> None:
        self._packs.clear()
        self._dropped.clear()
        with suppress(OSError):
            while self._outdated:
                self._artifacts.delete(self._outdated.pop())
