"""Requests and answers, each defined once for the server and the client, in a module per feature.

Requests are checked with `rldeck.spec`. Answers need pydantic alone, so the client loads only those.
"""
