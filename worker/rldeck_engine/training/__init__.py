"""A run: the trainer, its callbacks, evaluation, saved state, and the policy that comes of it."""
