"""A run's checkpoints, and their models as downloads."""
