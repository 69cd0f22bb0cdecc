"""How to add one of rldeck's optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_IN_A_CLONE = (Path(__file__).parents[2] / "scripts" / "setup").is_file()


def how_to_install(extra: str) -> str:
    """rldeck is not on PyPI: only the pip that it was installed with knows its name."""
    if _IN_A_CLONE:
        return f"Run `./scripts/setup {extra}`, and start again."
    return f"Run `pip install 'rldeck[{extra}]'` where rldeck is installed, and start again."


@contextmanager
def needing_pandas() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(f"Frames need pandas. {how_to_install('pandas')}") from error
