"""Each library's folders, as its source lays them out. Seeds are pooled, and nothing else is."""

import json

import pytest
import yaml
from tensorboardX.summary import text

from rldeck.features.compare.measures import Measure
from rldeck.logs.return_tags import guess_return_tag
from tests.logs.files import EVENTS, ramp, read, record, summary

TIMES = ("2024-05-01_10-00-00", "2024-05-01_11-30-00", "2024-05-02_09-00-00")
TRAININGS = list(zip(TIMES, (3, 7, 3), (0.1, 0.1, 0.2), strict=True))
"""Two seeds of one learning rate and one of another."""


def logged_text(tag, content):
    value = text(tag, content).value[0].SerializeToString()
    event = summary(0)
    event.summary.value.add().ParseFromString(value)
    return record(event)


def rllib(time, seed, lr):
    folder = f"PPO/PPO_CartPole-v1_a1b2c_0000{seed}_{seed}_lr={lr:.4f},seed={seed}_{time}"
    config = json.dumps({"env": "CartPole-v1", "lr": lr, "seed": seed})
    return {f"{folder}/{EVENTS}": ramp([1], "ray/tune/episode_reward_mean"), f"{folder}/params.json": config}


def rllib_without_tune(time, seed, lr):
    result = {"timesteps_total": 1, "training_iteration": 1, "episode_reward_mean": 1}
    return {
        f"PPO_Ant-v4_{time}x_7kq2ab/result.json": json.dumps(result | {"config": {"lr": lr, "seed": seed}})
    }


def ml_agents(time, seed, lr):
    run_id = f"ball_{TIMES.index(time) + 1}"
    config = {
        "behaviors": {"3DBall": {"trainer_type": "ppo", "hyperparameters": {"lr": lr}}},
        "env_settings": {"seed": seed, "base_port": 5000 + seed},
        "checkpoint_settings": {"run_id": run_id, "results_dir": "results"},
    }
    shown = logged_text("Hyperparameters", f"\ttrainer_type:\tppo\n\thyperparameters:\t\n\t  lr:\t{lr}")
    return {
        f"results/{run_id}/3DBall/{EVENTS}": shown + ramp([1], "Environment/Cumulative Reward"),
        f"results/{run_id}/configuration.yaml": yaml.dump(config),
        f"results/{run_id}/run_logs/timers.json": "{\n}",
    }


def rl_games(time, seed, lr):
    folder = f"runs/Ant_{time[8:].replace('_', '-')}"
    config = {"seed": seed, "train": {"params": {"seed": seed, "config": {"lr": lr}}}}
    return {
        f"{folder}/summaries/{EVENTS}": ramp([1], "rewards/step"),
        f"{folder}/config.yaml": yaml.dump(config),
    }


def rl_games_in_isaac_lab(time, seed, lr):
    agent = {"params": {"seed": seed, "config": {"lr": lr, "full_experiment_name": time, "train_dir": time}}}
    return {
        f"ant/{time}/summaries/{EVENTS}": ramp([1], "rewards/step"),
        f"ant/{time}/params/agent.yaml": yaml.dump(agent),
        f"ant/{time}/params/env.yaml": yaml.dump({"seed": seed, "log_dir": time, "ids": slice(None)}),
    }


def skrl_in_isaac_lab(time, seed, lr):
    agent = {"seed": seed, "agent": {"lr": lr, "experiment": {"directory": "x", "experiment_name": time}}}
    return {
        f"{time}_ppo_torch/{EVENTS}": ramp([1], "Reward / Total reward (mean)"),
        f"{time}_ppo_torch/params/agent.yaml": yaml.dump(agent),
    }


def tianshou(time, seed, lr):
    args = f"Namespace(task='Ant-v4', seed={seed}, lr={lr}, net=<class 'Net'>, most=np.float32(1.0))"
    folder = f"log/Ant-v4/ppo/{seed}/{time[2:].replace('-', '').replace('_', '-')}"
    return {f"{folder}/{EVENTS}": logged_text("args", args) + ramp([1], "test/returns_stat/mean")}


def spinning_up(time, seed, lr):
    folder = f"data/vpg/{time}-vpg_s{seed}"
    config = {
        "ac_kwargs": {},
        "env_fn": f"<function <lambda> at 0x7f{seed}>",
        "logger": {f"<spinup.utils.logx.EpochLogger object at 0x7f{seed}>": {"first_row": True}},
        "logger_kwargs": {"output_dir": folder},
        "lr": lr,
        "seed": seed,
    }
    progress = "Epoch\tAverageEpRet\tTotalEnvInteracts\n0\t1\t4000\n"
    return {f"{folder}/progress.txt": progress, f"{folder}/config.json": json.dumps(config)}


@pytest.mark.parametrize(
    ("tool", "name", "return_tag"),
    [
        (rllib, "PPO_CartPole-v1", "ray/tune/episode_reward_mean"),
        (rllib_without_tune, "PPO_Ant-v4", "episode_reward_mean"),
        (ml_agents, "ball", "Environment/Cumulative Reward"),
        (rl_games, "Ant", "rewards/step"),
        (rl_games_in_isaac_lab, "ant", "rewards/step"),
        (skrl_in_isaac_lab, "ppo_torch", "Reward / Total reward (mean)"),
        (tianshou, "ppo", "test/returns_stat/mean"),
        (spinning_up, "vpg", "AverageEpRet"),
    ],
)
def test_a_tools_settings_divide_its_runs_and_give_their_seeds(tmp_path, tool, name, return_tag):
    logs = read(tmp_path, {path: content for each in TRAININGS for path, content in tool(*each).items()})
    names = [(run.experiment.split()[0], run.experiment.rpartition("lr=")[2], run.seed) for run in logs.runs]
    assert sorted(names) == [(name, "0.1", 3), (name, "0.1", 7), (name, "0.2", 3)]
    assert len({run.experiment for run in logs.runs}) == 2
    assert {guess_return_tag(run.series) for run in logs.runs} == {return_tag}
    assert logs.warnings == []


MANAGERS = [f"manager_data/PPO_{time}_ab12cd3{n}" for n, time in enumerate(TIMES)]
TRIAL = "PPO_Ant-v4_a1b2c_0000{0}_{0}_{1}_" + TIMES[0]


@pytest.mark.parametrize(
    ("tag", "folders"),
    [
        ("eprewmean", {"b32-0": ("b32", 0), "b32-1": ("b32", 1), "b128-0": ("b128", 0)}),
        ("r", {"calm-lake-1": ("calm-lake-1", 0), "calm-lake-2": ("calm-lake-2", 0)}),
        ("AverageEpRet", {"ppo/ppo_s0": ("ppo", 0), "ppo/ppo_s10": ("ppo", 10)}),
        ("test/reward", {"a/ppo/1/240501-100000": ("ppo", 1), "a/ppo/2/240501-110000": ("ppo", 2)}),
        ("test/reward", {"mine/exp_seed=42": ("mine", 42), "mine/exp_seed=43": ("mine", 43)}),
        ("episode_rewards", {f"{MANAGERS[0]}/tensorboard/{n}": ("PPO", n) for n in (0, 1)}),
        ("ray/tune/done", {TRIAL.format(n, f"lr=1,seed={n}"): ("PPO_Ant-v4_lr=1", n) for n in (4, 5)}),
        ("ray/tune/done", {TRIAL.format(n, "lr=0.0000"): (TRIAL.format(n, "lr=0.0000"), 0) for n in (4, 5)}),
    ],
    ids=[
        "baselines",
        "no-baselines",
        "spinning-up",
        "tianshou",
        "tianshou-2",
        "rlberry",
        "tune",
        "tune-unsure",
    ],
)
def test_folders_with_no_settings_are_pooled_only_by_their_seeds(tmp_path, tag, folders):
    runs = read(tmp_path, {f"{folder}/{EVENTS}": ramp([1], tag) for folder in folders}).runs
    assert {run.source: (run.experiment, run.seed) for run in runs} == folders


def test_runs_that_only_a_time_tells_apart_stay_apart_and_the_report_says_why(tmp_path):
    folders = [f"{time[2:]}-123456_PPO" for time in TIMES]
    logs = read(
        tmp_path, {f"{folder}/{EVENTS}": ramp([1], "Reward / Total reward (mean)") for folder in folders}
    )
    assert [run.experiment for run in logs.runs] == folders
    assert "nothing shows that they differ only by seed" in logs.notes[0]


def test_rlberrys_table_holds_a_run_for_each_fit_and_none_counts_twice(tmp_path):
    rows = [(tag, fit, step) for fit in (0, 1) for tag in ("r", "loss") for step in (1, 2)]
    table = "name,tag,value,dw_time_elapsed,global_step\n"
    table += "".join(f"PPO,{tag},{fit},{step + fit / 10},{step}\n" for tag, fit, step in rows)
    files = {f"{manager}/data.csv": table for manager in MANAGERS[:2]}
    files |= {
        f"{MANAGERS[1]}/tensorboard/{fit}/{EVENTS}": ramp([1, 2]) + ramp([1, 2], "loss") for fit in (0, 1)
    }
    runs = read(tmp_path, files).runs
    names = [f"{manager.partition('/')[2]}/PPO" for manager in MANAGERS[:2]]
    assert sorted((run.experiment, run.seed) for run in runs) == [(name, n) for name in names for n in (0, 1)]
    assert runs[-1].points == {tag: [(1, 1), (2, 1)] for tag in ("r", "loss")}


def test_progress_files_that_name_their_seeds_are_a_run_each(tmp_path):
    runs = read(tmp_path, {f"ppo_seed{n}.csv": f"step,r\n1,{n}\n" for n in (3, 4)}).runs
    assert [(run.experiment, run.seed, run.points) for run in runs] == [
        ("ppo", n, {"r": [(1, n)]}) for n in (3, 4)
    ]


def test_tianshous_test_return_is_never_compared_with_a_training_return():
    assert Measure("test/returns_stat/mean").kind != Measure("training/returns_stat/mean").kind
