"""Callbacks: evaluation, checkpoints, early stopping, and users' own."""

from rldeck_engine.callbacks.base import Callback

__all__ = ["Callback"]
