"""Logs as pandas frames, read locally with no server."""

import warnings
from typing import TYPE_CHECKING

import pyarrow as pa

from rldeck.extras import needing_pandas
from rldeck.logs.paths import LogPaths, select_files
from rldeck.logs.writer import RunData, record_batches, table_schema

if TYPE_CHECKING:
    import pandas as pd


def read_folder(logs: LogPaths) -> dict[str, "pd.DataFrame"]:
    """A frame of `name, n_simu, x, y` for each tag in a folder, an archive or a file.

    `logs` may instead map experiment names to their files or folders, whose positions number the seeds.
    What was skipped or replaced is reported through `warnings`.
    """
    from rldeck.logs.reader import read_logs  # loads numba, which frames from a server do not need

    chosen = select_files(logs)
    with read_logs(chosen.files, mapping=chosen.mapping, root_name=chosen.root_name, media=False) as found:
        for message in found.report.warnings:
            warnings.warn(message, stacklevel=2)
        runs = (
            RunData(run.experiment, run.seed or 0, {}, 0.0, ((t, s.load()) for t, s in run.series.items()))
            for run in found.runs
        )
        return frames_by_tag(pa.Table.from_batches(record_batches(runs, "xy"), table_schema("xy")))


def to_frame(table: pa.Table) -> "pd.DataFrame":
    with needing_pandas():
        frame: pd.DataFrame = table.to_pandas()
    return frame


def frames_by_tag(table: pa.Table) -> dict[str, "pd.DataFrame"]:
    groups = to_frame(table).groupby("tag", sort=True)
    return {str(tag): rows.drop(columns="tag").reset_index(drop=True) for tag, rows in groups}
