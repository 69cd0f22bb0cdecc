"""Reads the event stream."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

Received = tuple[int, str, Any]


@contextmanager
def stream(client: httpx.Client, last_event_id: int | None = None) -> Iterator[Iterator[Received]]:
    """Yields the events, each as its id, kind and data."""
    headers = {} if last_event_id is None else {"Last-Event-ID": str(last_event_id)}
    with client.stream("GET", "/events", headers=headers) as response:
        yield _parse(response.raise_for_status().iter_lines())


def _parse(lines: Iterator[str]) -> Iterator[Received]:
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "event" in fields:
            yield int(fields["id"]), fields.pop("event"), json.loads(fields["data"])
