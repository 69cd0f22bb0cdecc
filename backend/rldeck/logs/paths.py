"""Names of files in an upload. They are only ever compared and shown, never opened."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from rldeck.text import storable

Format = Literal["csv", "parquet", "tensorboard"]
EXPORT_SUFFIXES: dict[Format, str] = {"csv": ".csv", "parquet": ".parquet", "tensorboard": ".zip"}

MAX_PATH_LENGTH = 1000

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
SETTINGS_NAMES = (
    *("params.json", "hparams.yaml", "config.yml", "args.yml"),
    *("config.json", "config.yaml", "configuration.yaml"),
)
NORMALIZER_NAME = "vecnormalize.pkl"
BEST_MODEL_NAME = "best_model.zip"
PROGRESS_NAMES = ("progress.csv", "progress.json", "result.json")
_TABLE_SUFFIXES = (".csv", ".tsv")
_LONGEST_ROW = 2**20
_CHECKPOINT = re.compile(r"(.+)_(\d{1,18})_steps\.zip")
_CHECKPOINTS_NORMALIZER = re.compile(r".+_vecnormalize_\d+_steps\.pkl")
_STATE_OF_TUNE = re.compile(r".+state-\d{4}-\d\d-\d\d_.+\.json")
_MAY_BE_ROWS = re.compile(rb'[^\[{]{0,20}(\[\s*\[|(\[\s*\{|\{ ?").*step)', re.DOTALL | re.IGNORECASE)

LOOKED_FOR = (
    "TensorBoard event files (*tfevents*) and downloads, monitor.csv, progress files in CSV or JSON Lines, "
    "evaluations.npz, Weights & Biases chart exports, CSV or Parquet tables in an export layout, and model "
    "zips; loose, or in a zip, tar or tar.gz"
)


class LocalFile(NamedTuple):
    path: str
    """Its name in the upload, folders included."""
    file: Path


class Piece(NamedTuple):
    """The end of a file whose beginning an earlier upload brought."""

    start: int
    stop: int
    digest: str
    """The SHA-256 of the file from its beginning to `stop`."""


class Selection(NamedTuple):
    files: list[LocalFile]
    mapping: dict[str, list[str]]
    root_name: str
    follower: str = ""
    """Under this key the server keeps the files for a while, so that later uploads bring only pieces."""
    pieces: Mapping[str, Piece] = {}
    """For each of a follower's paths."""


class CheckpointName(NamedTuple):
    """As SB3's CheckpointCallback names a model."""

    prefix: str
    step: int

    @property
    def normalizer_name(self) -> str:
        return f"{self.prefix}_vecnormalize_{self.step}_steps.pkl"


StrPath = str | os.PathLike[str]
LogPaths = StrPath | Sequence[StrPath] | Mapping[str, Sequence[StrPath]]
"""A file or folder, several, or experiments' names with a file or folder for each seed."""


def clean_path(name: str) -> str:
    parts = storable(name).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))[-MAX_PATH_LENGTH:]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "."


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def tails(path: str) -> list[str]:
    """`a/b`, `b` and `.` for `a/b`: its names from folders further down."""
    parts = path.split("/") if path != "." else []
    return [*("/".join(parts[start:]) for start in range(len(parts))), "."]


def checkpoint_of(path: str) -> CheckpointName | None:
    match = _CHECKPOINT.fullmatch(name_of(path))
    return CheckpointName(match[1], int(match[2])) if match else None


def is_side_model(path: str) -> bool:
    """Whether a callback saved it while training went on."""
    return name_of(path) == BEST_MODEL_NAME or path.endswith("_steps.zip")


def start_time(path: str) -> int | None:
    """When the file was started, which writers put in its name."""
    match = re.search(r"tfevents\.(\d{1,18})(?!\d)[^/]*$", path)
    return int(match[1]) if match else None


def is_clutter(path: str) -> bool:
    """What file managers and tools leave in a folder."""
    parts = path.split("/")
    return (
        parts[-1].startswith("._")
        or parts[-1] in (".DS_Store", "Thumbs.db", "desktop.ini")
        or any(part in ("__MACOSX", ".git", ".ipynb_checkpoints") for part in parts)
    )


def format_of(path: str) -> str | None:
    """Which reader the name calls for."""
    name = name_of(path).lower()
    if name.endswith(ARCHIVE_SUFFIXES):
        return "archive"
    if name.endswith(_TABLE_SUFFIXES) or name == "progress.txt":
        return "sheet"
    if "tfevents" in name and not name.endswith(".profile-empty"):
        return "events"
    if name in SETTINGS_NAMES or tails(path)[-3:-2] in (["params/agent.yaml"], ["params/env.yaml"]):
        return "settings"
    if name in PROGRESS_NAMES or name.endswith((".jsonl", ".ndjson")):
        return "lines"
    if name.endswith(".json") and not _STATE_OF_TUNE.fullmatch(name):
        return "json"  # which only its content can show to be a log
    # SB3's examples write vec_normalize.pkl.
    if name.replace("_", "") == NORMALIZER_NAME or _CHECKPOINTS_NORMALIZER.fullmatch(name):
        return "normalizer"
    if name.endswith(".npz") and "eval" in name:
        return "evaluations"
    return "parquet" if name.endswith((".parquet", ".pq")) else None


def is_worth_sending(file: LocalFile) -> bool:
    """Most JSON files are no logs, and may be large or private."""
    if (kind := format_of(file.path)) != "json":
        return kind is not None
    with file.file.open("rb") as stream:
        return bool(_MAY_BE_ROWS.match(stream.read(2**16).replace(b"\0", b"")))  # UTF-16 is half zeros


def finished_size(path: str, file: Path) -> int:
    """Of a file that is being written, without a row that is not whole: there 0.125 may so far read 0.1."""
    with file.open("rb") as stream:
        size = stream.seek(0, os.SEEK_END)
        if format_of(path) not in ("sheet", "lines"):
            return size
        start = stream.seek(max(size - _LONGEST_ROW, 0))
        return start + stream.read(size - start).rfind(b"\n") + 1


def local_files(root: Path, prefix: str = "") -> Iterator[LocalFile]:
    """The file, or every file under the folder, named from there. Links to folders are not followed."""
    if not root.is_dir():
        root.stat()
        yield LocalFile(clean_path(f"{prefix}/{root.name}"), root)
        return
    for folder, children, names in os.walk(root):
        children.sort()
        for name in sorted(names):
            file = Path(folder, name)
            path = clean_path(f"{prefix}/{file.relative_to(root).as_posix()}")
            if file.is_file() and not is_clutter(path):
                yield LocalFile(path, file)


def select_files(logs: LogPaths) -> Selection:
    """One folder is the upload's root. Several paths are named from the folder that holds them all."""
    if isinstance(logs, str | os.PathLike):
        root = Path(logs).resolve()
        # Where an archive was saved says nothing about the runs in it.
        folder = root.name if root.is_dir() else "" if format_of(root.name) == "archive" else root.parent.name
        return Selection(list(local_files(root)), {}, folder)
    lists = logs if isinstance(logs, Mapping) else {"": logs}
    roots = {name: [Path(path).resolve() for path in paths] for name, paths in lists.items()}
    every_root = [root for paths in roots.values() for root in paths]
    if not every_root:
        raise ValueError("No file or folder is named.")
    base = Path(os.path.commonpath([root.parent for root in every_root]))
    files = {
        file: None
        for root in every_root
        for file in local_files(root, (root if root.is_dir() else root.parent).relative_to(base).as_posix())
    }
    mapping = {name: [root.relative_to(base).as_posix() for root in paths] for name, paths in roots.items()}
    return Selection(list(files), mapping if isinstance(logs, Mapping) else {}, base.name)
