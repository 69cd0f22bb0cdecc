"""What a user is told of an exception that ended a job."""

import traceback

from rldeck.errors import UserError
from rldeck.text import storable
from rldeck_engine.code.data import NotPinned

_MAX_ERROR_LENGTH = 2000
_MAX_TRACEBACK_LENGTH = 20_000


def account_of(error: BaseException) -> tuple[str, str | None]:
    """The message, and the traceback unless the message says all."""
    if isinstance(error, UserError | NotPinned):
        return storable(str(error)[:_MAX_ERROR_LENGTH]), None
    message = "".join(traceback.format_exception_only(error)).strip()
    message = message.removeprefix(f"{type(error).__module__}.")
    trace = "".join(traceback.format_exception(error))
    return storable(message[:_MAX_ERROR_LENGTH]), storable(trace[-_MAX_TRACEBACK_LENGTH:])
