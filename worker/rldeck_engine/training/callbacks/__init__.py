"""Callbacks: evaluation, checkpoints, early stopping, and the base of users' own."""
