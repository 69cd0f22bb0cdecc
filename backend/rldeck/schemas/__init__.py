"""Requests and answers, as the server and the client both know them. They need no SQL and no FastAPI."""
