"""Importing event files, logging over HTTP, and charting a long series."""
