"""Refusals whose message is written for the user."""


class UserError(Exception):
    """Shown as its message alone, with no traceback: by the API, by a failed job, and by the command."""


class InvalidFieldError(UserError):
    """One field of the request is wrong. The API answers 422."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class NotFoundError(UserError):
    """The API answers 404."""


class ConflictError(UserError):
    """The request does not fit the thing's present state. The API answers 409."""


class UnavailableError(UserError):
    """The same request may succeed later. The API answers 503 with `Retry-After`."""
