"""The runs that a project has from earlier imports, found by the paths of their files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.logs.found import FoundFile, FoundRun, Part
from rldeck.logs.paths import folder_of, tails
from rldeck.store.tables import Experiment, ImportedRun, Run


class Candidate(NamedTuple):
    """An earlier run with a folder that may be one of the upload's, dropped from further up or down."""

    known: ImportedRun
    ours: str = ""
    """What the upload's paths begin with, and the run's do not."""
    theirs: str = ""
    """The other way round."""

    @property
    def is_exact(self) -> bool:
        return self.ours == self.theirs

    def path(self, path: str) -> str:
        """As the earlier run has it."""
        return self.theirs + path.removeprefix(self.ours)

    def shared(self, files: list[FoundFile]) -> Iterator[tuple[FoundFile, int, str]]:
        """Each with the size and the digest that it had."""
        for file in files:
            if earlier := self.known.files.get(self.path(file.path)):
                yield file, earlier["size"], earlier["digest"]

    def renamed(self, run: FoundRun) -> FoundRun:
        def files(found: list[FoundFile]) -> list[FoundFile]:
            return [replace(file, path=self.path(file.path)) for file in found]

        def parts(found: list[Part]) -> list[Part]:
            return [replace(part, files=files(part.files)) for part in found]

        events, others = parts(run.event_parts), parts(run.other_parts)
        return replace(run, files=files(run.files), event_parts=events, other_parts=others)


class Earlier:
    """Without those in the trash."""

    def __init__(self, session: Session, project: str) -> None:
        # Both by a folder and a run's `part`; the second by each of a folder's shorter names.
        self._at: defaultdict[tuple[str, str], list[ImportedRun]] = defaultdict(list)
        self._under: defaultdict[tuple[str, str], list[Candidate]] = defaultdict(list)
        self._sizes_at: defaultdict[str, set[int]] = defaultdict(set)
        self._sizes_under: defaultdict[str, set[int]] = defaultdict(set)
        self._seeds: defaultdict[str, set[int]] = defaultdict(set)
        self.experiment_ids: defaultdict[str, list[str]] = defaultdict(list)
        """For each group, the experiment of each of its runs, the newest last."""
        self.experiment_of: dict[str, str] = {}
        query = (
            select(ImportedRun, Run.seed, Run.experiment_id)
            .select_from(ImportedRun)
            .join(Run)
            .join(Experiment)
            .where(ImportedRun.project == project, Experiment.deleted_at.is_(None))
            .order_by(Run.created_at)
        )
        for known, seed, experiment_id in session.execute(query):
            self.experiment_ids[known.group_key].append(experiment_id)
            self.experiment_of[known.run_id] = experiment_id
            self._seeds[known.group_key].add(seed)
            for folder in set(map(folder_of, known.files)):
                self._at[folder, known.part].append(known)
                for tail in tails(folder)[1:]:
                    self._under[tail, known.part].append(Candidate(known, theirs=_above(folder, tail)))
            for path, file in known.files.items():
                self._sizes_at[path].add(file["size"])
                for tail in tails(path)[1:-1]:
                    self._sizes_under[tail].add(file["size"])

    def sizes(self, path: str) -> set[int]:
        return self._sizes_under.get(path, set()).union(*(self._sizes_at.get(t, ()) for t in tails(path)))

    def seeds(self, group: str) -> set[int]:
        return self._seeds.get(group, set())

    def candidates(self, run: FoundRun) -> list[Candidate]:
        """Those under the same path first, and of them the newest."""
        found: list[Candidate] = []
        for folder in dict.fromkeys(folder_of(file.path) for file in run.files):
            found += self._under.get((folder, run.part), ())
            for tail in reversed(tails(folder)):
                found += [
                    Candidate(known, _above(folder, tail)) for known in self._at.get((tail, run.part), ())
                ]
        return sorted(dict.fromkeys(reversed(found)), key=lambda each: not each.is_exact)


def _above(folder: str, tail: str) -> str:
    return "" if folder == tail else f"{folder}/" if tail == "." else folder.removesuffix(tail)
