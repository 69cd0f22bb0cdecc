"""Reading a set of files into runs: the way in for every format."""

import io
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, product
from pathlib import Path, PurePosixPath
from typing import IO

from rldeck.decoding import READABLE, doubt_about, open_text
from rldeck.logs import archives
from rldeck.logs.evaluations import read_evaluations
from rldeck.logs.events.reader import read_events
from rldeck.logs.fingerprint import Fingerprint
from rldeck.logs.folders import Folder, Place, apply_settings, assemble
from rldeck.logs.found import FileKind, FoundFile, FoundRun, Part, Reading, Report
from rldeck.logs.groups import group_runs
from rldeck.logs.hyperparams import read_settings
from rldeck.logs.limits import MIB, Limits, LogError, UploadError
from rldeck.logs.paths import (
    LOOKED_FOR,
    NORMALIZER_NAME,
    LocalFile,
    clean_path,
    folder_of,
    format_of,
    is_clutter,
    name_of,
    tails,
)
from rldeck.logs.tables import downloads, exported, monitor, progress, rescued
from rldeck.logs.tables.layouts import LAYOUTS
from rldeck.logs.tables.records import Records
from rldeck.logs.tables.sheet import Sheet
from rldeck.logs.tables.table import Table
from rldeck.logs.tools import without_logged_fits
from rldeck.logs.variants import split_by_settings
from rldeck.text import counted

_EXPECTED_HEADERS = "; ".join(
    [*(", ".join(columns.values()) for columns in LAYOUTS.values()), "r, l, t", "or a step column and tags"]
)
_FirstSeen = Callable[[FileKind], list[FoundFile]]


@dataclass
class Logs:
    runs: list[FoundRun]
    report: Report
    spool: IO[bytes]
    """The scratch file that holds their points."""


@contextmanager
def read_logs(
    files: Iterable[LocalFile],
    *,
    mapping: Mapping[str, Sequence[str]] | None = None,
    known_sizes: Callable[[str], Iterable[int]] = lambda path: (),
    known_seeds: Callable[[str], Iterable[int]] = lambda group: (),
    split: bool = True,
    media: bool = True,
    root_name: str = "",
    limits: Limits | None = None,
    scratch: Path | None = None,
    pulse: Callable[[], None] = lambda: None,
) -> Iterator[Logs]:
    """The runs in these files, whose points and models last as long as the context.

    `mapping` gives experiments' files or folders, in the order of their seeds. `known_sizes` gives the sizes
    at which a path was imported before, and `known_seeds` the seeds that a group has. Without `split`, the
    caller does `split_by_settings` when it knows more. `root_name` is the folder that the paths start in.
    `pulse` is called as long as reading goes on. A file that cannot be read costs a warning; an upload past a
    limit, or with nothing usable, raises UploadError.
    """
    with tempfile.TemporaryDirectory(dir=scratch) as folder, Path(folder, "points").open("w+b") as spool:
        reading = Reading(spool, limits or Limits(), keeps_media=media)
        collector = _Collector(reading, Path(folder), mapping or {}, known_sizes, pulse)
        for index, file in enumerate(files):
            collector.add(file, index)
        runs = collector.finish()
        group_runs(runs, clean_path(root_name), reading.report, known_seeds)
        runs = _without_empty_parents(runs)
        if split:
            split_by_settings(runs, {}, reading.report)
        yield Logs(runs, reading.report, spool)


def _without_empty_parents(runs: list[FoundRun]) -> list[FoundRun]:
    """A writer that has logged only `add_hparams` calls gives those runs its name, and is none itself."""
    calls = [run for run in runs if run.hyperparams and all(len(each) == 1 for each in run.series.values())]
    parents = {(run.archive, str(folder)) for run in calls for folder in PurePosixPath(run.source).parents}
    return [
        run
        for run in runs
        if not (run.event_parts and run.is_empty and (run.archive, run.source) in parents) or run.is_mapped
    ]


def _without_doubles(runs: list[FoundRun]) -> list[FoundRun]:
    """A folder that is dropped beside its parent comes twice, under a shorter and a longer path."""
    further_up = {
        (tail, file.digest) for run in runs for file in run.files for tail in tails(file.path)[1:-2]
    }
    return [
        run
        for run in runs
        if run.is_mapped or not run.files or any((f.path, f.digest) not in further_up for f in run.files)
    ]


class _Collector:
    def __init__(
        self,
        reading: Reading,
        scratch: Path,
        mapping: Mapping[str, Sequence[str]],
        known_sizes: Callable[[str], Iterable[int]],
        pulse: Callable[[], None],
    ) -> None:
        self._reading, self._report = reading, reading.report
        self._scratch = scratch
        self._known_sizes, self._pulse = known_sizes, pulse
        self._slots = {
            clean_path(path) or ".": (name, seed)
            for name, paths in mapping.items()
            for seed, path in enumerate(paths)
        }
        self._used_slots: set[str] = set()
        self._budget = archives.Budget(reading.limits)
        self._folders: defaultdict[Place, Folder] = defaultdict(Folder)
        self._table_runs: defaultdict[Place, list[FoundRun]] = defaultdict(list)
        self._rescued: list[FoundRun] = []
        self._paths: dict[str, None] = {}
        self._contents: set[tuple[str, str, tuple[str, int] | None]] = set()

    def add(self, file: LocalFile, index: int) -> None:
        path = clean_path(file.path)
        self._budget.spend(1, 0)
        if format_of(path) != "archive" or archives.is_model(file.file):
            self._read(
                path,
                self._place(path, str(index) if path in self._paths else ""),
                lambda: file.file.open("rb"),
            )
        elif not is_clutter(path):
            self._read_archive(path, file.file, str(index))

    def finish(self) -> list[FoundRun]:
        for place, (run, *others) in self._table_runs.items():
            if not others and not (folder := self._folders[place]).has_data:
                apply_settings(run, folder.settings)
                folder.settings = {}
        tables = [run for runs in self._table_runs.values() for run in runs]
        found = assemble(self._folders, self._reading)
        runs = _without_doubles(found + without_logged_fits(tables, found, self._report)) + self._rescued
        for path in sorted(self._slots.keys() - self._used_slots):
            self._report.warn(path, "the mapping names it, but the upload does not hold it")
        if all(run.is_empty for run in runs):
            raise UploadError(self._describe_nothing())
        if len(runs) > self._reading.limits.runs:
            raise UploadError(f"The upload holds more than {self._reading.limits.runs:,} runs, the limit.")
        return runs

    def _read_archive(self, path: str, file: Path, origin: str) -> None:
        try:
            for name, opener in archives.members(file, self._budget):
                inner = clean_path(f"{folder_of(path)}/{name}")
                if opener:
                    self._read(inner, self._place(inner, origin, archive=path), opener)
                else:
                    self._report.skipped["links"] += 1
        except archives.DAMAGE as error:
            self._paths[path] = None
            damaged = f"it is cut short, damaged, or no archive ({error}). Copy or download it again"
            self._report.warn(path, str(error) if isinstance(error, LogError) else damaged)

    def _place(self, path: str, origin: str, archive: str = "") -> Place:
        place = Place(folder_of(path), origin, archive=PurePosixPath(archive).stem.removesuffix(".tar"))
        for mapped in (path, *map(str, PurePosixPath(path).parents), archive):
            if mapped in self._slots:
                self._used_slots.add(mapped)
                return place._replace(slot=self._slots[mapped])
        return place

    def _read(self, path: str, place: Place, opener: Callable[[], IO[bytes]]) -> None:
        if is_clutter(path):
            return
        self._paths[path] = None
        if not format_of(path):
            self._report.skipped["other files"] += 1
            return
        try:
            with opener() as source:
                self._read_format(path, place, Fingerprint(source, self._known_sizes(path), self._pulse))
        except (*archives.DAMAGE, PermissionError) as error:
            cause = "" if isinstance(error, LogError) else "it cannot be read: "
            self._report.warn(path, f"skipped: {cause}{error}")

    def _read_format(self, path: str, place: Place, fingerprint: Fingerprint) -> None:
        stream, reading, folder = io.BufferedReader(fingerprint), self._reading, self._folders[place]

        def first_seen(kind: FileKind) -> list[FoundFile]:
            """The file, unless the upload holds it twice."""
            file = fingerprint.found(path, kind)
            seen = (path, file.digest, place.slot) in self._contents
            self._contents.add((path, file.digest, place.slot))
            return [] if seen else [file]

        match format_of(path):
            case "events":
                log = read_events(stream, path, reading)
                folder.events += [(file, log) for file in first_seen("events")]
            case "sheet" | "lines" | "json":
                self._read_text(path, place, stream, first_seen)
            case "parquet":
                table = exported.read_parquet_table(self._copy(stream), path, reading)
                self._add_table(table, place, first_seen("table"))
            case "evaluations":
                series = read_evaluations(stream, reading)
                folder.series_files += [(file, series) for file in first_seen("evaluations")]
            case "settings":
                folder.settings[name_of(path).lower()] = read_settings(stream, path, reading)
            case "normalizer":
                name = name_of(path) if path.endswith("_steps.pkl") else NORMALIZER_NAME
                folder.models.normalizers[name] = self._copy(stream)
            case "archive":
                if not archives.is_model(copy := self._copy(stream)):
                    copy.unlink()
                    raise LogError("it is an archive inside an archive. Upload it by itself")
                folder.models.files += [(file, copy) for file in first_seen("model")]

    def _read_text(self, path: str, place: Place, stream: IO[bytes], first_seen: _FirstSeen) -> None:
        with tempfile.SpooledTemporaryFile(MIB, dir=str(self._scratch)) as copy:
            shutil.copyfileobj(stream, copy, MIB)
            text = open_text(copy)
            try:
                if table := self._open_table(path, text):
                    self._read_table(path, place, table, first_seen)
                    if doubt := doubt_about(text.encoding):
                        self._report.warn(path, doubt)
                else:
                    self._report.skipped["other files"] += 1
            except UnicodeDecodeError:
                raise LogError(f'it is not {READABLE} text. Save it as "CSV UTF-8"') from None

    def _open_table(self, path: str, text: IO[str]) -> Table | None:
        """None for the many JSON files that are no logs, such as a summary or a checkpoint's description."""
        if format_of(path) == "sheet":
            return Sheet(text, self._pulse)
        records = Records(text, self._reading.limits, self._pulse, is_surely_a_log=format_of(path) == "lines")
        return records if records.is_a_log else None

    def _read_table(self, path: str, place: Place, sheet: Table, first_seen: _FirstSeen) -> None:
        folder, reading = self._folders[place], self._reading
        if sheet.find_header(rescued.is_rescue_header):
            run = rescued.read_rescue(sheet, place.folder, reading)
            for file in first_seen("table"):
                self._rescued.append(replace(run, files=[file], other_parts=[Part([file], run.series)]))
        elif downloads.find_tensorboard_header(sheet, path):
            curves = downloads.read_tensorboard(sheet, path, reading)
            self._add_downloads(curves, place, first_seen("download"))
        elif downloads.find_wandb_header(sheet, path):
            self._add_downloads(downloads.read_wandb(sheet, path, reading), place, first_seen("download"))
        elif sheet.find_header(lambda keys: bool(exported.find_columns(keys))):
            table = exported.read_csv_table(sheet, path, reading)
            self._add_table(table, place, first_seen("table"))
        elif sheet.find_header(monitor.is_monitor_header) or self._assume_monitor(path, sheet):
            episodes = monitor.read_monitor(sheet, reading)
            folder.monitors += [
                (replace(file, began=episodes.began), episodes) for file in first_seen("monitor")
            ]
        elif sheet.find_header(progress.is_progress_header):
            series = progress.read_progress(sheet, path, reading)
            folder.series_files += [(file, series) for file in first_seen("progress")]
            if sheet.config:
                folder.settings.setdefault("params.json", sheet.config)  # which RLlib repeats in each result
        elif sheet.first_line:
            raise LogError(
                f"it starts with {sheet.first_line!r}, and has no known header ({_EXPECTED_HEADERS})"
            )
        else:
            raise LogError("it is empty")
        sheet.warn(path, self._report)

    def _assume_monitor(self, path: str, sheet: Table) -> bool:
        if "monitor" in name_of(path).lower() and sheet.find_header(monitor.is_monitor_row, monitor.COLUMNS):
            self._report.warn(path, "it has no header, so its columns were read as r, l, t")
            above = [line for line in sheet.preamble.splitlines() if line.strip() and "t_start" not in line]
            if above:
                self._report.warn(path, f"skipped {above[-1][:80]!r}, above its first episode")
            return True
        return False

    def _add_downloads(self, found: list[downloads.Download], place: Place, files: list[FoundFile]) -> None:
        """A run's curves come in several files. A tag that it has already is of another run of that name."""
        for file, (name, series) in product(files, found):
            folders = (self._folders[place.of_run(name + f" ({n})" * (n > 1))] for n in count(1))
            free = next(f for f in folders if all(series.keys().isdisjoint(had) for _, had in f.series_files))
            free.series_files.append((file, series))

    def _add_table(self, table: exported.TableRuns, place: Place, files: list[FoundFile]) -> None:
        for file in files:
            for name, seed, settings, series, label, is_a_fit in table:
                run = FoundRun(place.folder, [file], series, other_parts=[Part([file], series)])
                run.part, run.hyperparams = f"{seed or 0}/{name}{label}", settings
                run.experiment, run.seed = place.slot or (name, seed)
                run.is_mapped, run.is_true_seed = bool(place.slot), seed is not None and not place.slot
                run.file_name = PurePosixPath(file.path).stem
                if is_a_fit and not place.slot:  # grouped by folder, so that two managers stay apart
                    run.experiment, run.file_name, run.is_true_seed = "", name or run.file_name, False
                self._table_runs[place].append(run)

    def _copy(self, stream: IO[bytes]) -> Path:
        with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as copy:
            shutil.copyfileobj(stream, copy, MIB)
        return Path(copy.name)

    def _describe_nothing(self) -> str:
        names = ", ".join(list(self._paths)[:5]) + (", ..." if len(self._paths) > 5 else "")
        found = f"{counted(len(self._paths), 'file')} ({names})" if self._paths else "no files"
        unkept = [f"{name}: {many:,}" for name, many in self._report.skipped.items() if name != "other files"]
        sentences = [
            f"The upload holds no scalars, media, hyperparameters or models. Found {found}",
            *([f"Not kept: {', '.join(unkept)}"] if unkept else []),
            *self._report.warnings[:5],
            f"Looked for {LOOKED_FOR}.",
        ]
        return ". ".join(sentences)
