"""A policy as one ONNX graph, from the environment's raw observation to its deterministic action."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rldeck.extras import how_to_install
from rldeck_engine.blueprint import settings_of
from rldeck_engine.bundle import Bundle
from rldeck_engine.envs.adapters import ObsLeaf
from rldeck_engine.envs.spaces import Array, is_image
from rldeck_engine.formats.errors import InexpressibleError, MissingExtraError
from rldeck_engine.learners.torch import make_learner
from rldeck_engine.learners.torch.base import Networks
from rldeck_engine.learners.torch.devices import Inputs
from rldeck_engine.learners.torch.extractors import Encoder, is_plugin

OPSET = 18


def write_onnx(bundle: Bundle, path: Path) -> None:
    """The input is `obs`, or `obs.KEY` for each part of a Dict or Tuple; the output is `action`."""
    try:
        import onnxscript  # noqa: F401
    except ImportError:
        raise MissingExtraError(f"Writing ONNX needs an extra. {how_to_install('onnx')}") from None

    try:
        program = _export(_Player(bundle).eval())
    except torch.onnx.OnnxExporterError as error:
        if not is_plugin(bundle.architecture):
            raise
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:300]
        raise InexpressibleError(
            f"torch cannot turn the extractor {bundle.architecture.extractor!r} into a graph ({cause}). "
            "Download this model as a bundle instead."
        ) from error
    _describe(program.model, bundle)
    program.save(path, external_data=False)


def _export(player: "_Player") -> Any:
    examples = tuple(part.example for part in player.parts)
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it reports each optional package that it lacks
    with warnings.catch_warnings(action="ignore"):
        return torch.onnx.export(
            player,
            (examples,),
            input_names=[f"obs.{key}" if key else "obs" for key in player.adapter.leaves],
            output_names=["action"],
            dynamic_shapes=(tuple({0: batch} for _ in examples),),
            opset_version=OPSET,
            verbose=False,
        )


def _describe(model: Any, bundle: Bundle) -> None:
    # The exporter's notes hold stack traces, with the folders of the machine that made the file.
    graph = model.graph
    for part in (graph, *graph, *graph.inputs, *graph.initializers.values()):
        part.metadata_props.clear()
    model.producer_name = "rldeck"
    model.metadata_props.update(
        algo=bundle.spec.algo,
        env_id=bundle.spec.env_id,
        step=str(bundle.step),
        frame_stack=str(bundle.pipeline.n_stack),
        env_wrapper=json.dumps([wrapper.written() for wrapper in bundle.spec.hyperparams.env_wrapper]),
    )


class _Part(nn.Module):
    """What `ObsPipeline` does to one array of the observation.

    A graph has no memory, so stacked frames arrive as Gymnasium's FrameStackObservation gives them: on an
    axis of their own after the batch.
    """

    def __init__(self, key: str, leaf: ObsLeaf, bundle: Bundle) -> None:
        super().__init__()
        self.leaf = leaf
        self.n_stack = bundle.pipeline.n_stack
        self.is_image = is_image(leaf.source)
        self.is_box = isinstance(leaf.source, spaces.Box)
        dtype = torch.uint8 if self.is_image else torch.float32
        frames = (self.n_stack,) if self.n_stack > 1 else ()
        self.example = torch.zeros((2, *frames, *(leaf.source.shape or ())), dtype=dtype)
        self.start = None if leaf.start is None else _floats(np.asarray(leaf.start))
        self.mean: Tensor | None = None
        normalizer = bundle.pipeline.normalizer
        if normalizer and (stats := normalizer.obs_stats.get(key or "obs")):
            self.mean = _floats(stats.mean)
            self.std = _floats(np.sqrt(stats.var + normalizer.config.epsilon))
            self.limit = normalizer.config.clip_obs

    def forward(self, obs: Tensor) -> Tensor:
        if self.n_stack == 1:
            obs = self._adapt(obs)
        elif self.is_box:
            obs = torch.cat([self._adapt(frame) for frame in obs.unbind(1)], 1 if self.is_image else -1)
        else:
            obs = self._adapt(obs[:, -1])
        if self.mean is None:
            return obs
        return ((obs - self.mean) / self.std).clamp(-self.limit, self.limit)

    def _adapt(self, frame: Tensor) -> Tensor:
        if self.leaf.channels_last:
            return frame.permute(0, 3, 1, 2)
        if self.start is not None:
            frame = frame - self.start
        return frame.reshape(-1, *(self.leaf.space.shape or ()))


class _Player(nn.Module):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        self.architecture = architecture = bundle.architecture
        learner = make_learner(architecture, settings_of(bundle.spec, architecture), device="cpu", seed=0)
        learner.set_weights({name: bundle.weights[name] for name in learner.get_weights()})
        self.networks: Networks = learner.networks
        self.encode = Encoder(architecture)
        self.adapter = bundle.pipeline.adapter
        self.parts = [_Part(key, leaf, bundle) for key, leaf in self.adapter.leaves.items()]
        self.actions = bundle.pipeline.actions

    def forward(self, arrays: tuple[Tensor, ...]) -> Tensor:
        parts = {key: part(a) for key, part, a in zip(self.adapter.leaves, self.parts, arrays, strict=True)}
        inputs: Inputs = self.encode(parts if self.adapter.nested else parts[""])
        if self.architecture.is_flat:
            encoded = inputs.values() if isinstance(inputs, dict) else [inputs]
            inputs = torch.cat([part.flatten(1) for part in encoded], dim=1)
        return self._decode(self.networks.act(inputs, None))

    def _decode(self, actions: Tensor) -> Tensor:
        space = self.actions.source
        actions = actions.reshape(-1, *(space.shape or ()))
        if isinstance(space, spaces.Box):
            low, high = _floats(space.low), _floats(space.high)
            if self.architecture.squashes_actions:
                actions = low + (actions + 1) * ((high - low) / 2)
            return torch.minimum(torch.maximum(actions, low), high)
        if self.actions.start is not None:
            actions = actions + torch.tensor(np.asarray(self.actions.start).tolist())
        return actions.long()


def _floats(values: Array) -> Tensor:
    return torch.tensor(values.tolist(), dtype=torch.float32)
