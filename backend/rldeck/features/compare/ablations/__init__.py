"""Scores against the one or two settings that were varied."""
