"""Learners own the parameters and the optimiser: they act and they update."""
