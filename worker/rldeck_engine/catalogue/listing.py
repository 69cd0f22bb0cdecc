"""One plugin, and what it registers as its files are now."""

import contextlib
import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from rldeck.spec import Catalogue
from rldeck.spec.catalogue import Plugin
from rldeck_engine.catalogue.cache import remember
from rldeck_engine.catalogue.trial import Report, Trial
from rldeck_engine.code.places import Place
from rldeck_engine.code.sources import Seen, Sources, read_sources
from rldeck_engine.plugins import PluginError

Try = Callable[[Trial, Callable[[], bool]], Report]
_State = tuple[str, tuple[str, ...]]
"""The digest of a plugin's files, or why they cannot be read, and what it needs of other plugins."""

_NO_PACKAGE = ("ImportError", "ModuleNotFoundError", "DependencyNotInstalled")
_LISTING_SECONDS = 600
_KEPT_VERSIONS = 8


@dataclass(frozen=True)
class Listing:
    sources: Sources
    seen: Seen
    catalogue: Catalogue
    needs: tuple[str, ...] = ()

    @property
    def plugin(self) -> Plugin:
        place = self.sources.place
        return Plugin(
            **vars(place) | {"folder": str(place.folder)},
            digest=self.sources.digest,
            saved_at=self.sources.saved_at,
            registers=self.catalogue.names,
            needs=self.needs,
        )


class _Remembered(BaseModel):
    fingerprint: str
    digest: str
    files: list[str]
    seen: Seen
    catalogue: Catalogue
    needs: tuple[str, ...]


class WatchedPlugin:
    """`listing` is that of the last version that loaded, and `error` says why the present one does not."""

    def __init__(self, place: Place, stock_ids: Sequence[str], cache_dir: Path, fingerprint: str) -> None:
        self.place = place
        self.listing: Listing | None = None
        self.error: str | None = None
        self.versions: dict[str, Listing] = {}
        """The last few, since a submission may be under way when the next is saved."""
        self._stock_ids = stock_ids
        self._file = cache_dir / f"plugin-{hashlib.sha256(repr(place).encode()).hexdigest()[:24]}.json"
        self._fingerprint = fingerprint
        self._lock = threading.Lock()
        self._seen = Seen()
        self._tried: _State | None = None
        self._paths = [place.folder / place.entry]
        self._stamps: list[object] = []
        self._recall()

    @property
    def state(self) -> tuple[Listing, Plugin]:
        error, listing = self.error, self.listing
        assert listing
        broken = {"error": error, "saved_at": self._last_saved()} if error else {}
        return listing, listing.plugin.model_copy(update=broken)

    def was_touched(self) -> bool:
        """Cheap enough to ask often. A second save in one tick of the clock can be missed."""
        return self._stamps != self._present_stamps()

    def refresh(self, attempt: Try, others: Sequence[Listing] = (), *, retry: bool = False) -> None:
        """With `retry`, files that did not load are tried again, since they may have lacked a package."""
        with self._lock:
            self._stamps = self._present_stamps()
            if self._read(others) == self._tried and not (retry and self.error):
                return
            while not self._list(attempt, others):
                pass

    def _read(self, others: Sequence[Listing]) -> _State:
        try:
            sources = read_sources(self.place, self._seen)
        except PluginError as error:
            return str(error), ()
        return sources.digest, self._needs(sources, others)

    def _list(self, attempt: Try, others: Sequence[Listing]) -> bool:
        """False if it was saved again before it was known what it registers."""
        deadline, seen, tried, report = time.monotonic() + _LISTING_SECONDS, Seen(), None, Report()

        def is_outdated() -> bool:
            return self.was_touched() and self._read(others) != self._tried

        try:
            # What it imports in ways that cannot be read from its source joins it, and it is tried again.
            while (sources := read_sources(self.place, seen)).digest != tried:
                self._seen, tried, needs = seen, sources.digest, self._needs(sources, others)
                self._tried, self._paths = (tried, needs), [*self._paths[:1], *sources.paths]
                needed = [each.sources for each in others if set(needs) & set(each.catalogue.names)]
                report = attempt(
                    Trial((*needed, sources), self._stock_ids),
                    lambda: time.monotonic() > deadline or is_outdated(),
                )
                if report.gave_up and time.monotonic() <= deadline:
                    return False
                seen |= report.seen
        except PluginError as error:
            self._seen, self._tried, self.error = seen, (str(error), ()), str(error)
            return True
        if not report.finished or report.refusal:
            too_slow = f"Trying out the plugin {self.place.name} took more than {_LISTING_SECONDS} s"
            self.error = report.refusal or too_slow
            return True
        self._accept(Listing(sources, seen, report.catalogue, needs))
        kept = _Remembered(
            fingerprint=self._fingerprint,
            digest=sources.digest,
            files=list(sources.files),
            seen=seen,
            catalogue=report.catalogue,
            needs=needs,
        )
        remember(self._file, kept)
        return True

    def _needs(self, sources: Sources, others: Sequence[Listing]) -> tuple[str, ...]:
        """The environments of other plugins whose ids are in its source, since it may make them."""
        own = self.listing.catalogue.names if self.listing else ()
        named = {f"env:{text}" for _, text in sources.texts()}.difference(own)
        apart = [each for each in others if not sources.holds(each.sources.place)]
        return tuple(sorted(name for each in apart for name in named.intersection(each.catalogue.names)))

    def _accept(self, listing: Listing) -> None:
        earlier = [each for each in self.versions.items() if each[0] != listing.sources.digest]
        self.versions = dict([*earlier[-_KEPT_VERSIONS:], (listing.sources.digest, listing)])
        self.listing, self.error = listing, None

    def _recall(self) -> None:
        """What an earlier start found. If that is outdated, it still says whose names they are."""
        try:
            kept = _Remembered.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            return
        self.listing = Listing(
            Sources(self.place, dict.fromkeys(kept.files, "")), kept.seen, kept.catalogue, kept.needs
        )
        with contextlib.suppress(PluginError):
            sources = read_sources(self.place, kept.seen)
            if (kept.fingerprint, kept.digest) == (self._fingerprint, sources.digest) and _lasts(
                kept.catalogue
            ):
                self._seen, self._tried = kept.seen, (kept.digest, kept.needs)
                self._paths += sources.paths
                self._accept(replace(self.listing, sources=sources))

    def _present_stamps(self) -> list[object]:
        """Folders too, where a module may appear. While it is broken, the fault may lie in any neighbour."""
        folders = {self.place.folder, *(path.parent for path in self._paths)}
        neighbours = [path for folder in folders for path in folder.glob("*.py")] if self.error else []
        return [_stamp(path) for path in sorted({*self._paths, *folders, *neighbours})]

    def _last_saved(self) -> float:
        return max((stamp[0] / 1e9 for stamp in map(_stamp, self._paths) if stamp), default=0.0)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _lasts(catalogue: Catalogue) -> bool:
    """What an environment lacked, such as a data file, may be there now. A new package is noticed."""
    failures = [
        *catalogue.unavailable.values(),
        *(each.default_failure for each in catalogue.environments.values()),
    ]
    return all(why.startswith(_NO_PACKAGE) for why in failures if why)
