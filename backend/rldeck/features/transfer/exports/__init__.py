"""Runs as files to take away."""
