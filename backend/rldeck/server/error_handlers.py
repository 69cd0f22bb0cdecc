"""Turns each kind of exception into its problem document."""

import logging
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from rldeck.errors import ConflictError, InvalidFieldError, NotFoundError, UnavailableError, UserError
from rldeck.server.routing.problems import invalid, problem
from rldeck.spec import SpecError
from rldeck.spec.errors import plain_message

logger = logging.getLogger(__name__)

_RETRY_SOON = {"Retry-After": "5"}
_MAX_FIELD_ERRORS = 50


def _invalid_request(error: RequestValidationError) -> Response:
    def described(each: Any) -> tuple[str, str]:
        if each["type"] == "json_invalid":
            return "body", f"This is not valid JSON: {each['ctx']['error']} at character {each['loc'][-1]}."
        place, *path = each["loc"]
        message = "Unknown key." if each["type"] == "extra_forbidden" else plain_message(each)
        return ".".join(map(str, path)) or place, message

    return invalid(described(each) for each in error.errors()[:_MAX_FIELD_ERRORS])


def _refused(error: HTTPException) -> Response:
    # FastAPI wraps whatever goes wrong while it parses a body.
    if isinstance(error.__cause__, RecursionError):
        return invalid([("body", "This is nested too deeply.")])
    if isinstance(error.__cause__, ValueError):
        return invalid([("body", f"This is not valid JSON: {error.__cause__}.")])
    return problem(error.status_code, str(error.detail), headers=error.headers)


def _database_unavailable(error: OperationalError) -> Response:
    logger.error("The database failed: %s", error.orig)
    return problem(503, "The database is not available. The server's log has the cause.", headers=_RETRY_SOON)


_ANSWERS: dict[type[Exception], Callable[[Any], Response]] = {
    SpecError: lambda error: invalid((each.field, each.message) for each in error.errors),
    InvalidFieldError: lambda error: invalid([(error.field, str(error))]),
    RequestValidationError: _invalid_request,
    NotFoundError: lambda error: problem(404, str(error)),
    ConflictError: lambda error: problem(409, str(error)),
    UnavailableError: lambda error: problem(503, str(error), headers=_RETRY_SOON),
    UserError: lambda error: invalid([("", str(error))]),
    HTTPException: _refused,
    ClientDisconnect: lambda _: problem(400, "The request was cut off."),
    OperationalError: _database_unavailable,
    Exception: lambda _: problem(500, "The server failed. Its log has the cause."),
}


def answer_for(error: Exception) -> Response:
    return next(_ANSWERS[kind] for kind in type(error).__mro__ if kind in _ANSWERS)(error)


def install_error_handlers(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return answer_for(error)

    for kind in _ANSWERS:
        app.add_exception_handler(kind, handle)
