"""Experiments and their runs: submitting, listing, steering and deleting."""
