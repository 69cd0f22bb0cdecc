import io
import math

import numpy as np
import pandas as pd
import pytest

from rldeck.logs.limits import Limits, UploadError
from rldeck.logs.tables import sheet
from tests.logs.files import EVENTS, ramp, read

TABLE = """name,tag,value,dw_time_elapsed,global_step,n_simu
ppo,reward,12.5,0.25,1000,0
ppo,reward,-1234.75,1.5,20000,0
dqn é,loss,2500,2.25,1500000,3
"""
RUNS = {("ppo", 0): {"reward": [(1000, 12.5), (20000, -1234.75)]}, ("dqn é", 3): {"loss": [(1500000, 2500)]}}
EUROPEAN = TABLE.replace(",", ";").replace(".", ",")


def runs_of(logs):
    return {(run.experiment, run.seed): run.points for run in logs.runs}


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16-le"),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", "\n\n,,,,,\n"),
        TABLE.replace(",", ", ").rstrip(),
        TABLE.replace("\n", ",\n"),
        TABLE.replace("name,tag,value", "Name,TAG,Value").replace("global_step", "Global Step"),
        "My results, March\n\n" + TABLE,
        TABLE + TABLE.splitlines()[0],
        TABLE.replace("1500000", "1.5E+06").replace("1000,", "1000.0,").replace("-", "−"),
        TABLE.replace("1500000", '"1,500,000"')
        .replace("-1234.75", '"-1,234.75"')
        .replace("20000", '"20,000"'),
        EUROPEAN,
        "sep=;\n" + EUROPEAN.replace("20000", "20.000").replace("-1234", "-1.234"),
        "x,y,n_simu,tag,name\n1000,12.5,0,reward,ppo\n"
        "20000,-1234.75,0,reward,ppo\n1500000,2500,3,loss,dqn é\n",
        TABLE.replace("name,", "run,").replace("global_step", "step").replace("n_simu", "seed"),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, content):
    logs = read(tmp_path, {"runs.csv": content})
    assert runs_of(logs) == RUNS
    assert logs.warnings == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.encode() + b"\x81\x8d\n", "not UTF-8"),
        (TABLE.replace("2500", '"2,500"'), "both decimal marks"),
        (EUROPEAN.replace("2500", "2.500"), "both decimal marks"),
        ('tag,x,y\nr,1,"2,500"\n', "'2,500' may mark decimals or thousands"),
        ("tag;x;y\nr;1.000;2\n", "'1.000' may mark decimals or thousands"),
        ("a,b\n1,2\n", "starts with 'a,b', and has no known header"),
        ("", "it is empty"),
        (TABLE + "x" * 2_000_000, "a row is longer"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, content, cause):
    with pytest.raises(UploadError, match=cause):
        read(tmp_path, {"runs.csv": content})


@pytest.mark.parametrize(("name", "encoding"), [("dqn é", "cp1252"), ("опыт", "cp1251"), ("基线", "gbk")])
def test_a_code_page_is_read_as_windows_1252_and_never_in_silence(tmp_path, name, encoding):
    files = {"a/runs.csv": EUROPEAN.replace("dqn é", name), "b/config.yaml": f"map: {name}\n"}
    logs = read(tmp_path, {path: text.encode(encoding) for path, text in files.items()})
    assert runs_of(logs)[name.encode(encoding).decode("cp1252"), 3] == RUNS["dqn é", 3]
    assert [warning.partition(". If")[0] for warning in logs.warnings] == [
        f"{path}: it is not UTF-8, so it was read as Windows-1252" for path in files
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("offset", [2**16 - 1, 200_000])
def test_the_first_accent_may_come_anywhere(tmp_path, encoding, offset):
    rows = "x,y,tag\n" + "1,1,r\n" * 10_000
    logs = read(tmp_path, {"runs.csv": (rows.ljust(offset, "\n") + "é€,1,r\n2,2,Größe\n").encode(encoding)})
    assert list(logs.runs[0].points) == ["r", "Größe"]
    assert "has 'é€' under 'x'" in logs.warnings[0]


@pytest.mark.parametrize(
    "content",
    [
        '#{"t_start": 5.0}\nr,l,t-12.5,12,0.5\n3,4,1\n',
        '#{"t_start": 5.0}r,l,t\n-12.5,12,0.5\n3,4,1\n',
        '#{"t_start": 5.0}r,l,t-12.5,12,0.5\r\n3,4,1\r\n',
        '#{"t_start": 5.0}\nr,l,t,is_success-12.5,12,0.5,True\n3,4,1,False\n',
        '#{"t_start": 5.0}\nr,l,t\n-12.5,12,0.5\n' + "\n" * 40 + '#{"t_start": 9.0}3,4,1\n',
    ],
)
def test_a_monitors_header_that_runs_into_a_row_keeps_its_episode(tmp_path, content):
    logs = read(tmp_path, {"monitor.csv": content})
    assert logs.runs[0].arrays["episode/return"].tolist() == [(12, -12.5, 5.5), (16, 3, 6)]
    assert logs.warnings == []


def test_an_unreadable_row_is_named_by_its_line(tmp_path):
    logs = read(tmp_path, {"runs.csv": TABLE + "ppo,reward,#REF!,0,5,0\nppo,reward,1,0,2.5,0\n"})
    assert runs_of(logs) == RUNS
    assert logs.warnings == ["runs.csv: skipped 2 unreadable rows; line 5 has '#REF!' under 'value'"]


def test_tables_saved_by_pandas_with_its_index_and_its_blank_for_nan(tmp_path):
    frame = pd.read_csv(io.StringIO(TABLE + "ppo,reward,,2,30000,0\n"))
    frame.to_csv(tmp_path / "a.csv")
    frame.astype({"name": "category", "global_step": float}).to_parquet(tmp_path / "b.parquet")
    runs = [run for run in read(tmp_path).runs if run.experiment in ("ppo", "ppo (2)")]
    assert len(runs) == 2
    for run in runs:
        np.testing.assert_equal(run.points["reward"], [*RUNS["ppo", 0]["reward"], (30000, math.nan)])


def test_what_sb3_writes(tmp_path):
    from stable_baselines3.common.logger import configure
    from stable_baselines3.common.monitor import ResultsWriter

    logger = configure(str(tmp_path), ["csv"])
    for row in [
        {"time/total_timesteps": 10, "a": 1.5},
        {"time/total_timesteps": 20, "b": 2, "note": "hi"},
        {"a": 3},
    ]:
        for key, value in row.items():
            logger.record(key, value)
        logger.dump()
    logger.close()
    for name, start, episodes in [("0", 100.0, [(1, 5, 1), (3, 7, 4)]), ("1", 101.0, [(2, 6, 2)])]:
        monitor = ResultsWriter(str(tmp_path / name), {"t_start": start}, ("is_success",))
        for reward, length, time in episodes:
            monitor.write_row({"r": reward, "l": length, "t": time, "is_success": reward > 1})
        monitor.close()
    np.savez(
        tmp_path / "evaluations", timesteps=[10, 20], results=[[1, 3], [5, 5]], successes=[[0, 1], [1, 1]]
    )
    logs = read(tmp_path)
    assert logs.runs[0].points == {
        "a": [(10, 1.5), (20, 3)],
        "b": [(20, 2)],
        "episode/return": [(5, 1), (11, 2), (18, 3)],
        "episode/length": [(5, 5), (11, 6), (18, 7)],
        "episode/is_success": [(5, 0), (11, 1), (18, 1)],
        "rollout/ep_rew_mean": [(5, 1), (11, 1.5), (18, 2)],
        "rollout/ep_len_mean": [(5, 5), (11, 5.5), (18, 6)],
        "rollout/success_rate": [(5, 0), (11, 0.5), (18, 2 / 3)],
        "eval/mean_reward": [(10, 2), (20, 5)],
        "eval/std_reward": [(10, 1), (20, 0)],
        "eval/success_rate": [(10, 0.5), (20, 1)],
    }
    assert logs.runs[0].arrays["episode/return"]["wall_time"].tolist() == [101, 103, 104]
    assert (logs.warnings, logs.skipped) == ([], {"text columns": 1})


def test_batches_do_not_show_in_the_result(tmp_path, monkeypatch):
    files = {"monitor.csv": "r,l,t\n1,1,1\n2,1,2\n3,1,0.5\n4,1,1\n", "progress.csv": "step,a\n1,1\n,2\n,3\n"}
    whole = read(tmp_path, files).runs[0]
    monkeypatch.setattr(sheet, "_BLOCK_CHARACTERS", 1)
    monkeypatch.setattr(sheet, "_LINES_ABOVE_HEADER", 1)
    np.testing.assert_equal(read(tmp_path).runs[0].points, whole.points)
    assert whole.points["episode/return"] == [(1, 1), (2, 2), (3, 3), (4, 4)]


@pytest.mark.parametrize("block", [1, 7, 40, 1000])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_irregular_rows_among_regular_ones_read_alike_wherever_blocks_end(
    tmp_path, monkeypatch, block, ending
):
    monkeypatch.setattr(sheet, "_BLOCK_CHARACTERS", block)
    monkeypatch.setattr(sheet, "_LINES_ABOVE_HEADER", 1)
    irregular = ["", ",,", "x,y,tag", '3,3,"two', 'lines"', '4, 4, "r"', '#{"t_start": 1}', "5,oops,r"]
    lines = ["x,y,tag", "1,1,r", "2,2,r", *irregular, "6,6,r", '7,7,"r"']
    logs = read(tmp_path, {"runs.csv": ending.join(lines)})
    assert logs.runs[0].points == {"r": [(n, n) for n in (1, 2, 4, 6, 7)], f"two{ending}lines": [(3, 3)]}
    assert logs.warnings == ["runs.csv: skipped 1 unreadable row; line 11 has 'oops' under 'y'"]


def test_a_stray_quote_does_not_hide_that_a_cell_goes_on_past_its_block(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "_BLOCK_CHARACTERS", 1)
    monkeypatch.setattr(sheet, "_LINES_ABOVE_HEADER", 1)
    logs = read(tmp_path, {"runs.csv": 'x,y,name,tag\n1,2,5" wheel,"two\nlines"\n'})
    assert runs_of(logs) == {('5" wheel', 0): {"two\nlines": [(1, 2)]}}


def test_of_the_short_rows_only_one_that_is_still_being_written_is_left_out(tmp_path):
    logs = read(tmp_path, {"progress.csv": "step,a,b\n0,5\n1,10,20\n2,1"})
    assert logs.runs[0].points == {"a": [(0, 5), (1, 10)], "b": [(1, 20)]}
    assert "line 4 has 2 cells" in logs.warnings[0]


def test_a_logged_tag_wins_over_one_derived_from_episodes(tmp_path):
    files = {EVENTS: ramp([7], "rollout/ep_rew_mean"), "monitor/0.monitor.csv": "r,l,t\n1,1,1\n"}
    (run,) = read(tmp_path, files).runs
    assert (run.points["rollout/ep_rew_mean"], run.points["episode/return"]) == ([(7, 7)], [(1, 1)])


def test_too_many_episodes(tmp_path):
    with pytest.raises(UploadError, match="more than 2 episodes"):
        read(tmp_path, {"monitor.csv": "r,l,t\n" + "1,1,1\n" * 3}, limits=Limits(episodes_per_run=2))


def test_a_long_tag_in_a_parquet_file_is_refused_before_it_is_repeated(tmp_path):
    tags = pd.Categorical.from_codes(np.zeros(60_000, int), ["x" * 1_000_000])
    pd.DataFrame({"tag": tags, "x": 1, "y": 1.0}).to_parquet(tmp_path / "runs.parquet", store_schema=False)
    with pytest.raises(UploadError, match="longer than 500 characters"):
        read(tmp_path)


def test_a_run_of_one_point_keeps_a_setting_that_longer_runs_show(tmp_path):
    table = "name,seed,tag,step,value,lr,fps\nppo,0,r,1,5,0.1,70\nppo,1,r,1,6,0.2,80\nppo,1,r,2,7,0.2,90\n"
    runs = read(tmp_path, {"sweep.csv": table}).runs
    assert [(run.experiment, run.hyperparams) for run in runs] == [
        (f"ppo lr={lr}", {"lr": lr}) for lr in (0.1, 0.2)
    ]
