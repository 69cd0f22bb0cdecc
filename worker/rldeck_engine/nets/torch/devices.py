"""Where tensors live, and how batches get there."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import torch
from torch import Tensor

from rldeck_engine.arrays import Array, Observations

Inputs: TypeAlias = Tensor | dict[str, Tensor]


def resolve_device(name: str) -> torch.device:
    """`auto` is the first GPU where there is one, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda":
        found = torch.cuda.device_count()
        if (device.index or 0) >= found:
            raise ValueError(
                f"The device {name} is not available: torch {torch.__version__} sees {found} CUDA devices "
                "here. Use `device: auto`, or install a CUDA build of torch on a machine with a GPU."
            )
        # cuDNN's fastest kernels add in no fixed order, so one seed would give two results.
        torch.backends.cudnn.deterministic = True
        torch.backends.cudnn.benchmark = False
    return device


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators for a block, and give the caller's back afterwards."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def to_tensor(array: Array, device: torch.device) -> Tensor:
    """No copy on the CPU. Images cross to a GPU as bytes, a quarter of their size as floats."""
    return torch.from_numpy(array if array.flags.writeable else array.copy()).to(device)


def to_inputs(observations: Observations, device: torch.device) -> Inputs:
    if isinstance(observations, dict):
        return {key: to_tensor(part, device) for key, part in observations.items()}
    return to_tensor(observations, device)


def to_array(tensor: Tensor) -> Array:
    return tensor.numpy(force=True)


def take(inputs: Inputs, index: int | Tensor) -> Inputs:
    """One entry of the leading axis, or the rows that a tensor lists."""
    if isinstance(inputs, dict):
        return {key: _take(part, index) for key, part in inputs.items()}
    return _take(inputs, index)


def _take(tensor: Tensor, index: int | Tensor) -> Tensor:
    return tensor[index] if isinstance(index, int) else tensor.index_select(0, index)
