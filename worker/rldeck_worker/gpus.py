"""Gives each training one of this machine's GPUs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rldeck.spec import BUILT_IN_ALGORITHMS
from rldeck.store.tables.experiments import script_in

_VISIBLE = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class GpuChoice:
    index: int | None = None
    """The GPU that the job counts as using."""
    environment: dict[str, str] = field(default_factory=dict)


class Gpus:
    def __init__(self, devices: Sequence[str], environment: Mapping[str, str]) -> None:
        usable = [int(device.removeprefix("cuda:")) for device in devices if device.startswith("cuda:")]
        visible = environment.get(_VISIBLE)
        self._names = {
            index: visible.split(",")[index].strip() if visible else str(index) for index in usable
        }

    def choose(self, spec: Mapping[str, Any] | None, in_use: Sequence[int | None]) -> GpuChoice:
        """The GPU that the spec names, else the least busy one, which is then the only one the job sees."""
        device = spec["device"] if spec else "cpu"
        if device.startswith("cuda:"):
            index = int(device.removeprefix("cuda:"))
            return GpuChoice(index, {_VISIBLE: self._names[index]} if script_in(spec) else {})
        if device == "cpu" and script_in(spec):  # a script knows its device only by what it can see
            return GpuChoice(None, {_VISIBLE: ""})
        if spec is None or not self._names or device not in ("auto", "cuda"):
            return GpuChoice()
        index = min(sorted(self._names), key=in_use.count)
        # Left to itself, a plain MLP trains on the CPU. A plugin's algorithm is taken to need torch.
        built_in = BUILT_IN_ALGORITHMS.get(spec["algo"])
        stays_on_cpu = (
            built_in is not None
            and built_in.has_fused_update
            and spec["hyperparams"]["policy_kwargs"]["features_extractor_class"] == "flatten"
            and spec["compute"] != "torch"
            and device == "auto"
        )
        return GpuChoice(None if stays_on_cpu else index, {_VISIBLE: self._names[index]})
