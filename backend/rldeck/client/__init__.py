"""The Python client of the REST API, and the writer for users' own training scripts."""

from rldeck.client.client import Client
from rldeck.client.connection import ApiError, NoServerError
from rldeck.client.writer import Writer

__all__ = ["ApiError", "Client", "NoServerError", "Writer"]
