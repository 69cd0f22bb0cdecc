import csv
import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rldeck.logs.writer import RunData, write_runs
from rldeck.points import make_points
from tests.logs.files import read

AWKWARD = make_points(
    [0, 0, 2**63 - 1, -5, 2**53 + 1, 128, 7],
    [0.1, np.nan, np.inf, -np.inf, 1e300, 5e-324, 1 / 3],
    1700000000.5 + np.arange(7),
)
LONG = make_points(np.arange(70_000), np.random.default_rng(0).normal(size=70_000), 1700000001.0)
TAGS = ["=1+1", "'@a", 'say "a, b";\nc', "récompense", "1"]


def export(format, layout="writer", name="-ppo", tags=TAGS):
    runs = [
        RunData(name, 3, {"lr": 0.5, "net": {"depth": 2}}, 1700000000.0, [(tag, AWKWARD) for tag in tags]),
        RunData("dqn", 0, {}, 1700000000.0, [("r", LONG[:9]), ("r", LONG[9:])]),
    ]
    return b"".join(write_runs(runs, format, layout))


@pytest.mark.parametrize(
    ("format", "layout", "name"),
    [
        ("csv", "writer", "a.csv"),
        ("csv", "xy", "a.csv"),
        ("parquet", "writer", "a.parquet"),
        ("parquet", "xy", "a.parquet"),
        ("tensorboard", "writer", "a.zip"),
    ],
)
def test_export_then_import_gives_the_same_points(tmp_path, format, layout, name):
    logs = read(tmp_path, {name: export(format, layout)})
    runs = {(run.experiment, run.seed): run.points for run in logs.runs}
    points = AWKWARD[["step", "value"]].tolist()
    assert repr(sorted(runs["-ppo", 3].items())) == repr(sorted((tag, points) for tag in TAGS))
    assert runs["dqn", 0] == {"r": LONG[["step", "value"]].tolist()}
    assert (len(runs), logs.warnings) == (2, [])


def test_the_layouts_have_rlberrys_columns():
    writer = pd.read_csv(io.BytesIO(export("csv")))
    assert list(writer) == ["name", "tag", "value", "dw_time_elapsed", "global_step", "n_simu"]
    assert writer.iloc[0, 2:].tolist() == [0.1, 0.5, 0, 3]
    assert list(pd.read_parquet(io.BytesIO(export("parquet", "xy")))) == ["tag", "name", "n_simu", "x", "y"]


def test_names_and_tags_stay_text_in_a_spreadsheet():
    rows = list(csv.DictReader(io.StringIO(export("csv", name="=cmd()", tags=["+1", " @x", "\tx"]).decode())))
    assert {row["name"] for row in rows} == {"'=cmd()", "dqn"}
    assert {row["tag"] for row in rows} == {"'+1", "' @x", "'\tx", "r"}


def test_tensorboard_opens_the_event_files(tmp_path):
    with zipfile.ZipFile(io.BytesIO(export("tensorboard", name="../a:b"))) as archive:
        assert archive.namelist()[0] == "_/a_b/3/events.out.tfevents.1700000000.rldeck"
        archive.extractall(tmp_path)
    events = EventAccumulator(str(tmp_path / "_/a_b/3")).Reload()
    scalars = events.Scalars("récompense")
    assert [(point.step, point.wall_time) for point in scalars] == AWKWARD[["step", "wall_time"]].tolist()
    assert scalars[0].value == np.float32(0.1)
    assert list(events.PluginTagToContent("hparams")) == ["_hparams_/session_start_info"]
    assert read(tmp_path).runs[0].hyperparams == {"lr": 0.5, "net/depth": 2}


@pytest.mark.parametrize("format", ["csv", "parquet", "tensorboard"])
def test_a_file_is_handed_on_before_its_last_points_are_read(format):
    chunks = iter([("r", LONG)] * 20)
    pieces = write_runs([RunData("a", 0, {}, 0.0, chunks)], format)
    next(piece for piece in pieces if len(piece) > 1000)
    assert len(list(chunks)) > 10


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.zip"])
def test_many_short_tags_go_in_few_pieces_and_keep_their_points(tmp_path, name):
    chunks = [(f"tag/{index}", LONG[index : 2 * index + 1]) for index in range(150)]
    format = name[2:].replace("zip", "tensorboard")
    pieces = list(write_runs([RunData("a", 0, {}, 0.0, chunks)], format))
    assert len(pieces) <= 2
    (run,) = read(tmp_path, {name: b"".join(pieces)}).runs
    assert run.points == {tag: points[["step", "value"]].tolist() for tag, points in chunks}


def test_writing_loads_neither_numba_nor_tensorboard():
    script = "import sys, rldeck.logs.frames; sys.exit(bool({'numba', 'tensorboard'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
