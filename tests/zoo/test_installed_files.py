"""Every entry of the installed RL Zoo."""

import numpy as np
import pytest
import yaml

from rldeck.spec import BUILT_IN_ALGORITHMS, SpecError, list_presets, resolve
from rldeck.zoo import from_zoo, to_zoo
from rldeck_engine import Trainer
from tests.spec.peers import SB3_ALGOS
from tests.support.catalogues import build_catalogue

STANDS_FOR = {"atari": "PongNoFrameskip-v4", "default": "Unlisted-v0"}
BRIEF = {"learning_starts": 6, "buffer_size": 64, "train_freq": 2, "n_envs": 1, "batch_size": 4}
BRIEF |= {"n_epochs": 1, "n_critic_updates": 1, "n_delta": 2}


@pytest.fixture(scope="module")
def converted(zoo_files):
    """By algorithm and key: the entry, and its conversion or refusal."""
    results = {}
    for algo, raw in zoo_files.items():
        for key, entry in yaml.safe_load(raw).items():
            # One entry at a time, since reading a whole file 40 times is slow.
            alone = yaml.safe_dump({key: entry}).encode()
            try:
                results[algo, key] = entry, from_zoo(alone, algo, STANDS_FOR.get(key, key))
            except SpecError as error:
                results[algo, key] = entry, error
    return results


@pytest.fixture(scope="module")
def accepted(converted):
    return {key: pair for key, pair in converted.items() if not isinstance(pair[1], SpecError)}


def test_only_entries_that_name_foreign_code_are_refused(converted, accepted):
    refused = {key: str(error) for key, (_, error) in converted.items() if key not in accepted}
    assert list(refused) == [("sac", "CarRacing-v3"), ("tqc", "CarRacing-v0")]
    assert all("'ae.wrapper.AutoencoderWrapper' names code" in reason for reason in refused.values())
    assert len(converted) >= 276


def test_no_file_is_left_out(zoo_folder):
    assert {path.stem for path in zoo_folder.glob("*.yml")} == {*SB3_ALGOS, "her"}


def test_the_file_of_hindsight_replay_gives_the_algorithms_that_it_wraps(zoo_folder):
    raw = (zoo_folder / "her.yml").read_bytes()
    for env_id, entry in yaml.safe_load(raw).items():
        spec = from_zoo(raw, "her", env_id).spec
        assert (spec.algo, spec.hyperparams.her.n_sampled_goal) == (entry["model_class"], 4)
        assert spec.hyperparams.gamma == entry["gamma"]
    with pytest.raises(SpecError, match="no algorithm"):
        from_zoo(b"gamma: 0.9", "her", "parking-v0")


def test_whole_files_give_the_same(zoo_files, accepted):
    for algo, raw in zoo_files.items():
        for key in ("default", "atari" if algo in ("ppo", "a2c", "dqn", "qrdqn") else "AntBulletEnv-v0"):
            assert from_zoo(raw, algo, STANDS_FOR.get(key, key)).spec == accepted[algo, key][1].spec


def test_no_key_is_lost(accepted):
    for entry, conversion in accepted.values():
        values = conversion.spec.hyperparams.model_dump(mode="json") | {
            "n_timesteps": conversion.spec.n_timesteps
        }
        assert entry.keys() <= values.keys()
        numbers = {key: value for key, value in entry.items() if type(value) in (int, float)}
        assert {key: values[key] for key in numbers} == numbers


def test_the_tuned_presets_are_these_entries(accepted):
    tuned = [preset for preset in list_presets() if preset.name == "tuned"]
    presets = [preset for preset in tuned if (preset.algo, preset.env_id) in accepted]
    assert len(presets) > 100
    for preset in presets:
        theirs = accepted[preset.algo, preset.env_id][1].spec
        policy = {"policy": theirs.hyperparams.policy}
        ours = resolve({"algo": preset.algo, "env_id": theirs.env_id, "hyperparams": policy}).spec
        assert (ours.n_timesteps, ours.hyperparams) == (theirs.n_timesteps, theirs.hyperparams)


def test_each_is_written_back_as_it_was_read(accepted):
    for _, conversion in accepted.values():
        written = to_zoo(conversion.spec)
        assert written.warnings == []
        assert from_zoo(written.yaml.encode(), conversion.spec.algo).spec == conversion.spec


@pytest.mark.parametrize("algo", SB3_ALGOS)
@pytest.mark.slow
def test_each_whose_environment_is_installed_trains(algo, accepted):
    catalogue = build_catalogue()
    model = BUILT_IN_ALGORITHMS[algo]
    brief = {key: value for key, value in BRIEF.items() if key in model.model_fields}
    brief |= {"n_steps": 4} if model().rollout_size else {}
    trained = 0
    for (entry_algo, key), (_, conversion) in accepted.items():
        if entry_algo != algo or conversion.spec.env_id not in catalogue.environments:
            continue
        submission = conversion.submission | {"n_timesteps": 12, "eval_freq": 0, "n_final_episodes": 0}
        submission["hyperparams"] = submission["hyperparams"] | brief
        # These learn from finished episodes only.
        if getattr(conversion.spec.hyperparams, "her", None) or "n_delta" in brief:
            submission["env_kwargs"] = {"max_episode_steps": 3}
        trainer = Trainer(resolve(submission, catalogue).spec, seed=0)
        try:
            before = trainer.get_parameter_vector()
            assert trainer.learn().finished, key
            assert trainer.algorithm.n_updates, key
            # Three steps often earn every candidate the same.
            assert "n_delta" in brief or not np.array_equal(trainer.get_parameter_vector(), before), key
        finally:
            trainer.close()
        trained += 1
    assert trained >= 2
