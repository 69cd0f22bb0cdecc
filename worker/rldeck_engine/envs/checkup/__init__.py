"""Tries an environment out as a training would use it, one instance at a time, and reports on it."""

from rldeck_engine.envs.checkup.report import check_env

__all__ = ["check_env"]
