import pytest

from rldeck.logs.configs import labelled, labels_of, settings_key

IDENTITY = """seed env_seed env_kwargs.seed name run_name exp_name run.name runId trial_id uuid
log_dir logdir output_dir save_path model_save_path tensorboard_log logging.save_dir path timestamp start_time
checkpoint_dir wandb_project_name date created_at host hostname pid device"""
SETTINGS = """lr env_name env_id env.name policy_name model.name model.path total_timesteps time_limit
data.path load_path pretrained_model_path num_seeds seed_steps start_date env_kwargs.start_time goal_dir rank
data_path task_id learning_starts model_path checkpoint_path ckptPath checkpoint.path model_file
base_model_dir resume.run_id pretrained.checkpoint_dir"""


@pytest.mark.parametrize("key", [*IDENTITY.split(), *SETTINGS.split()])
def test_only_keys_that_identify_a_run_are_left_out(key):
    first, second = ({"gamma": 0.9, key: value} for value in ("a", "b"))
    assert (settings_key(first) == settings_key(second)) == (key in IDENTITY.split())


@pytest.mark.parametrize(
    ("file", "is_own"),
    [
        ("logs/{seed}/model.zip", True),
        ("models/ppo-{seed}.zip", True),
        ("models/ppo_seed_{seed}.zip", True),
        ("models/step_{seed}.zip", False),
        ("models/ppo-{seed}0/model.zip", False),
    ],
)
def test_a_model_file_that_is_named_after_its_run_is_no_setting(file, is_own):
    config = {"run_name": "ppo-{seed}", "log_dir": "logs/{seed}/", "model_path": file}
    first, second = ({k: v.format(seed=seed) for k, v in config.items()} | {"seed": seed} for seed in (1, 2))
    assert (settings_key(first) == settings_key(second)) == is_own


def test_spellings_of_one_setting_are_equal():
    nested = {"net": {"sizes": (64, 64)}, "lr": 3e-4, "fn": "<function f at 0x7f01>", "clip": None}
    flat = {"lr": "3e-4", "net/sizes": [64.0, 64.0], "fn": "<function f at 0x7fee>"}
    assert settings_key(nested) == settings_key(flat)
    assert settings_key({"seed": 1}) == settings_key(None) == ""


@pytest.mark.parametrize(
    ("configs", "labels"),
    [
        ([{"lr": 1, "seed": 0}, {"lr": 1, "seed": 1}], ["", ""]),
        ([{"lr": 0.1, "n": 2}, {"lr": 0.01, "n": 2}, None], ["lr=0.1", "lr=0.01", ""]),
        ([{"a": {"lr": 1}, "n": 1}, {"a": {"lr": 2}}], ["lr=1 n=1", "lr=2 n=null"]),
        ([{"a.lr": 1, "b.lr": 1}, {"a.lr": 2, "b.lr": 2}], ["a.lr=1 b.lr=1", "a.lr=2 b.lr=2"]),
        ([dict.fromkeys("abcde", 1), dict.fromkeys("abcde", 2)], ["a=1 b=1 c=1", "a=2 b=2 c=2"]),
        ([{"k": "a" + "x" * 50}, {"k": "b" + "x" * 50}], [f"k=…{'x' * 40}#1", f"k=…{'x' * 40}#2"]),
    ],
)
def test_labels_name_what_differs(configs, labels):
    assert labels_of(configs) == labels


def test_a_long_name_keeps_its_label():
    assert labelled("x" * 200, "lr=1") == "x" * 195 + " lr=1"
