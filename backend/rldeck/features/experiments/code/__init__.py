"""Showing the code that an experiment is pinned to, and training its spec again on today's."""
