"""Prepares a data folder, and starts and watches the API and a worker."""
