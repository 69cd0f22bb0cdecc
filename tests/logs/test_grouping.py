import json

import pandas as pd
import pytest

from rldeck.logs.frames import read_folder
from rldeck.logs.return_tags import guess_return_tag
from tests.logs.files import EVENTS, LATER_EVENTS, ramp, read, record, scalar, write


@pytest.mark.parametrize(
    "folders",
    [
        {"ppo/0": ("ppo", 0), "ppo/42": ("ppo", 42), "dqn/0": ("dqn", 0)},
        {"logs/ppo/seed_1/tb": ("ppo", 1), "logs/ppo/seed2/tb": ("ppo", 2)},
        {"tb/PPO_1": ("PPO", 1), "tb/PPO_2": ("PPO", 2), "tb/A2C_1": ("A2C", 1)},
        {"small/3/PPO_1": ("small/PPO", 3), "small/4/PPO_1": ("small/PPO", 4)},
        {"a_lr_1_seed_10": ("a_lr_1", 10), "a_lr_1_seed_0": ("a_lr_1", 0), "a_lr_2_seed_0": ("a_lr_2", 0)},
        {"seed=1,lr=3": ("lr=3", 1), "x-seed5-big": ("x-big", 5)},
        {"Ant__sac__1__1700000000": ("Ant__sac", 1), "Ant__sac__1__1700000009": ("Ant__sac (2)", 1)},
        {"Ant/PPO_1": ("Ant/PPO", 1), "Hopper/PPO_1": ("Hopper/PPO", 1), "Hopper/SAC_1": ("SAC", 1)},
        {"x/version_0": ("x/version_0", 0), "x/version_1": ("x/version_1", 0)},
        {
            "PPO_1": ("PPO", 1),
            "PPO_1/r_eval": ("PPO/r_eval", 1),
            "PPO_2": ("PPO", 2),
            "PPO_2/r_eval": ("PPO/r_eval", 2),
        },
        {"ppo": ("ppo", 0), "ppo/1": ("ppo", 1)},
        {"batch_32": ("batch_32", 0), "batch_64": ("batch_64", 0), "mine_77": ("mine_77", 0)},
        {"gamma_98": ("gamma_98", 0), "gamma_99": ("gamma_99", 0), "PPO_98": ("PPO", 98)},
        {"mine_1": ("mine", 1), "mine_2": ("mine", 2), "mine_4": ("mine", 4), "x_64": ("x_64", 0)},
        {"lr/1": ("lr/1", 0), "lr/2": ("lr/2", 0), "ppo/32": ("ppo/32", 0), "ppo/64": ("ppo/64", 0)},
        {"batch/32/PPO_1": ("batch/32/PPO", 1), "batch/32/PPO_2": ("batch/32/PPO", 2)},
        {"a/seed_3/batch_32": ("a/batch_32", 3), "a/seed_4/batch_64": ("a/batch_64", 4)},
        {".": ("imported", 0), "7": ("imported", 7), "ppo": ("ppo", 0)},
    ],
)
def test_folders_become_experiments_and_seeds(tmp_path, folders):
    runs = read(tmp_path, {f"{folder}/{EVENTS}": ramp([1]) for folder in folders}).runs
    assert {run.source: (run.experiment, run.seed) for run in runs} == folders


def grouped(tmp_path, configs, **options):
    files = {f"{folder}/{EVENTS}": ramp([1], shift=n) for n, folder in enumerate(configs)}
    files |= {f"{folder}/params.json": json.dumps(config) for folder, config in configs.items() if config}
    return [(run.experiment, run.seed) for run in read(tmp_path, files, **options).runs]


@pytest.mark.parametrize(
    ("configs", "expected"),
    [
        (
            {"PPO_1": {"lr": 0.1}, "PPO_2": {"lr": 0.2}, "PPO_3": {"lr": 0.1}},
            [("PPO lr=0.1", 1), ("PPO lr=0.2", 2), ("PPO lr=0.1", 3)],
        ),
        (
            {"lr/1": {"lr": 0.1, "seed": 7}, "lr/2": {"lr": 0.2, "seed": 7}},
            [("lr lr=0.1", 7), ("lr lr=0.2", 7)],
        ),
        (
            {"gamma_98": {"gamma": 0.98}, "gamma_99": {"gamma": 0.99}},
            [("gamma gamma=0.98", 0), ("gamma gamma=0.99", 0)],
        ),
        ({"batch_32": {"lr": 1}, "batch_64": {"lr": 1}}, [("batch_32", 0), ("batch_64", 0)]),
        (
            {f"a_{n}": {"lr": 1, "seed": n + 1, "log_dir": f"/{n}", "host": f"h{n}"} for n in (123, 456)},
            [("a", 124), ("a", 457)],
        ),
        (
            {"PPO_1": {"seed": 5}, "PPO_2": {"seed": 5}, "PPO_3": {"seed": 6}},
            [("PPO", 5), ("PPO (2)", 5), ("PPO", 6)],
        ),
        ({"PPO_1": {"seed": 5.0}, "PPO_2": {"seed": "6"}}, [("PPO", 5), ("PPO", 6)]),
        ({"PPO_1": {"lr": 1}, "PPO_2": None}, [("PPO", 1), ("PPO", 2)]),
        (
            {"PPO_1": {"lr": 1}, "PPO_2": {"lr": 2}, "PPO_3": None},
            [("PPO lr=1", 1), ("PPO lr=2", 2), ("PPO", 3)],
        ),
        (
            {"PPO_1": {"lr": 1}, "PPO_1/r": None, "PPO_2": {"lr": 2}, "PPO_2/r": None},
            [("PPO lr=1", 1), ("PPO/r lr=1", 1), ("PPO lr=2", 2), ("PPO/r lr=2", 2)],
        ),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_an_experiments_runs_differ_only_by_seed(tmp_path, configs, expected):
    assert grouped(tmp_path, configs) == expected


def test_the_rate_that_sb3_logs_is_a_setting(tmp_path):
    def logged(*rates):
        return b"".join(record(scalar("train/learning_rate", step, rate)) for step, rate in enumerate(rates))

    rates = {1: (3e-4, 3e-4), 2: (1e-3, 1e-3), 3: (3e-4, 3e-4, 3e-4), 4: (3e-4, 1e-4), 5: (2e-4, 1e-4)}
    runs = read(tmp_path, {f"PPO_{n}/{EVENTS}": logged(*each) for n, each in rates.items()}).runs
    names = [run.experiment.removeprefix("PPO learning_rate=") for run in runs]
    assert names == ["0.0003", "0.001", "0.0003", "schedule", "schedule"]


def test_zoo_folders_differ_by_their_config_and_their_budget(tmp_path):
    files = {}
    for n, (gamma, budget) in enumerate([(0.9, -1), (0.9, -1), (0.8, -1), (0.9, 50)], 1):
        args = {"algo": "ppo", "env": "A-v0", "seed": 100 * n, "n_timesteps": budget, "log_folder": f"l{n}"}
        files[f"ppo/A-v0_{n}/0.monitor.csv"] = f"r,l,t\n{n},1,1\n"
        files[f"ppo/A-v0_{n}/A-v0/args.yml"] = json.dumps(args)
        files[f"ppo/A-v0_{n}/A-v0/config.yml"] = json.dumps({"gamma": gamma, "n_timesteps": 10})
    names = [run.experiment.removeprefix("ppo/A-v0 ") for run in read(tmp_path, files).runs]
    assert names == [
        *["gamma=0.9 n_timesteps=10"] * 2,
        "gamma=0.8 n_timesteps=10",
        "gamma=0.9 n_timesteps=50",
    ]


def test_a_folders_settings_file_is_of_its_last_training(tmp_path):
    files = {f"a/{EVENTS}": ramp([1, 2]), f"a/{LATER_EVENTS}": ramp([1, 2]), "a/params.json": '{"lr": 2}'}
    assert [run.hyperparams for run in read(tmp_path, files).runs] == [{}, {"lr": 2}]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_tables_further_columns_tell_its_runs_apart(tmp_path, suffix):
    rows = [
        {"name": "a", "seed": seed, "lr": lr, "net": net, "row": step, "tag": "r", "step": step, "value": lr}
        for seed, lr, net in [(0, 0.1, "s"), (0, 0.2, "s"), (1, 0.1, "s"), (2, 0.1, "l")]
        for step in (1, 2)
    ]
    getattr(pd.DataFrame(rows), f"to_{suffix}")(tmp_path / f"runs.{suffix}")
    found = read_folder(tmp_path)["r"].groupby(["name", "n_simu"])["y"].agg(list)
    assert {(frozenset(name.split()), seed): values for (name, seed), values in found.items()} == {
        (frozenset(["a", "lr=0.1", "net=s"]), 0): [0.1, 0.1],
        (frozenset(["a", "lr=0.2", "net=s"]), 0): [0.2, 0.2],
        (frozenset(["a", "lr=0.1", "net=s"]), 1): [0.1, 0.1],
        (frozenset(["a", "lr=0.1", "net=l"]), 2): [0.1, 0.1],
    }


def test_settings_that_a_wide_table_holds_past_the_limit_are_named(tmp_path):
    columns = {f"c{number}": 1 for number in range(32)} | {"lr": [1, 2], "tag": "r", "step": 1, "value": 0}
    (warning,) = read(tmp_path, {"a.csv": pd.DataFrame(columns).to_csv(index=False)}).warnings
    assert "only 32 further columns are read as settings, and not lr." in warning


def test_a_setting_whose_run_ended_early_still_parts_a_table(tmp_path):
    rows = [(1, 1), (2, 5), (2, 9), (3, 6), (3, 8)]
    table = "lr,tag,step,value\n" + "".join(f"{lr},r,{step},0\n" for lr, step in rows)
    assert [run.experiment for run in read(tmp_path, {"a.csv": table}).runs] == ["a lr=1", "a lr=2", "a lr=3"]


def test_a_column_that_numbers_a_tables_runs_makes_seeds_of_them(tmp_path):
    table = pd.DataFrame({"trial": [0, 0, 1, 1], "tag": "r", "step": [1, 2, 1, 2], "value": [1, 2, 3, 4]})
    odd = {"list": [[1]] * 4, "struct": [{"a": 1}] * 4, "none": None, "when": pd.Timestamp(0), "flag": True}
    table.assign(**odd).to_parquet(tmp_path / "a.parquet")
    runs = [(run.experiment, run.seed, run.points["r"]) for run in read(tmp_path).runs]
    assert runs == [("a", 0, [(1, 1), (2, 2)]), ("a", 1, [(1, 3), (2, 4)])]


def test_tables_with_no_names_are_grouped_by_their_folders(tmp_path):
    folders = ("fast/0", "fast/1", "slow/0")
    runs = read(
        tmp_path, {f"{each}/data.csv": f"tag,step,value\nr,1,{n}\n" for n, each in enumerate(folders)}
    ).runs
    assert [(run.experiment, run.seed) for run in runs] == [
        ("fast/data", 0),
        ("fast/data", 1),
        ("slow/data", 0),
    ]


def test_a_mapping_stands_over_settings_and_says_so(tmp_path):
    assert grouped(tmp_path, {"a": {"lr": 1}, "b": {"lr": 2}}, mapping={"m": ["a", "b"]}) == [
        ("m", 0),
        ("m", 1),
    ]
    assert "settings differ" in read(tmp_path, mapping={"m": ["a", "b"]}).warnings[0]


def test_child_folders_share_a_family(tmp_path):
    runs = read(tmp_path, {f"{folder}/{EVENTS}": ramp([1]) for folder in ("a", "a/r_eval", "b")}).runs
    assert [run.family for run in runs] == ["a", "a", None]


def test_a_mapping_numbers_seeds_by_position(tmp_path):
    files = {
        f"x/{EVENTS}": ramp([1]),
        f"x/{LATER_EVENTS}": ramp([2]),
        f"y/{EVENTS}": ramp([3]),
        f"z/{EVENTS}": ramp([4]),
    }
    logs = read(tmp_path, files, mapping={"mine": [f"x/{LATER_EVENTS}", "y", f"x/{EVENTS}", "absent"]})
    found = {(run.experiment, run.seed): run.points["r"][0][0] for run in logs.runs}
    assert found == {("mine", 0): 2, ("mine", 1): 3, ("mine", 2): 1, ("z", 0): 4}
    assert logs.warnings == ["absent: the mapping names it, but the upload does not hold it"]


def test_a_folder_as_frames_by_tag(tmp_path):
    write(
        tmp_path, {f"ppo/0/{EVENTS}": ramp([1, 2]) + ramp([1], "loss"), f"ppo/1/{EVENTS}": ramp([3, 4])[:-1]}
    )
    with pytest.warns(UserWarning, match="cut short"):
        frames = read_folder(tmp_path)
    assert list(frames) == ["loss", "r"]
    assert frames["r"].to_dict("list") == {
        "name": ["ppo"] * 3,
        "n_simu": [0, 0, 1],
        "x": [1, 2, 3],
        "y": [1, 2, 3],
    }
    write(tmp_path, {f"other/{EVENTS}": ramp([9])})
    mapped = read_folder({"a": [tmp_path / "other" / EVENTS, tmp_path / "ppo/0"]})
    assert mapped["r"].sort_values("x").values.tolist() == [["a", 1, 1, 1], ["a", 1, 2, 2], ["a", 0, 9, 9]]


@pytest.mark.parametrize(
    ("tags", "guess"),
    [
        (["eval/mean_reward", "rollout/ep_rew_mean"], "rollout/ep_rew_mean"),
        (["charts/episodic_length", "charts/episodic_return"], "charts/episodic_return"),
        (["reward", "raw/gen/rollout/ep_rew_mean"], "raw/gen/rollout/ep_rew_mean"),
        (["max_score", "reward_std", "average_score"], "average_score"),
        (["loss"], None),
    ],
)
def test_return_tag_guess(tags, guess):
    assert guess_return_tag(tags) == guess
