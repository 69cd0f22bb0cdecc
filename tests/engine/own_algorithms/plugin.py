"""The example's classes, unregistered, and variants of them with one mistake."""

import runpy
from pathlib import Path
from types import SimpleNamespace

from rldeck.spec.plugins.definition import DEFINED
from rldeck_engine.nets.architecture import FAMILIES
from rldeck_engine.plugins import ALGORITHMS, register_algorithm

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "own_algorithm.py"


def forget(name):
    ALGORITHMS.pop(name, None)
    FAMILIES.pop(name, None)
    DEFINED.pop(name, None)


def load_example():
    return SimpleNamespace(**runpy.run_path(str(EXAMPLE), run_name="own_algorithm"))


example = load_example()
forget("ppo_huber"), forget("reinforce")


def child(parent, **members):
    return type("Mine", (parent,), {"__module__": __name__, **members})


def register(algorithm=example.Reinforce, networks=example.PolicyNetwork, hyperparams=None):
    hyperparams = hyperparams or example.ReinforceHyperparams
    register_algorithm("mine", hyperparams=hyperparams, networks=networks)(algorithm)
    return "mine"


def remembering(parent=example.Reinforce, **makers):
    """A child whose `__init__` also sets these attributes, each by a function of the instance."""

    def init(self, *arguments):
        parent.__init__(self, *arguments)
        for name, make in makers.items():
            setattr(self, name, make(self))

    return child(parent, __init__=init)
