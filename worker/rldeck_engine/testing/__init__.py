"""What a user's tests can ask of their own algorithm."""

from rldeck_engine.testing.checks import check_algorithm

__all__ = ["check_algorithm"]
