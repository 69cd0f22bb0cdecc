"""Bodies that may be JSON or YAML, whatever the request calls them."""

from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from rldeck.spec import parse_document


async def _document(request: Request) -> dict[str, Any]:
    return await run_in_threadpool(parse_document, await request.body())


async def _raw_body(request: Request) -> bytes:
    return await request.body()


RawBodyDep = Annotated[bytes, Depends(_raw_body)]
DocumentDep = Annotated[dict[str, Any], Depends(_document)]


def document_body(schema: dict[str, Any]) -> dict[str, Any]:
    """The `openapi_extra` of a route that takes a `DocumentDep`."""
    content = {media_type: {"schema": schema} for media_type in ("application/json", "application/yaml")}
    return {"requestBody": {"required": True, "content": content}}


SUBMISSION = {"$ref": "#/components/schemas/Submission"}
GRID = {"$ref": "#/components/schemas/GridRequest"}
