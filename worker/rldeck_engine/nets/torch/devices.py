"""Where tensors live, and how batches get there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import torch
from torch import Tensor

from rldeck_engine.arrays import Array, Observations
from rldeck_engine.drivers import has_nvidia_driver

Inputs: TypeAlias = Tensor | dict[str, Tensor]


def gpus() -> list[str]:
    """Those that the machine seems to have, whether or not they work."""
    count = torch.cuda.device_count() if torch.backends.cuda.is_built() else int(has_nvidia_driver())
    return [*(f"cuda:{index}" for index in range(count)), *["mps"] * torch.backends.mps.is_available()]


def obstacle(name: str) -> str | None:
    """Why torch cannot compute on a GPU. It also counts those that its build or the driver cannot run."""
    device, build = torch.device(name), f"torch {torch.__version__}"
    if device.type == "cuda":
        if not torch.backends.cuda.is_built():
            return f"{build} is a build without CUDA. Install one with it, as docs/install.md shows."
        if (device.index or 0) >= (found := torch.cuda.device_count()):
            return f"{build} sees {found} CUDA devices here."
    try:
        _compute_on(device)
    except Exception as error:  # torch raises several kinds, as it starts CUDA and as it launches a kernel
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        # A GPU that is full now may be free later, so that is for the run that meets it to report.
        return None if re.search("out of memory|busy", cause) else f"{build} fails on it: {cause}."
    return None


def _compute_on(device: torch.device) -> None:
    """With torch's own kernels, cuDNN's and cuBLAS's. Reading the result brings a kernel's error out."""
    image = torch.ones(1, 1, 4, 4, device=device)
    features = torch.conv2d(image, image[..., :3, :3])
    (features @ features).sum().item()


def fallback_note() -> str | None:
    """Why `auto` passes over this machine's GPU, if it does."""
    if "cuda:0" in gpus() and (reason := obstacle("cuda")):
        return f"The GPU is not used, since {reason}"
    return None


def resolve_device(name: str) -> torch.device:
    """`auto` is the CUDA device where that works, else the CPU."""
    if name == "auto":
        name = "cpu" if obstacle("cuda") else "cuda"
    elif name != "cpu" and (reason := obstacle(name)):
        raise ValueError(f"The device {name} is not available, since {reason} `device: auto` takes the CPU.")
    device = torch.device(name)
    if device.type == "cuda":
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
