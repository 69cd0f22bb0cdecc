"""Hyperparameters that a submission names. The built-in ones are data of `rldeck.spec`."""
