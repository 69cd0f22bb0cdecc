"""Runs that users' own scripts log to."""
