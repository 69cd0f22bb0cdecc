"""Scoring a checkpoint on demand."""
