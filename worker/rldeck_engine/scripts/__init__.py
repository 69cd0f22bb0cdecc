"""What a function that `plugins.register_script` has registered is given, and how its result is measured."""

from rldeck_engine.scripts.run import Predict, Run

__all__ = ["Predict", "Run"]
