"""Errors as RFC 9457 problem documents."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus

from starlette.responses import Response

from rldeck.schemas.answers.server import FieldProblem, Problem
from rldeck.text import storable

MEDIA_TYPE = "application/problem+json"


def problem(
    status: int,
    detail: str,
    *,
    errors: list[FieldProblem] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors)
    return Response(document.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def invalid(fields_and_messages: Iterable[tuple[str, str]]) -> Response:
    # Messages quote the request, and JSON lets a request hold half a surrogate pair.
    errors = [
        FieldProblem(field=storable(field), message=storable(message))
        for field, message in fields_and_messages
    ]
    detail = " ".join(
        f"{error.field}: {error.message}" if error.field else error.message for error in errors[:3]
    )
    return problem(422, detail, errors=errors)
