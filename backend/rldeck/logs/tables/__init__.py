"""Logs in rows and columns: monitor files, progress files and exported tables."""
