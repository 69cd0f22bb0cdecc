"""The curves in the event files and CSV of a script's folder, read as an import of it would read them."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from rldeck.logs.found import FoundRun
from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.paths import LocalFile, format_of
from rldeck.logs.reader import read_logs
from rldeck.logs.series import Series
from rldeck.points import Points

_FORMATS = ("events", "sheet", "evaluations")
_LONGEST_ROW = 2**20


def is_log(path: str) -> bool:
    return format_of(path) in _FORMATS


class LogFiles:
    def __init__(self, scratch: Path, pulse: Callable[[], None]) -> None:
        self.warnings: list[str] = []
        """Of the last reading."""
        self._scratch, self._pulse = scratch, pulse

    def read(self, files: Mapping[str, Path], *, ended: bool) -> Iterator[tuple[str, Points]]:
        """Every tag with all its points."""
        self.warnings = []
        if not files:
            return
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            readable = (
                LocalFile(path, file if ended else _whole_rows(path, file, Path(name, str(index))))
                for index, (path, file) in enumerate(sorted(files.items()))
            )
            try:
                with read_logs(readable, split=False, scratch=self._scratch, pulse=self._pulse) as logs:
                    self.warnings = logs.report.warnings
                    for tag, series in _named(logs.runs):
                        yield tag, series.load()
            except UploadError as error:
                self.warnings = [str(error).replace("The upload", "Its folder")]


def _whole_rows(path: str, file: Path, copy: Path) -> Path:
    """A buffer is written out in the middle of a row, where 0.125 may so far read 0.1."""
    if format_of(path) != "sheet":
        return file
    with shutil.copyfile(file, copy).open("r+b") as sheet:
        start = sheet.seek(max(sheet.seek(0, os.SEEK_END) - _LONGEST_ROW, 0))
        sheet.truncate(start + sheet.read().rfind(b"\n") + 1)
    return copy


def _named(runs: list[FoundRun]) -> Iterator[tuple[str, Series]]:
    """A tag that several folders have is named after each, from the folder that holds them all."""
    holders = defaultdict(list)
    for run in runs:
        for tag in run.series:
            holders[tag].append(run)
    for tag, having in holders.items():
        common = os.path.commonpath([f"/{run.source}" for run in having])
        seen: defaultdict[PurePosixPath, int] = defaultdict(int)
        for run in having:
            folder = PurePosixPath(f"/{run.source}").relative_to(common)
            seen[folder] += 1
            parts = [*folder.parts, *([str(seen[folder])] if seen[folder] > 1 else []), tag]
            yield "/".join(parts)[-Limits.tag_length :], run.series[tag]
