"""rldeck: a self-hosted workbench for reinforcement-learning experiments."""

__version__ = "0.1.0"
