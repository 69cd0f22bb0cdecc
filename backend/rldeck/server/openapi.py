"""Completes the generated OpenAPI document with what the guards and error handlers do."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from rldeck.schemas.answers.server import Problem
from rldeck.schemas.requests.grids import GridRequest
from rldeck.server.guards import OPEN_PATH
from rldeck.server.routing.problems import MEDIA_TYPE
from rldeck.spec import Submission

_DESCRIPTION = """\
Every route but `/health` takes `Authorization: Bearer TOKEN`. Errors are RFC 9457 problem documents.
Non-finite numbers travel as the strings `"NaN"`, `"Infinity"` and `"-Infinity"`.
"""
_REFERENCE = "#/components/schemas/{model}"


def describe(app: FastAPI) -> None:
    generate = app.openapi

    def complete() -> dict[str, Any]:
        if app.openapi_schema is None:
            app.openapi_schema = _completed(generate())
        return app.openapi_schema

    app.openapi = complete  # type: ignore[method-assign]


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    document["info"]["description"] = _DESCRIPTION
    document["security"] = [{"token": []}]
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    # Specs may arrive as YAML, so their routes read the body themselves and FastAPI never sees the model.
    models = (Problem, Submission, GridRequest)
    _, extra = models_json_schema([(each, "validation") for each in models], ref_template=_REFERENCE)
    for name, schema in extra["$defs"].items():
        schemas.setdefault(name, schema)

    content = {MEDIA_TYPE: {"schema": {"$ref": _REFERENCE.format(model="Problem")}}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            if "422" in operation["responses"] or "requestBody" in operation:
                operation["responses"]["422"] = {"description": "Invalid input", "content": content}
            operation["responses"]["default"] = {"description": "A problem", "content": content}
            if path == OPEN_PATH:
                operation["security"] = []
    return document
