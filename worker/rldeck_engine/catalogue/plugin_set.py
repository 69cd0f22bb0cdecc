"""The plugins that a worker's operator has named: what they register now, and snapshots of them."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from rldeck.spec import Catalogue
from rldeck.spec.code import Code, PinnedPlugin
from rldeck.spec.inspection import Inspect, Inspection
from rldeck_engine.catalogue.listing import Listing, WatchedPlugin
from rldeck_engine.catalogue.trial import Launch, Report, Trial, in_subprocess, run_trial
from rldeck_engine.code.data import Expected
from rldeck_engine.code.git import git_state
from rldeck_engine.code.places import absolute, distributions_of, locate
from rldeck_engine.code.sources import Seen, Sources, read_sources
from rldeck_engine.plugins import PluginError

INSPECTION_SECONDS = 30


class PluginSet:
    def __init__(
        self, names: Iterable[str], stock: Catalogue, scratch: Path, cache_dir: Path, fingerprint: str
    ) -> None:
        """Raises `PluginError` for a plugin that does not load, unless it once loaded on this machine."""
        self.launch: Launch = in_subprocess
        self._stock = stock
        self._scratch = scratch
        self._interrupted = False
        places = {place.location: place for place in map(locate, names)}
        self.watched = {
            location: WatchedPlugin(place, sorted(stock.environments), cache_dir, fingerprint)
            for location, place in places.items()
        }
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            try:
                for _ in range(2):  # one may make another's environment, which the first round shows
                    list(pool.map(self.refresh, self.watched))
            except KeyboardInterrupt:
                self._interrupted = True
                raise
        for each in self.watched.values():
            if each.listing is None:
                raise PluginError(each.error)

    def refresh(self, location: str, *, retry: bool = False) -> None:
        others = [each.listing for key, each in self.watched.items() if key != location and each.listing]
        self.watched[location].refresh(self.attempt, others, retry=retry)

    def catalogue(self) -> Catalogue:
        """Where two plugins register one name, the later has it."""
        states = [each.state for each in self.watched.values()]
        catalogue, plugins = self._stock, []
        for listing, plugin in states:
            # A plugin that imports another also registers that one's names, which stay the other's.
            inherited = {
                name for other, _ in states if _imports(listing, other) for name in other.catalogue.names
            }
            registers = tuple(name for name in plugin.registers if name not in inherited)
            plugins.append(plugin.model_copy(update={"registers": registers}))
            catalogue = catalogue.with_entries(listing.catalogue, registers)
        return catalogue.model_copy(update={"plugins": tuple(plugins)})

    def inspect(self, question: Inspect) -> tuple[Inspection, list[Listing]]:
        """The answer, and the snapshots that it names."""
        try:
            listings = [
                self.watched[location].versions[digest] for location, digest in question.digests.items()
            ]
        except KeyError:
            return Inspection(refusal="The plugin was saved again and again meanwhile. Submit again."), []
        deadline = time.monotonic() + INSPECTION_SECONDS
        # The environment's plugin answers for all that is imported and read as it is made.
        names = [each.catalogue.names for each in listings]
        main = max((index for index, each in enumerate(names) if f"env:{question.env_id}" in each), default=0)
        try:
            _check_apart([each.sources for each in listings])
            while True:
                trial = Trial(
                    tuple(each.sources for each in listings), None, question.env_id, question.arguments
                )
                report = self.attempt(trial, lambda: time.monotonic() > deadline)
                before, listings[main] = listings[main], _with_more(listings[main], report.seen)
                if listings[main].sources.digest == before.sources.digest or report.gave_up:
                    break
        except PluginError as error:
            return Inspection(refusal=str(error)), []
        if report.refusal:
            return Inspection(refusal=report.refusal, field=report.stage), []
        pinned = list(map(_pinned, listings, _shares(report.files, listings, main)))
        environment = report.catalogue.environments.get(question.env_id or "")
        if environment:
            environment = environment.model_copy(
                update={"made_with": next(iter(question.arguments.values()))}
            )
        slow = f"Trying out its plugins took over {INSPECTION_SECONDS} s, so the rest was left to its runs."
        code = Code.of(pinned).model_copy(update={"environment": environment})
        return Inspection(code=code, warnings=(slow,) * report.gave_up), listings

    def attempt(self, trial: Trial, give_up: Callable[[], bool]) -> Report:
        report = run_trial(trial, self._scratch, self.launch, lambda: self._interrupted or give_up())
        if self._interrupted:
            raise KeyboardInterrupt
        return report


def _imports(one: Listing, other: Listing) -> bool:
    return one.sources.holds(other.sources.place) and not other.sources.holds(one.sources.place)


def _check_apart(plugins: Sequence[Sources]) -> None:
    """Python imports a name once, so one plugin would get the other's module."""
    owners: dict[str, Sources] = {}
    for each in plugins:
        for name in each.files.keys() - {each.place.entry}:
            other = owners.setdefault(name, each)
            if other.place.folder != each.place.folder and other.files[name] != each.files[name]:
                raise PluginError(
                    f"The plugins {other.place.name} and {each.place.name} each have a module {name}, so "
                    "they cannot be used together. Rename one of the two."
                )


def _with_more(listing: Listing, seen: Seen) -> Listing:
    """With the modules that it imports only under some arguments."""
    if seen.files <= listing.seen.files and seen.folders <= listing.seen.folders:
        return listing
    fresh = read_sources(listing.sources.place, listing.seen | seen)
    sources = replace(fresh, files=fresh.files | listing.sources.files, saved_at=listing.sources.saved_at)
    return replace(listing, sources=sources, seen=listing.seen | seen)


def _shares(files: Expected, listings: Sequence[Listing], main: int) -> list[Expected]:
    """A file that only another plugin names, such as a script's config, is no data of the environment."""
    names = [
        {absolute(start / text) for folder, text in each.sources.texts() for start in (folder, Path.cwd())}
        for each in listings
    ]
    named: list[dict[Path, str]] = [{} for _ in listings]
    for path, digest in files.named.items():
        owner = next((index for index in (main, *range(len(names))) if path in names[index]), main)
        named[owner][path] = digest
    shares = []
    for index, (listing, own) in enumerate(zip(listings, named, strict=True)):
        read = dict(files.data) if index == main else {}
        # There is no seeing which of them a command opens, so all count as read.
        has_command = any(each.script == "command" for each in listing.catalogue.algorithms.values())
        shares.append(Expected(read | own) if has_command else Expected(read, own))
    return shares


def _pinned(listing: Listing, files: Expected) -> PinnedPlugin:
    sources = listing.sources
    commit, dirty = git_state(sources)

    def by_name(digests: Mapping[Path, str]) -> dict[str, str]:
        home = sources.place.folder
        return {
            str(path.relative_to(home) if path.is_relative_to(home) else path): digest
            for path, digest in digests.items()
        }

    libraries = sorted(name for name in sources.libraries if not name.startswith("rldeck"))
    return PinnedPlugin(
        **dict(listing.plugin),
        git_commit=commit,
        git_dirty=dirty,
        packages={name: version for each in libraries for name, version in distributions_of(each).items()},
        data=by_name(files.data),
        named_files=by_name(files.named),
    )
