"""The threads with which torch computes on the CPU. Their number decides the order of its sums."""

from collections.abc import Iterator
from contextlib import contextmanager

from rldeck_engine.nets.deferred import torch


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """For a block, after which the caller has its own number again."""
    before = torch.get_num_threads()
    if count == before:  # setting it would throw away torch's prepared convolutions
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
