"""Errors as RFC 9457 problem documents."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus

from pydantic import BaseModel
from starlette.responses import Response

MEDIA_TYPE = "application/problem+json"


class FieldProblem(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldProblem] | None = None


class InvalidFieldError(Exception):
    """One field of the request is wrong. The API answers 422."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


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
    errors = [
        FieldProblem(field=_printable(field), message=_printable(message))
        for field, message in fields_and_messages
    ]
    detail = " ".join(
        f"{error.field}: {error.message}" if error.field else error.message for error in errors[:3]
    )
    return problem(422, detail, errors=errors)


def _printable(text: str) -> str:
    """Messages quote the request, and JSON lets a request hold half a surrogate pair."""
    return text.encode(errors="replace").decode()
