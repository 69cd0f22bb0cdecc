"""A policy as one ONNX graph, from the environment's raw observation to its deterministic action."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rldeck.extras import how_to_install
from rldeck_engine.envs.adapters import ObsLeaf
from rldeck_engine.envs.masks import choice_sizes
from rldeck_engine.envs.spaces import Array, is_image
from rldeck_engine.formats.bundle import Bundle, load_learner
from rldeck_engine.formats.errors import InexpressibleError, MissingExtraError
from rldeck_engine.formats.sb3.spaces import is_integer_box
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.nets.torch.extractors import Encoder
from rldeck_engine.nets.torch.learner import TorchLearner

OPSET = 18
MASK_INPUT, STATE_INPUT, STEP_INPUT = "action_masks", "state", "episode_step"


def write_onnx(bundle: Bundle, path: Path) -> None:
    """The input is `obs`, or `obs.KEY` for each part of a Dict or Tuple; the output is `action`.

    A model that was trained with masks takes `action_masks` next. One with a memory then takes `state`, and
    also gives `next_state`.
    """
    try:
        import onnxscript  # noqa: F401
    except ImportError:
        raise MissingExtraError(f"Writing ONNX needs an extra. {how_to_install('onnx')}") from None

    try:
        program = _export(_Player(bundle).eval())
    except torch.onnx.OnnxExporterError as error:
        architecture = bundle.architecture
        if architecture.kind.own_networks:
            culprit = f"the networks of {bundle.spec.algo!r}"
        elif architecture.has_own_extractor:
            culprit = f"the extractor {architecture.extractor!r}"
        else:
            raise
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:300]
        raise InexpressibleError(
            f"torch cannot turn {culprit} into a graph ({cause}). Download this model as a bundle instead."
        ) from error
    _make_step_optional(program.model.graph)
    _describe(program.model, bundle)
    program.save(path, external_data=False)


def _export(player: "_Player") -> Any:
    examples = tuple(part.example for part in player.parts)
    names = [f"obs.{key}" if key else "obs" for key in player.adapter.leaves]
    batch = torch.export.Dim("batch")
    shapes = [{0: batch} for _ in examples]
    if player.choice_sizes:
        examples = (*examples, torch.ones((2, sum(player.choice_sizes)), dtype=torch.bool))
        names.append(MASK_INPUT)
        shapes.append({0: batch})
    if state_size := player.architecture.state_size:
        examples, names = (*examples, torch.zeros((2, state_size))), [*names, STATE_INPUT]
        shapes.append({0: batch})
    if player.finds_padding:
        examples, names = (*examples, torch.zeros(3, dtype=torch.int64)), [*names, STEP_INPUT]
        shapes.append({0: torch.export.Dim("steps")})
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it reports each optional package that it lacks
    with warnings.catch_warnings(action="ignore"):
        return torch.onnx.export(
            player,
            (examples,),
            input_names=names,
            output_names=["action", "next_state"] if state_size else ["action"],
            dynamic_shapes=(tuple(shapes),),
            opset_version=OPSET,
            verbose=False,
        )


def _make_step_optional(graph: Any) -> None:
    """An input that is also an initialiser has that for its default."""
    from onnxscript import ir

    for value in graph.inputs:
        if value.name == STEP_INPUT:
            value.const_value = ir.tensor(np.array([-1], np.int64), name=STEP_INPUT)
            graph.register_initializer(value)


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
        dtype = torch.uint8 if self.is_image else torch.float32
        frames = (self.n_stack,) if self.n_stack > 1 else ()
        self.example = torch.zeros((2, *frames, *(leaf.source.shape or ())), dtype=dtype)
        self.start = None if leaf.start is None else _floats(np.asarray(leaf.start))
        self.normalizes_frames = bundle.pipeline.normalizes_frames
        self.padding: Tensor | None = None
        if isinstance(leaf.source, spaces.Box) and self.n_stack > 1:
            self.padding = _floats(np.clip(0, leaf.source.low, leaf.source.high))
        self.mean: Tensor | None = None
        normalizer = bundle.pipeline.normalizer
        if normalizer and (stats := normalizer.obs_stats.get(key or "obs")):
            self.mean = _floats(stats.mean)
            self.std = _floats(np.sqrt(stats.var + normalizer.config.epsilon))
            self.limit = normalizer.config.clip_obs

    @property
    def pads_otherwise(self) -> bool:
        """Whether Gymnasium's padding, the nearest to zero within the bounds, would not end up as ours."""
        if self.padding is None:
            return False
        return bool(self.padding.any()) or (self.normalizes_frames and self.mean is not None)

    def forward(self, obs: Tensor, played: Tensor | None) -> Tensor:
        """`played` tells the episode's own frames from the padding before them."""
        if self.padding is None:
            return self._normalize(self._adapt(obs if self.n_stack == 1 else obs[:, -1]))
        frames = [self._adapt(frame) for frame in obs.unbind(1)]
        if self.normalizes_frames:
            frames = [self._normalize(frame) for frame in frames]
        if played is not None and not self.is_image:
            rows = (-1, *[1] * (frames[0].ndim - 1))
            frames = [torch.where(played[:, i].reshape(rows), frame, 0.0) for i, frame in enumerate(frames)]
        stack = torch.cat(frames, 1 if self.is_image else -1)
        return stack if self.normalizes_frames else self._normalize(stack)

    def _normalize(self, obs: Tensor) -> Tensor:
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
        self.networks = cast(TorchLearner, load_learner(bundle, "torch")).networks
        self.encode = Encoder(architecture)
        self.adapter = bundle.pipeline.adapter
        self.parts = [_Part(key, leaf, bundle) for key, leaf in self.adapter.leaves.items()]
        self.actions = bundle.pipeline.actions
        self.finds_padding = any(part.pads_otherwise for part in self.parts)
        self.choice_sizes = (
            choice_sizes(self.actions.space) if bundle.spec.hyperparams.masking is True else ()
        )

    def forward(self, arrays: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        played = self._played(arrays[: len(self.parts)], arrays[-1]) if self.finds_padding else None
        keys = self.adapter.leaves
        parts = {key: self.parts[i](arrays[i], played) for i, key in enumerate(keys)}
        inputs: Inputs = self.encode(parts if self.adapter.nested else parts[""])
        if self.architecture.is_flat:
            encoded = inputs.values() if isinstance(inputs, dict) else [inputs]
            inputs = torch.cat([part.flatten(1) for part in encoded], dim=1)
        masks = [arrays[len(self.parts)]] if self.choice_sizes else []
        next_state: list[Tensor] = []
        if self.architecture.state_size:
            inputs, *next_state = self.networks.recall(inputs, arrays[len(self.parts) + len(masks)])
        actions = self.networks.act(inputs, None, *masks)
        return self._decode(self._if_any_valid(actions, *masks) if masks else actions), *next_state

    def _if_any_valid(self, actions: Tensor, masks: Tensor) -> Tensor:
        """A graph cannot raise, so a choice with no valid option gets the number below the lowest."""
        counts = torch.stack([part.long().sum(1) for part in masks.split(list(self.choice_sizes), 1)], 1)
        return torch.where(counts.reshape(actions.shape) > 0, actions, -1)

    def _played(self, arrays: tuple[Tensor, ...], step: Tensor) -> Tensor:
        """Which frames belong to the episode: by its step, or else all from the first that is no padding."""
        differences = [
            (array.float() != part.padding).reshape(-1, part.n_stack, part.padding.numel()).float().sum(2)
            for part, array in zip(self.parts, arrays, strict=True)
            if part.padding is not None
        ]
        ages = torch.arange(self.parts[0].n_stack - 1, -1, -1)
        seen = (torch.stack(differences).sum(0).cumsum(1) > 0) | (ages == 0)
        # There is one for each row, or the default's one for all.
        step = step[torch.arange(seen.shape[0]) % torch.ones_like(step).sum(), None]
        return (ages <= step) | (seen & (step < 0))

    def _decode(self, actions: Tensor) -> Tensor:
        space = self.actions.source
        actions = actions.reshape(-1, *(space.shape or ()))
        if isinstance(space, spaces.Box):
            low, high = _floats(space.low), _floats(space.high)
            if self.architecture.squashes_actions:
                actions = low + (actions + 1) * ((high - low) / 2)
            actions = torch.minimum(torch.maximum(actions, low), high)
            return actions if space.dtype == np.float32 else self._retype(actions, space)
        if self.actions.start is not None:
            actions = actions + torch.tensor(np.asarray(self.actions.start).tolist())
        return actions.long()

    def _retype(self, actions: Tensor, space: spaces.Box) -> Tensor:
        """In float32 the bounds themselves may have been rounded outwards."""
        if is_integer_box(space):
            actions = actions.round() if self.architecture.rounds_actions else actions.trunc()
        low, high = (torch.tensor(side.tolist(), dtype=torch.float64) for side in (space.low, space.high))
        within = torch.minimum(torch.maximum(actions.double(), low), high)
        return within.to(getattr(torch, np.dtype(space.dtype).name))


def _floats(values: Array) -> Tensor:
    return torch.tensor(values.tolist(), dtype=torch.float32)
