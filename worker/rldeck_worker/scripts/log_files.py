"""The curves and media in the event files and tables of a script's folder, read as an import would."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from rldeck.logs.found import FoundRun
from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.paths import LocalFile, finished_size, format_of
from rldeck.logs.reader import read_logs
from rldeck.points import Points
from rldeck_worker.scripts.file_media import FileMedia

_FORMATS = ("events", "sheet", "lines", "evaluations")


def is_log(path: str) -> bool:
    return format_of(path) in _FORMATS


class LogFiles:
    def __init__(self, scratch: Path, pulse: Callable[[], None], media: FileMedia) -> None:
        self.warnings: list[str] = []
        """Of the last reading."""
        self._scratch, self._pulse, self._media = scratch, pulse, media

    def read(self, files: Mapping[str, Path], *, ended: bool) -> Iterator[tuple[str, Points]]:
        """Every tag with all its points. Their media are handed on meanwhile."""
        self.warnings = []
        if not files:
            self._media.take({})
            return
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            readable = (
                LocalFile(path, file if ended else _whole_rows(path, file, Path(name, str(index))))
                for index, (path, file) in enumerate(sorted(files.items()))
            )
            try:
                with read_logs(
                    readable,
                    known_sizes=self._media.sizes,
                    split=False,
                    scratch=self._scratch,
                    pulse=self._pulse,
                ) as logs:
                    self.warnings = logs.report.warnings
                    self._media.take(_names({run: _media_tags(run) for run in logs.runs if run.has_media}))
                    for run, names in _names({run: run.series for run in logs.runs}).items():
                        for tag, shown in names.items():
                            yield shown, run.series[tag].load()
            except UploadError as error:
                self.warnings = [str(error).replace("The upload", "Its folder")]


def _whole_rows(path: str, file: Path, copy: Path) -> Path:
    if format_of(path) not in ("sheet", "lines"):
        return file
    os.truncate(shutil.copyfile(file, copy), finished_size(path, copy))
    return copy


def _media_tags(run: FoundRun) -> set[str]:
    return {tag for part in run.event_parts if part.media for tag in part.media.tags}


def _names(tags: Mapping[FoundRun, Iterable[str]]) -> dict[FoundRun, dict[str, str]]:
    """A tag that several folders have is named after each, from the folder that holds them all."""
    holders = defaultdict(list)
    names: dict[FoundRun, dict[str, str]] = {run: {} for run in tags}
    for run, own in tags.items():
        for tag in own:
            holders[tag].append(run)
    for tag, having in holders.items():
        common = os.path.commonpath([f"/{run.source}" for run in having])
        seen: defaultdict[PurePosixPath, int] = defaultdict(int)
        for run in having:
            folder = PurePosixPath(f"/{run.source}").relative_to(common)
            seen[folder] += 1
            parts = [*folder.parts, *([str(seen[folder])] if seen[folder] > 1 else []), tag]
            names[run][tag] = "/".join(parts)[-Limits.tag_length :]
    return names
