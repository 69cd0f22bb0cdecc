import json

import numpy as np
import pytest

from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.paths import is_worth_sending, local_files
from rldeck.logs.return_tags import guess_return_tag
from rldeck.logs.tables import records
from tests.logs.files import read, write

ROWS = [{"step": 1, "r": 1.5}, {"step": 2, "r": 2, "Größe": True}, {"r": 3, "none": None}]
POINTS = {"r": [(1, 1.5), (2, 2), (2, 3)], "Größe": [(2, 1)]}


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def test_sb3s_json_gives_what_its_csv_gives_and_the_two_count_once(tmp_path):
    from stable_baselines3.common.logger import configure

    for folder, formats in (("csv", ["csv"]), ("json", ["json"]), ("both", ["csv", "json"])):
        logger = configure(str(tmp_path / folder), formats)
        for row in [
            {"time/total_timesteps": 10, "a": np.float32(1.5)},
            {"time/total_timesteps": 20, "b": np.inf, "note": "hi"},
            {"a": np.nan},
        ]:
            for key, value in row.items():
                logger.record(key, value)
            logger.dump()
        logger.close()
    expected = {"a": [(10, 1.5), (20, np.nan)], "b": [(20, np.inf)]}
    np.testing.assert_equal([run.points for run in read(tmp_path).runs], [expected] * 3)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.jsonl", lines(ROWS)),
        ("log.json", lines(ROWS).replace("\n", "\r\n\r\n").encode("utf-16")),
        ("log.json", json.dumps(ROWS, indent=2)),
        ("log.ndjson", lines(ROWS).replace("1.5", '"1.5"').rstrip().encode("cp1252")),
    ],
    ids=["plain", "utf-16", "list", "cp1252"],
)
def test_rows_as_people_save_them(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(records, "_BATCH_CELLS", 6)
    logs = read(tmp_path, {name: content})
    assert logs.runs[0].points == POINTS
    assert ["read as Windows-1252" in each for each in logs.warnings] == [True] * name.endswith(".ndjson")


def test_rllibs_results_are_flattened_and_their_config_is_no_curve(tmp_path):
    results = [
        {
            "env_runners": {"episode_return_mean": 10 * n, "lengths": [1, 2]},
            "num_env_steps_sampled_lifetime": 4000.0 * n,
            "training_iteration": n,
            "config": {"lr": 0.001, "seed": 7, "env": "CartPole-v1"},
        }
        for n in (1, 2)
    ]
    (run,) = read(tmp_path, {"result.json": lines(results)}).runs
    assert run.points.keys() == {"env_runners/episode_return_mean", "training_iteration"}
    assert run.points[guess_return_tag(run.series)] == [(4000, 10), (8000, 20)]
    assert (run.hyperparams["lr"], run.seed, run.env_id) == (0.001, 7, "CartPole-v1")


def test_json_beside_a_table_leaves_the_tables_tags_as_they_are(tmp_path):
    logs = read(tmp_path, {"train.csv": "step,r\n1,9\n", "eval.jsonl": lines(ROWS[:1])})
    assert logs.runs[0].points == {"r": [(1, 9)], "eval/r": [(1, 1.5)]}


def test_only_json_that_may_be_a_log_leaves_the_machine(tmp_path):
    logs = {"a.json": lines(ROWS).encode("utf-16"), "b.json": "[[1700000000, 1, 2]]", "params.json": "{}"}
    write(tmp_path, logs | {"keys.json": '{"token": "x"}', "state.json": json.dumps(ROWS[0], indent=1)})
    assert [file.path for file in local_files(tmp_path) if is_worth_sending(file)] == list(logs)


def test_a_line_that_is_cut_costs_only_itself(tmp_path):
    logs = read(tmp_path, {"log.jsonl": '{"step": 0, "r\n' + lines(ROWS) + '{"step": 3, "r": 0.1'})
    assert logs.runs[0].points == POINTS
    assert logs.warnings == ["log.jsonl: skipped 2 unreadable rows; line 1 is not a whole JSON object"]


def test_json_that_is_no_log_is_passed_over_in_silence(tmp_path):
    others = [{"step": 9, "r": 9}, [[1, 2, 3]], [{"a": 1}, {"a": 2}], "text"]
    files = {f"other{n}.json": json.dumps(each) for n, each in enumerate(others)}
    logs = read(
        tmp_path, files | {"log.jsonl": lines(ROWS), "broken.json": "[{", "result.json": '{\n"step": 1\n}'}
    )
    assert (logs.runs[0].points, logs.warnings, logs.skipped) == (POINTS, [], {"other files": 6})


@pytest.mark.parametrize(
    ("content", "limits", "cause"),
    [
        (lines([{"r": 1}]), Limits(), "no known header"),
        (lines(ROWS), Limits(json_characters=25), "a line is longer"),
        (lines(ROWS), Limits(json_cells=5), "rows times its keys"),
        ('{"a":' * 5000 + "1" + "}" * 5000, Limits(), "no known header"),
    ],
    ids=["no-step", "line", "cells", "deep"],
)
def test_lines_that_cannot_be_read_name_the_cause(tmp_path, content, limits, cause):
    with pytest.raises(UploadError, match=cause):
        read(tmp_path, {"log.jsonl": content}, limits=limits)
