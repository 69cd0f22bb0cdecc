"""Showing a run's images, videos, histograms and texts."""
