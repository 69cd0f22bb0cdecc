"""Refusals whose message is written for the user."""


class UserError(Exception):
    """Shown as its message alone, with no traceback: by the API, by a failed job, and by the command."""


class NotFoundError(UserError):
    """The API answers 404."""


class ConflictError(UserError):
    """The request does not fit the thing's present state. The API answers 409."""


class UnavailableError(UserError):
    """The same request may succeed later. The API answers 503 with `Retry-After`."""
