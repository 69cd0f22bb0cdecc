"""Hyperparameter searches: each trial is an experiment that stays off the list."""
