"""What every twin has."""

from abc import abstractmethod
from typing import Any, ClassVar

from numpy.random import Generator

from rldeck_engine.envs.compiled.base import CompiledEnv


class Twin(CompiledEnv):
    """The compiled form of one of Gymnasium's environments."""

    arguments: ClassVar[tuple[str, ...]] = ()
    """Those of Gymnasium's that it honours."""

    @abstractmethod
    def __init__(self, original: Any, **arguments: Any) -> None:
        """`original` is Gymnasium's bare environment, made with the same arguments."""

    @abstractmethod
    def scatter(self, original: Any, rng: Generator) -> dict[str, Any]:
        """Put the original in a random state, and return the attributes with which a twin is in the same."""
