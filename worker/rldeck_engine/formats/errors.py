"""Why a model was not written. The messages are for the user."""


class InexpressibleError(ValueError):
    """The format cannot hold this model."""


class MissingExtraError(RuntimeError):
    """The format needs a package that is not installed."""
