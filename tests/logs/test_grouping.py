import pytest

from rldeck.logs.frames import read_folder
from rldeck.logs.return_tags import guess_return_tag
from tests.logs.files import EVENTS, LATER_EVENTS, ramp, read, write


@pytest.mark.parametrize(
    "folders",
    [
        {"ppo/0": ("ppo", 0), "ppo/42": ("ppo", 42), "dqn/0": ("dqn", 0)},
        {"logs/ppo/seed_1/tb": ("ppo", 1), "logs/ppo/seed2/tb": ("ppo", 2)},
        {"tb/PPO_1": ("PPO", 1), "tb/PPO_2": ("PPO", 2), "tb/A2C_1": ("A2C", 1)},
        {"small/3/PPO_1": ("small/PPO", 3), "small/4/PPO_1": ("small/PPO", 4)},
        {"a_lr_1_seed_10": ("a_lr_1", 10), "a_lr_1_seed_0": ("a_lr_1", 0), "a_lr_2_seed_0": ("a_lr_2", 0)},
        {"seed=1,lr=3": ("lr=3", 1), "x-seed5-big": ("x-big", 5)},
        {"Ant-v4__sac__1__1700000000": ("Ant-v4__sac", 1), "Ant-v4__sac__1__1700000009": ("Ant-v4__sac", 0)},
        {"Ant/PPO_1": ("Ant/PPO", 1), "Hopper/PPO_1": ("Hopper/PPO", 1), "Hopper/SAC_1": ("SAC", 1)},
        {"x/version_0": ("x/version_0", 0), "x/version_1": ("x/version_1", 0)},
        {
            "PPO_1": ("PPO", 1),
            "PPO_1/r_eval": ("PPO/r_eval", 1),
            "PPO_2": ("PPO", 2),
            "PPO_2/r_eval": ("PPO/r_eval", 2),
        },
        {"ppo": ("ppo", 0), "ppo/1": ("ppo", 1)},
        {".": ("imported", 0), "7": ("imported", 7), "ppo": ("ppo", 0)},
    ],
)
def test_folders_become_experiments_and_seeds(tmp_path, folders):
    runs = read(tmp_path, {f"{folder}/{EVENTS}": ramp([1]) for folder in folders}).runs
    assert {run.source: (run.experiment, run.seed) for run in runs} == folders


@pytest.mark.parametrize(
    ("folders", "doubted"),
    [
        (["batch_32", "batch_64", "batch_128"], ["batch_32 to batch_128"]),
        (["PPO_1", "PPO_2", "PPO_4", "A2C_90"], []),
        (["ppo_seed_32", "ppo_seed_64"], []),
        (["ppo/32", "ppo/64"], []),
    ],
)
def test_numbers_that_may_be_settings_and_not_seeds_are_warned_of(tmp_path, folders, doubted):
    logs = read(tmp_path, {f"{folder}/{EVENTS}": ramp([1]) for folder in folders})
    assert [warning.partition(":")[0] for warning in logs.warnings] == doubted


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
