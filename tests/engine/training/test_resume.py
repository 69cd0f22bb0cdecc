import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from rldeck.spec import BUILT_IN_ALGORITHMS
from rldeck_engine import Callback, CheckpointError
from rldeck_engine.buffers import stored
from rldeck_engine.training import trainer as trainer_module
from tests.engine.training.resuming import CASES, NAMES, PAUSE_AT, TORCH_ONLY, build, finish
from tests.engine.training.toys import curves, small_trainer


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """Each case paused here and finished in one other process, with the two halves' curves joined."""
    folder, first_halves = tmp_path_factory.mktemp("states"), {}
    for name in NAMES:
        with build(name) as trainer:
            assert not trainer.learn(steps=PAUSE_AT).finished
            trainer.save_state(folder / f"{name}.state")
            first_halves[name] = curves(trainer)
    command = [sys.executable, "-m", "tests.engine.training.resuming", folder]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[3])
    outcomes = {name: json.loads((folder / f"{name}.json").read_text()) for name in NAMES}
    for name, outcome in outcomes.items():
        outcome["curves"] = joined(first_halves[name], outcome["curves"])
    return outcomes


def joined(first, second):
    return {tag: first.get(tag, []) + second.get(tag, []) for tag in first | second}


@pytest.mark.parametrize("name", NAMES)
def test_a_run_resumed_in_a_new_process_is_the_same_run(resumed, name):
    with build(name) as trainer:
        untrained = trainer.get_parameter_vector()
        straight = finish(trainer)
        assert not np.array_equal(untrained, trainer.get_parameter_vector())
    assert resumed[name] == straight


def test_every_algorithm_has_a_case():
    assert {algo for algo, _, _ in (CASES | TORCH_ONLY).values()} == set(BUILT_IN_ALGORITHMS)


class PauseOften:
    def __init__(self, polls):
        self._polls, self.kept = polls, []

    def poll(self, trainer):
        self._polls -= 1
        return self._polls > 0

    def keep(self, trainer, kind, score):
        self.kept.append((kind, trainer.step, score))


@pytest.mark.parametrize(
    "name", ["ppo-sde", "a2c-episodes", "dqn-prioritized", "td3", "sac-sde", "es-batched"]
)
def test_any_poll_is_a_place_to_resume_from(tmp_path, monkeypatch, name):
    """With no time between polls, pauses also fall inside evaluations and long updates."""
    watcher = PauseOften(10**9)
    with build(f"{name}.fused") as straight:
        expected = straight.learn(watcher)

    monkeypatch.setattr(trainer_module, "POLL_SECONDS", 0)
    logged, kept, pauses = {}, [], 0
    while True:
        with build(f"{name}.fused") as trainer:
            if pauses:
                trainer.load_state(tmp_path / "state")
            supervisor = PauseOften(3 + pauses)  # ever longer, since an abandoned evaluation starts over
            result = trainer.learn(supervisor)
            trainer.save_state(tmp_path / "state")
        logged, kept, pauses = joined(logged, curves(trainer)), kept + supervisor.kept, pauses + 1
        if result.finished:
            break
    assert pauses > 10
    # A resume within the closing evaluations offers the unscored final model again.
    assert (result, logged, list(dict.fromkeys(kept))) == (expected, curves(straight), watcher.kept)
    np.testing.assert_array_equal(trainer.get_parameter_vector(), straight.get_parameter_vector())


def test_other_seeds_give_other_runs():
    first, second = (small_trainer("ppo", seed=seed) for seed in (0, 1))
    assert not np.array_equal(first.get_parameter_vector(), second.get_parameter_vector())
    first.learn(), second.learn()
    assert curves(first)["rollout/ep_len_mean"] != curves(second)["rollout/ep_len_mean"]


def test_a_state_moves_between_learners_with_a_note(tmp_path):
    fused, torch = (small_trainer("sac", compute=compute) for compute in ("fused", "torch"))
    fused.learn(steps=100)
    fused.save_state(tmp_path / "state")
    torch.load_state(tmp_path / "state")
    fused.learn(), torch.learn()
    np.testing.assert_allclose(fused.get_parameter_vector(), torch.get_parameter_vector(), atol=1e-3)
    assert torch.notes == ["The run began on the fused learner, and resumed on the torch one."]


@pytest.mark.parametrize("algo", ["ppo", "dqn", "es"])
def test_an_environment_that_cannot_be_replayed_is_said_so(tmp_path, algo):
    first, second = (small_trainer(algo, env_id="toys/Unrepeatable-v0") for _ in range(2))
    first.learn(steps=43)
    first.save_state(tmp_path / "state")
    second.load_state(tmp_path / "state")
    assert second.learn().finished
    assert "not exact" in second.notes[0]


def test_states_that_do_not_belong_are_refused(tmp_path):
    state = tmp_path / "state"
    trainer = small_trainer("dqn")
    trainer.learn(steps=50)
    trainer.save_state(state)
    with pytest.raises(CheckpointError, match="its seed is 0, and this run's is 1"):
        small_trainer("dqn", seed=1).load_state(state)
    with pytest.raises(CheckpointError, match="its batch_size is 16, and this run's is 8"):
        small_trainer("dqn", hyperparams={"batch_size": 8}).load_state(state)
    with pytest.raises(CheckpointError, match="Resume with the same ones"):
        small_trainer("dqn", hooks=[Callback()]).load_state(state)
    trainer.save_replay_buffer(tmp_path / "buffer")
    with pytest.raises(CheckpointError, match="is not an rldeck training state"):
        trainer.load_state(tmp_path / "buffer")
    state.write_bytes(state.read_bytes()[:-10])
    with pytest.raises(CheckpointError, match="not a whole rldeck training state"):
        trainer.load_state(state)
    trainer.save_state(state, replay_buffer=False)
    with pytest.raises(CheckpointError, match="without its replay buffer"):
        trainer.load_state(state)


def test_a_failed_save_leaves_the_last_state_in_place(tmp_path):
    class Unsaveable(Callback):
        value = 1

        def state_dict(self):
            return {"value": self.value}

    callback = Unsaveable()
    trainer = small_trainer("a2c", hooks=[callback])
    trainer.save_state(tmp_path / "state")
    before = (tmp_path / "state").read_bytes()
    callback.value = object()
    with pytest.raises(CheckpointError, match=r"callbacks.*value"):
        trainer.save_state(tmp_path / "state")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("state", before)]


def test_evaluation_can_be_switched_on_at_a_resume(tmp_path):
    first, second = (small_trainer("a2c", eval_freq=every, n_eval_episodes=1) for every in (0, 50))
    first.learn(steps=120)
    first.save_state(tmp_path / "state")
    second.load_state(tmp_path / "state")
    second.learn()
    assert [step for step, _ in second.writer.series["eval/mean_reward"]] == [150, 200]


@pytest.mark.parametrize("store_once", [False, True])
def test_a_replay_buffer_is_loaded_in_pieces(tmp_path, monkeypatch, store_once):
    hyperparams = {"buffer_size": 100_000, "learning_starts": 0, "optimize_memory_usage": store_once}
    saved, loaded = (small_trainer("dqn", hyperparams=hyperparams) for _ in range(2))
    saved.learn(steps=50)
    buffer = saved.algorithm.buffer
    buffer.rows_added = 99_999
    buffer.state_dict()["rewards"][:, 0] = np.arange(99_999)
    saved.save_state(tmp_path / "state")

    monkeypatch.setattr(stored, "_BYTES_PER_PIECE", 10_000)
    tracemalloc.start()
    try:
        loaded.load_state(tmp_path / "state")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "state").stat().st_size / 8
    np.testing.assert_equal(loaded.algorithm.buffer.state_dict(), buffer.state_dict())
