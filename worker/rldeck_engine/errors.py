"""The errors that the engine raises on purpose. Their messages are written for the user."""


class DivergenceError(RuntimeError):
    """Training met a number that is not finite."""

    def __init__(self, step: int, problem: str, cause: str) -> None:
        super().__init__(f"At step {step:,}, {problem}. {cause}")
        self.step = step


class BundleError(ValueError):
    """A file is not a model that this version can read."""


class CheckpointError(ValueError):
    """A file is not a training state or replay buffer that this run can continue from."""


class MismatchError(ValueError):
    """A model does not fit the environment, algorithm or parameters that it was given."""
