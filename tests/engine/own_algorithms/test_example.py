"""examples/own_algorithm.py, and the page of the manual that walks through it."""

import re

import pytest

from rldeck_engine import Trainer
from rldeck_engine.envs.tape import Tape
from rldeck_engine.traces.trace import trace_of
from tests.engine.own_algorithms.plugin import EXAMPLE, ROOT, load_example
from tests.engine.training.toys import make_spec

BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "own-algorithm.md").read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_manuals_code_is_the_examples_and_passes_its_own_test():
    *shown, test = BLOCKS
    assert "\n\n".join(shown) in EXAMPLE.read_text()
    names = {"__name__": "manual"}
    exec("\n".join([*shown, test]), names)
    names["test_my_algorithms"]()


def test_both_are_short():
    imports, huber, *reinforce, _ = (block.count("\n") + 2 for block in BLOCKS)
    assert huber < 30
    assert imports + sum(reinforce) < 100


@pytest.mark.parametrize(("delta", "is_the_same"), [(1e6, True), (0.1, False)])
def test_hubers_loss_is_ppos_until_its_delta(delta, is_the_same):
    load_example()
    weights = []
    for algo, own in (("ppo", {}), ("ppo_huber", {"huber_delta": delta})):
        hyperparams = {"n_steps": 64, "n_epochs": 4} | own
        with Trainer(make_spec(algo, steps=64, hyperparams=hyperparams, compute="torch")) as trainer:
            trainer.learn()
            weights.append(trainer.get_parameter_vector())
    assert (weights[0] == pytest.approx(weights[1], abs=1e-6)) == is_the_same


@pytest.mark.parametrize(("algo", "has_critic"), [("reinforce", False), ("ppo_huber", True)])
def test_their_episodes_can_be_inspected(algo, has_critic):
    load_example()
    tape = Tape(in_full=True)
    with Trainer(make_spec(algo, steps=64)) as trainer:
        evaluation = trainer.evaluate(2, tape=tape)
        trace = trace_of(trainer.spec, tape.recording(), 1, trainer.bundle())
    assert trace.series["reward"].sum() == pytest.approx(evaluation.returns[1])
    assert trace.series["probabilities"].argmax(1).tolist() == trace.action.values.tolist()
    assert ("value" in trace.series, trace.notes) == (has_critic, [])
