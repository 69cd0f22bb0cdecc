import numpy as np
import pandas as pd
import pytest

from rldeck.logs.paths import folder_of
from rldeck.logs.return_tags import guess_return_tag
from tests.logs.files import assert_series_as_expected, expected_of, read, sample, sample_cases

MONITOR_TAGS = {"episode/return", "episode/length", "rollout/ep_rew_mean", "rollout/ep_len_mean"}


@pytest.mark.parametrize("case", sample_cases())
def test_sample_gives_its_expected_result(case):
    expected = expected_of(case)
    runs = {run.source: run for run in read(case).runs}
    assert runs.keys() == expected.get("runs", {}).keys() | set(map(folder_of, expected.get("monitors", {})))
    for source, tags in expected.get("runs", {}).items():
        has_monitors = any(file.kind == "monitor" for file in runs[source].files)
        assert runs[source].arrays.keys() == tags.keys() | (MONITOR_TAGS if has_monitors else set())
        for tag, facts in tags.items():
            assert_series_as_expected(
                runs[source].arrays[tag]["step"], runs[source].arrays[tag]["value"], facts
            )
    for path, facts in expected.get("monitors", {}).items():
        episodes = runs[folder_of(path)].arrays["episode/return"]
        assert episodes["value"].tolist() == facts["rewards"]
        assert episodes["step"][-1] == facts["timesteps"]


@pytest.mark.parametrize(
    ("case", "phrases"),
    [
        ("edge/truncated-tail", ["cut short"] * 3),
        ("edge/corrupt-middle", ["1 damaged record"]),
        ("edge/resume-overlap", ["replaced 5 points"]),
        ("edge/monitor-windows", []),
        ("edge/monitor-appended", ["no header"]),
        ("edge/macos-archive/logs.zip", []),
        ("edge/macos-archive/logs.tar.gz", []),
        ("real/lightning", []),
    ],
)
def test_sample_warns_of_what_it_should(case, phrases):
    warnings = read(sample(case)).warnings
    assert len(warnings) == len(phrases)
    assert all(phrase in warning for phrase, warning in zip(phrases, warnings, strict=True))


@pytest.mark.parametrize(
    ("case", "return_tag", "hyperparams"),
    [
        ("tianshou", "test/reward", {}),
        ("rllib-tune", "ray/tune/episode_reward_mean", {"lr": 0.0001}),
        ("keras-hparams", None, {"dropout": 0.2, "num_units": 200, "optimizer": "adadelta"}),
        ("lightning", None, {"training/max_steps": 100, "optimization/gradient_clip": True}),
        ("torch-3-seeds", "step_rewards_CartPole-v1", {}),
        ("zoo-ppo-acrobot-vecnorm", "rollout/ep_rew_mean", {"gae_lambda": 0.94, "algo": "ppo"}),
    ],
)
def test_return_tag_and_hyperparameters(case, return_tag, hyperparams):
    run = read(sample(f"real/{case}")).runs[0]
    assert guess_return_tag(run.series) == return_tag
    assert run.hyperparams.items() >= hyperparams.items()


def test_progress_file_reads_as_pandas_reads_it():
    file = sample("real/sb2-progress-csv/zoo/ppo/mpi_log/progress.csv")
    frame = pd.read_csv(file).set_index("TimestepsSoFar")
    (run,) = read(file).runs
    assert run.points == {tag: list(frame[tag].items()) for tag in frame}


@pytest.mark.parametrize("case", ["zoo-ppo-cartpole", "zoo-ppo-acrobot-vecnorm", "zoo-sac-pendulum"])
def test_zoo_folder_reads_as_sb3_and_numpy_read_it(case):
    from stable_baselines3.common.monitor import load_results

    root = sample(f"real/{case}")
    (run,) = read(root).runs
    episodes = load_results(str(root / run.source))
    np.testing.assert_allclose(run.arrays["episode/return"]["value"], episodes.r)
    np.testing.assert_array_equal(run.arrays["episode/return"]["step"], episodes.l.cumsum())
    np.testing.assert_allclose(run.arrays["rollout/ep_rew_mean"]["value"], episodes.r.rolling(100, 1).mean())
    evaluations = np.load(root / run.source / "evaluations.npz")
    means = [results.mean() for results in evaluations["results"]]
    np.testing.assert_allclose(run.arrays["eval/mean_reward"]["value"], means, rtol=1e-6)
    np.testing.assert_array_equal(run.arrays["eval/mean_reward"]["step"], evaluations["timesteps"])
    assert run.experiment == run.source.removesuffix("_1")
    assert run.model.env_id == run.env_id
    assert (run.model.normalizer is not None) == ("vecnorm" in case)
