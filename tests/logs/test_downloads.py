"""What TensorBoard and Weights & Biases give to download."""

import json
import math

import numpy as np
import pytest

from rldeck.logs.limits import UploadError
from tests.logs.files import read, sample

ROWS = [[1700000000.5, 10, 1.5], [1700000004.0, 20, math.nan]]
CSV = "Wall time,Step,Value\r\n" + "".join(f"{time},{step},{value}\r\n" for time, step, value in ROWS)


def tags_of(logs):
    return {(run.experiment, run.seed): sorted(run.series) for run in logs.runs}


def chart(axis, curves, rows):
    """A curve's cell is its value, or its value and its bounds."""
    header = [axis, *(curve + bound for curve in curves for bound in ("", "__MIN", "__MAX"))]
    lines = [[x, *(n for cell in cells for n in np.broadcast_to(cell, 3))] for x, *cells in rows]
    return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in (header, *lines))


def test_tensorboards_downloads_name_their_runs_and_tags(tmp_path):
    files = {
        "run-PPO_1-tag-rollout_ep_rew_mean.csv": CSV,
        "run-PPO_1-tag-train_value_loss.json": json.dumps(ROWS),
        "run-PPO_1-tag-train_value_loss (1).csv": CSV,
        "run-PPO_2-tag-Environment_Cumulative Reward.csv": CSV,
        "saved/run-.-tag-my_own.csv": CSV,
    }
    logs = read(tmp_path, files)
    assert tags_of(logs) == {
        ("saved", 0): ["my_own"],
        ("PPO", 1): ["rollout/ep_rew_mean", "train/value_loss"],
        ("PPO_1 (1)", 0): ["train/value_loss"],
        ("PPO", 2): ["Environment/Cumulative Reward"],
    }
    for points in (each for run in logs.runs for each in run.arrays.values()):
        np.testing.assert_equal(points.tolist(), [(step, value, time) for time, step, value in ROWS])
    assert logs.warnings == []


def test_a_download_with_no_tag_or_of_a_sample_says_so(tmp_path):
    logs = read(tmp_path, {"sac.json": json.dumps([[1700000000, step, 1] for step in range(1000)], indent=1)})
    assert tags_of(logs) == {("sac", 0): ["value"]}
    assert "The event file has them all" in logs.warnings[0]
    assert "run-sac-tag-TAG.json" in logs.warnings[1]


def test_what_a_user_added_to_a_download_is_named_and_left_out(tmp_path):
    content = "Wall time,Step,Value,Smoothed\n1700000000,10,1.5,1\nTotal,10,1.5,1\n"
    logs = read(tmp_path, {"run-a-tag-r.csv": content})
    assert logs.runs[0].points == {"r": [(10, 1.5)]}
    assert ["Smoothed" in logs.warnings[0], "'Total'" in logs.warnings[1]] == [True, True]


def test_a_charts_columns_are_runs_and_further_charts_add_to_them(tmp_path):
    curves = [
        "a - b_seed1 - _step",
        "a - b_seed1 - r",
        "a - b_seed2 - r",
        "calm-lake-1 - r",
        "calm-lake-1 - r",
    ]
    files = {
        "one.csv": chart("global_step", curves, [[10, 0, 1, "", 3, 4], [20, 1, 5, 6, 7, 8]]),
        "two.csv": chart("global_step", ["a - b_seed1 - loss"], [[10, 0.5]]),
    }
    logs = read(tmp_path, files)
    assert {(run.experiment, run.seed): run.points for run in logs.runs} == {
        ("a - b", 1): {"r": [(10, 1), (20, 5)], "loss": [(10, 0.5)]},
        ("a - b", 2): {"r": [(20, 6)]},
        ("calm-lake-1", 0): {"r": [(10, 3), (20, 7)]},
        ("calm-lake-1 (2)", 0): {"r": [(10, 4), (20, 8)]},
    }
    assert logs.warnings == []


def test_a_groups_mean_keeps_its_bounds_and_says_that_it_is_no_run(tmp_path):
    logs = read(tmp_path, {"w.csv": chart("Step", ["Group: ppo - r"], [[1, (2, 1, 3)], [2.4, 4]])})
    assert logs.runs[0].points == {
        "r": [(1, 2), (2, 4)],
        "r/min": [(1, 1), (2, 4)],
        "r/max": [(1, 3), (2, 4)],
    }
    assert ["rounded" in logs.warnings[0], "average of several runs" in logs.warnings[1]] == [True, True]


def test_seconds_on_a_charts_axis_are_never_taken_for_steps(tmp_path):
    axis = "Relative Time (Process)"
    logs = read(tmp_path, {"w.csv": chart(axis, ["a - _step", "a - r"], [[0.5, 100, 7]])})
    assert logs.runs[0].arrays["r"].tolist() == [(100, 7, 0.5)]
    with pytest.raises(UploadError, match="Export the chart with steps"):
        read(tmp_path, {"w.csv": chart(axis, ["a - r"], [[3, 7]])})


@pytest.mark.parametrize(
    ("name", "tag", "runs"),
    [("wandb_export_1.csv", "r", 2), ("a.csv", "rollout/ep_rew_mean", 2), ("a.csv", "train", 1)],
)
def test_a_chart_without_its_bounds_is_known_by_its_name_or_its_tags(tmp_path, name, tag, runs):
    assert len(read(tmp_path, {name: f"Step,one - {tag},other - {tag}\n1,2,3\n"}).runs) == runs


def test_an_axis_that_is_no_step_is_named(tmp_path):
    logs = read(tmp_path, {"w.csv": chart("epoch", ["a - r"], [[3, 7]])})
    assert logs.notes == ["w.csv: its steps are those of its x axis, 'epoch'."]


def test_a_progress_file_with_bounds_is_no_chart(tmp_path):
    logs = read(tmp_path, {"progress.csv": "step,r,r_min,r_max\n1,2,1,3\n"})
    assert list(logs.runs[0].points) == ["r", "r_min", "r_max"]


@pytest.mark.parametrize(
    ("case", "runs"),
    [
        ("tensorboard-csv-download", {("PPO", n): ["rollout/ep_rew_mean", "train/loss"] for n in (1, 2)}),
        ("tensorboard-json-download", {("PPO", 1): ["value"]}),
        ("wandb-chart-csv", {(name, 0): ["rollout/ep_rew_mean"] for name in ("calm-lake-1", "warm-hill-2")}),
    ],
)
def test_sample(case, runs):
    assert tags_of(read(sample(f"cases/{case}"))) == runs
