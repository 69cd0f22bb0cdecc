"""Features extractors: from a batch of observations to one row of floats each."""

import math
from collections.abc import Callable
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from rldeck_engine.envs.spaces import Space, is_image, space_parts
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.plugins import EXTRACTORS, PluginError

_CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # channels, kernel, stride
_SMALLEST_IMAGE = 36


class Encoder:
    """Turns observations into floats: categories become one-hot vectors, and pixels go from zero to one."""

    def __init__(self, architecture: Architecture) -> None:
        space = architecture.observation_space
        parts = space.spaces if isinstance(space, spaces.Dict) else {"": space}
        # A plugin's modules may take views, which need the usual layout.
        is_ours = not (architecture.has_own_parts or architecture.is_flat)
        scale = _scaled_for_convolutions if is_ours else _scaled
        self._parts = {
            key: scale if architecture.normalize_images and is_image(part) else _encoder(part)
            for key, part in parts.items()
        }

    def __call__(self, observations: Inputs) -> Inputs:
        if isinstance(observations, dict):
            return {key: encode(observations[key]) for key, encode in self._parts.items()}
        return self._parts[""](observations)


def _scaled(images: Tensor) -> Tensor:
    return images.to(torch.float32, copy=True).div_(255)


def _scaled_for_convolutions(images: Tensor) -> Tensor:
    """The layout changes in the same pass as the type."""
    if torch.compiler.is_exporting():
        return _scaled(images)
    return images.to(torch.float32, copy=True, memory_format=torch.channels_last).div_(255)


def _encoder(space: Space) -> Callable[[Tensor], Tensor]:
    if isinstance(space, spaces.Discrete):
        return lambda batch: one_hot(batch.reshape(-1, 1), [int(space.n)])
    if isinstance(space, spaces.MultiDiscrete):
        return lambda batch: one_hot(batch, space.nvec.tolist())
    return lambda batch: batch.float()


def one_hot(columns: Tensor, sizes: list[int]) -> Tensor:
    """The one-hot vectors of each column, side by side."""
    parts = [columns[:, i, None] == torch.arange(size, device=columns.device) for i, size in enumerate(sizes)]
    return torch.cat(parts, dim=1).float()


class NatureCNN(nn.Module):
    """The network of Mnih et al., "Human-level control through deep reinforcement learning" (2015)."""

    def __init__(self, space: Space, features_dim: int = 512, normalized_image: bool = False) -> None:
        super().__init__()
        if not _is_picture(space, normalized_image):
            raise ValueError(
                f"CnnPolicy needs images of bytes from 0 to 255, and the observations are {space}. Use "
                "MlpPolicy, or `normalize_images: false` for channel-first images that are already floats."
            )
        channels, height, width = space.shape or ()
        if min(height, width) < _SMALLEST_IMAGE:
            raise ValueError(
                f"The convolutional network needs images of at least {_SMALLEST_IMAGE}x{_SMALLEST_IMAGE} "
                f"pixels, and these are {height}x{width}. Resize them, or use MlpPolicy."
            )
        self.cnn = nn.Sequential()
        for outputs, kernel, stride in _CONVOLUTIONS:
            self.cnn.extend([nn.Conv2d(channels, outputs, kernel, stride), nn.ReLU(inplace=True)])
            channels, height, width = outputs, (height - kernel) // stride + 1, (width - kernel) // stride + 1
        self.linear = nn.Sequential(nn.Linear(channels * height * width, features_dim), nn.ReLU(inplace=True))
        self.features_dim = features_dim

    def forward(self, images: Tensor) -> Tensor:
        if not torch.compiler.is_exporting():  # the first layer's gradient is several times as quick so
            images = images.contiguous(memory_format=torch.channels_last)
        features: Tensor = self.linear(self.cnn(images).flatten(1))
        return features


class CombinedExtractor(nn.Module):
    """For a Dict: each image goes through a network of its own, and the rest is flattened."""

    def __init__(self, space: Space, cnn_output_dim: int = 256, normalized_image: bool = False) -> None:
        super().__init__()
        self.extractors = nn.ModuleDict()
        parts = space_parts(space)
        self.keys = list(parts)
        self.features_dim = 0
        for key, part in parts.items():
            if _is_picture(part, normalized_image):
                # Assigning through the dict would refuse keys such as "values" or "camera.left".
                self.extractors._modules[key] = NatureCNN(part, cnn_output_dim, normalized_image)
                self.features_dim += cnn_output_dim
            else:
                self.features_dim += spaces.flatdim(part)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        features = []
        for key in self.keys:
            part = observations[key]
            if key in self.extractors:
                part = self.extractors[key](part)
            features.append(part.reshape(-1, math.prod(part.shape[1:])))
        return torch.cat(features, dim=1)


def _is_picture(space: Space, normalized: bool) -> bool:
    return is_image(space) or (normalized and isinstance(space, spaces.Box) and len(space.shape) == 3)


def make_extractor(architecture: Architecture) -> tuple[nn.Module, int]:
    """A new extractor, and the width of its output."""
    if architecture.is_flat:
        return nn.Identity(), architecture.n_inputs
    options: dict[str, Any] = dict(architecture.extractor_kwargs)
    factory: Callable[..., Any]
    if architecture.has_own_extractor:
        factory = EXTRACTORS.get(architecture.extractor)
    else:
        factory = NatureCNN if architecture.extractor == "nature_cnn" else CombinedExtractor
        options.setdefault("normalized_image", not architecture.normalize_images)
    extractor = factory(architecture.observation_space, **options)
    if not isinstance(extractor, nn.Module) or not hasattr(extractor, "features_dim"):
        raise PluginError(
            f"The extractor {architecture.extractor!r} must be a torch.nn.Module with a `features_dim` "
            "attribute, the width of its output."
        )
    width: Any = extractor.features_dim
    return extractor, int(width)
