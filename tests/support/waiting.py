import time
from collections.abc import Callable
from typing import TypeVar

Found = TypeVar("Found")


def wait_until(
    look: Callable[[], Found | None], what: str, timeout: float = 180, every: float = 0.05
) -> Found:
    """The first true value that `look` returns."""
    began = time.monotonic()
    while not (found := look()):
        if (waited := time.monotonic() - began) > timeout:
            raise TimeoutError(f"Waited {timeout:g} s for {what}.")
        # Ever less often, or looking would take the processor from what is waited for.
        time.sleep(max(every, min(waited / 5, 0.5)))
    return found
