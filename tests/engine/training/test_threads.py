"""A run on torch computes on its spec's threads, and leaves the caller's as they were."""

import numpy as np
import pytest
import torch

from rldeck.spec import BUILT_IN_ALGORITHMS
from rldeck_engine import Callback
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.nets.threads import torch_threads
from tests.engine.training.toys import small_trainer

PIXELS = {"env_id": "toys/Cue-v0", "env_kwargs": {"obs": "image"}}


class Counting(Callback):
    every = 1

    def __init__(self):
        self.seen = set()

    def on_step(self, trainer):
        self.seen.add(torch.get_num_threads())


@pytest.mark.parametrize(
    ("fields", "threads"), [(PIXELS, 3), (PIXELS | {"threads": 2}, 2), ({"compute": "torch"}, 1)]
)
def test_auto_gives_a_large_network_the_threads_that_torch_has(fields, threads):
    counting = Counting()
    with torch_threads(3), small_trainer("ppo", hooks=[counting], **fields) as trainer:
        trainer.learn(steps=3)
        assert (trainer.spec.threads, counting.seen, torch.get_num_threads()) == (threads, {threads}, 3)


def test_a_resume_goes_on_with_the_threads_that_the_run_began_with(tmp_path):
    with (
        small_trainer("ppo", 64, threads=2, **PIXELS) as whole,
        small_trainer("ppo", 64, threads=2, **PIXELS) as first,
        small_trainer("ppo", 64, threads=1, **PIXELS) as second,
    ):
        whole.learn()
        first.learn(steps=40)
        first.save_state(tmp_path / "state")
        second.load_state(tmp_path / "state")
        second.learn()
        assert second.spec.threads == 2
        np.testing.assert_array_equal(second.get_parameter_vector(), whole.get_parameter_vector())


def test_the_fused_learner_says_that_it_uses_one():
    with small_trainer("ppo", threads=2) as trainer:
        assert "The spec asks for 2 threads, but the fused learner uses one." in trainer.notes


def test_the_spec_knows_which_algorithms_have_a_fused_update():
    for name, hyperparams in BUILT_IN_ALGORITHMS.items():
        assert hyperparams.has_fused_update == (definition_of(name).fused is not None), name
