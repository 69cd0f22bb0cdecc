"""An episode's Parquet file, and how many are kept."""

import base64
import io
from contextlib import closing

import numpy as np
import pyarrow.parquet as pq
from PIL import Image
from sqlalchemy import select

from rldeck.features.checkpoints.episodes import orders, table
from rldeck.features.checkpoints.episodes.table import Block
from rldeck.store import jobs
from rldeck.store.database import Database
from rldeck.store.tables import Base, Experiment, Job, Run


def written(tmp_path, values, kind="continuous", info=None):
    part = {"key": "", "shape": values.shape[1:], "kind": kind}
    path = tmp_path / "episode.parquet"
    table.write(path, [Block("observation", values)], info or {}, {"observation_parts": [part], "notes": []})
    return io.BytesIO(path.read_bytes())


def test_a_wide_observation_is_one_column_and_past_the_limit_is_left_to_the_file(tmp_path, monkeypatch):
    values = np.arange(3 * 600, dtype=np.float32).reshape(3, 2, 300)
    file = written(tmp_path, values)

    assert pq.read_table(file).column_names == ["step", "observation"]
    assert table.read(file)["observation"] == values.tolist()
    [part] = table.read(file, packed=True)["observation_parts"]
    assert np.frombuffer(base64.b64decode(part["packed"]), "<f4")[:4].tolist() == [0, 600, 1200, 1]
    monkeypatch.setattr(table, "MAX_JSON_VALUES", 1799)
    fields = table.read(file)
    assert fields["observation"] == [None] * 3
    assert fields["notes"] == ["The 1,800 values of observation are in the Parquet file only."]


def test_a_picture_is_found_in_its_row_group(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_ROW_GROUP_BYTES", 7000)
    values = np.random.default_rng(0).integers(0, 256, (8, 32, 32, 2), np.uint8)
    file = written(tmp_path, values, "picture")

    assert pq.ParquetFile(file).num_row_groups == 3
    picture = np.asarray(Image.open(io.BytesIO(table.read_picture(file, None, 7))))
    assert np.array_equal(picture, np.hstack([values[7, ..., 0], values[7, ..., 1]]))


def test_info_of_mixed_types_loses_nothing(tmp_path):
    info = {"mixed": [1, "late"], "number": [True, 0.5], "huge": [10**400, None], "flag": [None, False]}
    expected = info | {"mixed": ["1", "late"], "huge": [str(10**400), None]}
    assert table.read(written(tmp_path, np.zeros(2), info=info))["info"] == expected


def test_a_run_keeps_its_newest_traces(tmp_path, monkeypatch):
    monkeypatch.setattr(orders, "KEPT_PER_RUN", 2)
    with closing(Database(f"sqlite:///{tmp_path / 'db'}")) as database, database.write() as session:
        Base.metadata.create_all(session.connection())
        session.add(run := Run(experiment=Experiment(name="e"), seed=0))
        session.flush()
        gone = []
        for name in "abc":
            order = orders.Episode(episode=name, code=None, env_kwargs={}, recording=None, position=0)
            job, folders = orders.place(session, orders.Wanted(jobs.TRACE, run.id, order))
            jobs.finish(session, job, {})
            gone.append((job.id, folders))

        assert [folders for _, folders in gone] == [[], [], [f"runs/{run.id}/{gone[0][0]}"]]
        assert sorted(job.payload["episode"] for job in session.scalars(select(Job))) == ["b", "c"]
