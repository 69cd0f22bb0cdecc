"""Logs as pandas frames, read locally with no server."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from rldeck.logs.paths import LocalFile, local_files, mapped_files
from rldeck.logs.writing import RunData, record_batches, table_schema

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]


def read_folder(logs: StrPath | Mapping[str, Sequence[StrPath]]) -> dict[str, "pd.DataFrame"]:
    """A frame of `name, n_simu, x, y` for each tag in a folder, an archive or a file.

    `logs` may instead map experiment names to their files or folders, whose positions number the seeds.
    What was skipped or replaced is reported through `warnings`.
    """
    from rldeck.logs.reading import read_logs  # loads numba, which frames from a server do not need

    files: list[LocalFile]
    if isinstance(logs, Mapping):
        (files, mapping), root_name = mapped_files(logs), "logs"
    else:
        files, mapping, root_name = list(local_files(Path(logs))), {}, Path(logs).resolve().name
    with read_logs(files, mapping=mapping, root_name=root_name) as found:
        for message in found.report.warnings:
            warnings.warn(message, stacklevel=2)
        runs = (
            RunData(run.experiment, run.seed or 0, {}, 0.0, ((t, s.load()) for t, s in run.series.items()))
            for run in found.runs
        )
        return frames_by_tag(pa.Table.from_batches(record_batches(runs, "xy"), table_schema("xy")))


def to_frame(table: pa.Table) -> "pd.DataFrame":
    try:
        frame: pd.DataFrame = table.to_pandas()
    except ImportError as error:
        raise ImportError("Frames need pandas: pip install 'rldeck[pandas]'") from error
    return frame


def frames_by_tag(table: pa.Table) -> dict[str, "pd.DataFrame"]:
    groups = to_frame(table).groupby("tag", sort=True)
    return {str(tag): rows.drop(columns="tag").reset_index(drop=True) for tag, rows in groups}
