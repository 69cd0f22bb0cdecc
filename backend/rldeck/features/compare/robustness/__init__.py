"""Scoring an experiment's models across values of an argument of their environment."""
