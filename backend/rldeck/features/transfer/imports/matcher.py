"""Recognising runs that were imported before, and parting from them what would overwrite their data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any

from sqlalchemy.orm import Session

from rldeck.features.transfer.imports import bundles, event_files
from rldeck.features.transfer.imports.bundles import Bundle
from rldeck.features.transfer.imports.earlier_runs import Candidate, Earlier
from rldeck.features.transfer.imports.updates import common_length, dates_of, is_changed, stored_parts
from rldeck.logs.configs import labelled
from rldeck.logs.found import FoundFile, FoundRun, Part, Report
from rldeck.logs.joins import (
    Training,
    by_writer,
    calls_of,
    hyperparams_of,
    with_calls,
    with_parts,
    without_model,
)
from rldeck.logs.paths import name_of, start_time, tails
from rldeck.store import media, series
from rldeck.store.tables import ImportedRun, Run

_REWRITTEN = ("progress", "evaluations", "table", "download")
"""Files that are written anew as they grow, so that only their points can tell."""


@dataclass(eq=False)
class Match:
    run: FoundRun
    """Once it is known, with the paths that the stored run has."""
    bundle: Bundle | None
    known: ImportedRun | None = None
    elsewhere: dict[str, Part] = field(default_factory=dict)
    """By path, the stored run's event files that have turned out to be of other runs."""

    def without_theirs(self, config: Mapping[str, Any] | None) -> dict[str, Any]:
        return hyperparams_of([], config, list(self.elsewhere.values()))


@dataclass
class Matcher:
    session: Session
    spool: IO[bytes]
    earlier: Earlier
    report: Report
    _claimed: set[str] = field(default_factory=set)

    def match(self, found: Iterable[tuple[FoundRun, Bundle | None]]) -> list[Match]:
        matches = [piece for run, bundle in found for piece in self._cut_where_split(Match(run, bundle))]
        claims = self._claim(matches)
        folders = defaultdict(list)
        for match in matches:
            if match.run.event_parts:
                folders[match.run.source, match.run.archive].append(match)
        for trainings in folders.values():
            _share_out(trainings, claims)
        self._adopt(claims)
        _find_lost_calls(matches)
        parted = [piece for match in claims for piece in self._part_from(match)]
        self._adopt(self._claim(parted))
        for match in parted:
            if not match.known:
                cause = "it differs from the one imported before, which stays"
                self.report.warn(match.run.files[0].path, f"{cause}. This one became a run of its own")
        return matches + parted

    def _cut_where_split(self, match: Match) -> Iterator[Match]:
        """Event files that are stored as two runs stay two, however well they would join."""
        run = match.run
        pieces: list[list[Part]] = [[]]
        owners: set[str] = set()
        candidates = self.earlier.candidates(run) if run.event_parts[1:] else []
        for part in run.event_parts:
            its = {
                each.known.run_id
                for each in candidates
                for file, size, digest in each.shared(part.files)
                if file.size < size or file.extends(size, digest)
            }
            if its and owners and not its & owners:
                pieces.append([])
            owners = (its & owners) or its or owners
            pieces[-1].append(part)
        if not pieces[1:]:
            yield match
            return
        made = by_writer(run.event_parts, [call for part in run.other_parts for call in part.calls])
        for piece in pieces[:-1]:
            earlier = with_parts(without_model(run), piece, [])
            yield Match(with_calls(replace(earlier, hyperparams=hyperparams_of(piece)), made), None)
        gone = [part for piece in pieces[:-1] for part in piece]
        last = with_parts(run, pieces[-1], [part for part in run.other_parts if not part.calls])
        last.hyperparams = hyperparams_of(pieces[-1], run.hyperparams, gone + calls_of(gone, made))
        match.run = with_calls(last, made)
        yield match

    def _claim(self, matches: list[Match]) -> dict[Match, Candidate]:
        """The earlier run that each of these is, if any. The surest signs are tried on all runs first."""
        claims: dict[Match, Candidate] = {}
        signs = [self._has_same_events, self._has_same_bytes, self._has_same_points]
        signs += [self._continues, self._adds_curves]
        candidates = {match: self.earlier.candidates(match.run) for match in matches}
        for is_same, is_exact in ((sign, is_exact) for sign in signs for is_exact in (True, False)):
            for match in matches:
                for each in () if match in claims else candidates[match]:
                    is_free = each.is_exact == is_exact and each.known.run_id not in self._claimed
                    if is_free and is_same(match.run, each):
                        claims[match] = each
                        self._claimed.add(each.known.run_id)
                        break
        return claims

    def _adopt(self, claims: dict[Match, Candidate]) -> None:
        for match, candidate in claims.items():
            match.run, match.known = candidate.renamed(match.run), candidate.known

    def _has_same_events(self, run: FoundRun, each: Candidate) -> bool:
        return any(
            f.kind == "events" and f.extends(size, digest) for f, size, digest in each.shared(run.files)
        )

    def _has_same_bytes(self, run: FoundRun, each: Candidate) -> bool:
        verdicts = {(file.kind, file.extends(size, digest)) for file, size, digest in each.shared(run.files)}
        extended = {kind for kind, extends in verdicts if extends}
        rewritten = {kind for kind, extends in verdicts if not extends} - {"model"}
        # A new training in the same folder writes some files anew, and may leave the others as they were.
        if "monitor" in rewritten or not (extended & {"monitor", "progress"} or (extended and not rewritten)):
            return False
        return not run.event_parts or not self._stored_training(run, each).objection(run.event_parts[0])

    def _has_same_points(self, run: FoundRun, each: Candidate) -> bool:
        if not any(file.kind in _REWRITTEN or file.size < size for file, size, _ in each.shared(run.files)):
            return False
        counts = series.counts(self.session, each.known.run_id)
        tags = run.series.keys() & counts.keys()
        if not tags:
            firsts = (next(filter(None, part.media.items()), None) for part in run.event_parts if part.media)
            return any(item and media.holds(self.session, each.known.run_id, item) for item in firsts)
        return not self._contradicts(run, tags, each.known, counts)

    def _contradicts(
        self, run: FoundRun, tags: Iterable[str], known: ImportedRun, counts: dict[str, int]
    ) -> bool:
        return any(
            common_length(self.session, known.run_id, tag, run.series[tag])
            < min(counts.get(tag, 0), len(run.series[tag]))
            for tag in tags
        )

    def _continues(self, run: FoundRun, each: Candidate) -> bool:
        """Whether these are only the later event files of a training that was resumed."""
        known = each.known
        ours = [start_time(part.path) or 0 for part in run.event_parts]
        theirs = [path for path, file in known.files.items() if file["kind"] == "events"]
        if not ours or not theirs or min(ours) <= max(start_time(path) or 0 for path in theirs):
            return False
        # Files that come loose, with no folder, may well be of another training.
        if run.source == "." or "/" not in theirs[0]:
            return False
        if not _is_of_its_group(run, known):
            return False
        stored = self._stored_training(run, each)
        shares_tags = any(tag in stored.series for part in run.event_parts for tag in part.series)
        first = next((part for part in run.event_parts if part.series), run.event_parts[0])
        if objection := stored.objection(first):
            self.report.warn(first.path, f"{objection}, so it is no resume of the run imported before")
        return shares_tags and not objection

    def _adds_curves(self, run: FoundRun, each: Candidate) -> bool:
        """Whether these are further downloads of a run of the same name, and of the same time if they say."""
        known = each.known
        kinds = {file.kind for file in run.files} | {file["kind"] for file in known.files.values()}
        if kinds != {"download"} or not each.is_exact or not _is_of_its_group(run, known):
            return False
        stored = self.session.get_one(Run, known.run_id)
        dates = [date for points in run.series.values() for date in dates_of(points)]
        began, ended = stored.started_at, stored.finished_at
        if dates and began and ended and (max(dates) < began or ended < min(dates)):
            return False
        return not self._contradicts(run, run.series, known, series.counts(self.session, known.run_id))

    def _stored_training(self, run: FoundRun, each: Candidate) -> Training:
        return Training(stored_parts(self.session, self.spool, each.known, each.renamed(run).event_parts))

    def _part_from(self, match: Match) -> Iterator[Match]:
        """Makes a run of its own of each file of a known run that was written anew with other content."""
        run, known = match.run, match.known
        assert known is not None
        counts = series.counts(self.session, known.run_id)
        event_tags = {tag for row in event_files.of_run(self.session, known.run_id) for tag in row.counts}

        def is_another(part: Part) -> bool:
            anew = [
                (f, size)
                for f, size, digest in Candidate(known).shared(part.files)
                if not f.extends(size, digest)
            ]
            if part.files[0].kind == "events":
                return any(file.size >= size for file, size in anew)
            own = [
                tag for tag, each in part.series.items() if run.series[tag] is each and tag not in event_tags
            ]
            return bool(anew) and self._contradicts(run, own, known, counts)

        bare = without_model(run)
        if others := [part for part in (*run.event_parts, *run.other_parts) if is_another(part)]:
            events, rest = (
                [part for part in parts if part not in others] for parts in (run.event_parts, run.other_parts)
            )
            match.run = with_parts(run, events, rest)
            for part in others:
                is_events = part.files[0].kind == "events"
                own = with_parts(bare, [part], []) if is_events else with_parts(bare, [], [part])
                yield Match(_set_apart(own, part.files[0]), None)
        model = next((file for file in run.files if file.kind == "model"), None)
        if model and match.bundle and is_changed(model, known):
            if not bundles.is_kept(model, known):
                if bundles.has_room(self.session, known, match.bundle):
                    return
                yield Match(_set_apart(with_parts(run, [], []), model), match.bundle)
            match.run, match.bundle = without_model(match.run), None


def _is_of_its_group(run: FoundRun, known: ImportedRun) -> bool:
    return run.group in tails(known.group_key) or known.group_key in tails(run.group)


def _share_out(trainings: list[Match], claims: dict[Match, Candidate]) -> None:
    """Of one folder's trainings: a file that an earlier one has, unchanged, is not the last one's too."""
    last = trainings[-1]
    for match in trainings:
        if not (candidate := claims.get(match)) or len(trainings) == 1:
            continue
        theirs = [part for other in trainings if other is not match for part in other.run.event_parts]
        match.elsewhere = {
            candidate.path(file.path): part
            for part in theirs
            for file, size, digest in candidate.shared(part.files)
            if file.extends(size, digest)
        }
        if match is not last:
            left = {
                file.path for file, _, digest in candidate.shared(last.run.files) if file.has_digest(digest)
            }
            parts = [part for part in last.run.other_parts if any(f.path not in left for f in part.files)]
            last.run = with_parts(last.run, last.run.event_parts, parts)
            if last.run.model and last.run.model.path in left:
                last.run, last.bundle = without_model(last.run), None


def _find_lost_calls(matches: list[Match]) -> None:
    """A call of `add_hparams` is its writer's until a later one shows that they are the runs of a sweep."""
    by_digest = {
        digest: part
        for match in matches
        for part in match.run.event_parts
        for digest in (part.files[0].digest, *part.files[0].prefix_digests.values())
    }
    for match in matches:
        own = {file.path for file in match.run.files}
        for path, file in match.known.files.items() if match.known else ():
            if file["kind"] == "hparams" and path not in own and file["digest"] in by_digest:
                match.elsewhere[path] = by_digest[file["digest"]]


def _set_apart(run: FoundRun, file: FoundFile) -> FoundRun:
    """In a group of its own, since it is no further seed."""
    name = "monitor.csv" if file.kind == "monitor" else name_of(file.path)
    experiment = labelled(run.experiment, f"(new {name})")
    return replace(run, part=f"{run.part}/new", group=f"{run.group}/new {name}", experiment=experiment)
