"""Uploads of logs and models, and how they become runs."""
