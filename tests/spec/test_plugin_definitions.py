"""The definitions of a plugin's algorithm that are refused, each with the thing at fault."""

from typing import Any

import numpy as np
import pytest
from pydantic import BaseModel, Field, computed_field, field_validator

from rldeck.spec import Count, DefinitionError, Hyperparams, OffPolicyHyperparams, Schedule, define_algorithm
from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck.spec.plugins.definition import DEFINED


class Implementation:
    pass


def model(base=Hyperparams, **fields):
    namespace = {"__module__": __name__, "__annotations__": {name: each[0] for name, each in fields.items()}}
    return type("Mine", (base,), namespace | {name: each[1] for name, each in fields.items() if each[1:]})


class Doubling(Hyperparams):
    size: int = 1

    @field_validator("size")
    @classmethod
    def double(cls, size):
        return 2 * size


class Computing(Hyperparams):
    @computed_field
    def size(self) -> int:
        return 1


class Tree(BaseModel):
    children: list["Tree"] = []


class Arbitrary(Hyperparams, arbitrary_types_allowed=True):
    mask: np.ndarray | None = None


class Both(PPOHyperparams, OffPolicyHyperparams):
    pass


@pytest.mark.parametrize(
    ("name", "hyperparams", "message"),
    [
        ("ppo", Hyperparams, "ppo is a built-in algorithm"),
        ("t-d3", Hyperparams, "td3 is a built-in algorithm"),
        ("My Algo", Hyperparams, "'My Algo' is not"),
        ("mine", Tree, "Tree is not"),
        ("mine", model(size=(int,)), "Mine.size needs a default"),
        ("mine", model(size=(Count, 0)), "size: Must be at least 1, not 0"),
        ("mine", model(n_envs=(int, 0)), "n_envs: Must be at least 1, not 0"),
        ("mine", model(kinds=(set[int], frozenset())), "Mine.kinds has a type that a spec cannot hold"),
        ("mine", model(tree=(Tree | None, None)), "Tree.children holds a value of its own class"),
        ("mine", model(size=(int, Field(1, alias="n"))), "Mine.size must be stored under its own name"),
        ("mine", model(PPOHyperparams, clip_range=(float, 0.1)), "Mine.clip_range is read by the code of"),
        ("mine", model(n_timesteps=(int, 1)), "Mine.n_timesteps has the name of a setting"),
        ("mine", model(loss=(Any, len)), "Mine.loss has a default that is code"),
        ("mine", model(rate=(Schedule, Field(1.0, le=2))), "Mine.rate takes no bounds"),
        ("mine", Arbitrary, "Arbitrary.mask has a type that a spec cannot hold"),
        ("mine", Doubling, "size: A validator of the plugin changes it again"),
        ("mine", Computing, "Computing.size is computed"),
        ("mine", Both, "PPOHyperparams or OffPolicyHyperparams, but not both"),
        ("mine", type("Mine", (Hyperparams,), {"action_spaces": ("Box",)}), "Mine.action_spaces must be"),
        ("mine", type("Mine", (Hyperparams,), {"search_space": {"lr": [1]}}), "search_space has 'lr'"),
    ],
)
def test_a_definition_is_refused_with_the_thing_at_fault(name, hyperparams, message):
    with pytest.raises(DefinitionError) as refusal:
        define_algorithm(name, hyperparams, Implementation)
    assert message in str(refusal.value)
    assert name not in DEFINED
