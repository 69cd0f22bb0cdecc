"""How many threads a run gets. Only torch on the CPU uses more than one."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from rldeck.spec.catalogue import Catalogue, SpaceInfo
from rldeck.spec.errors import FieldError
from rldeck.spec.hyperparams import OffPolicyHyperparams, OnPolicyHyperparams
from rldeck.spec.submission import Spec

MOST_AUTOMATIC_THREADS = 8
# In multiplications for one layer of a minibatch. With fewer, torch's time goes on dispatch.
_LARGE_PRODUCT = 1 << 24


def leaves_threads_open(submission: Mapping[str, Any]) -> bool:
    return str(submission.get("threads", "auto")).lower() == "auto"


def automatic_threads(spec: Spec, observation: SpaceInfo, free_cores: int) -> int:
    """What `auto` stands for, where each run could have `free_cores`."""
    return min(max(free_cores, 1), MOST_AUTOMATIC_THREADS) if is_large(spec, observation) else 1


def free_cores(spec: Spec, catalogue: Catalogue, runs: int) -> int:
    """For each of so many runs, on whichever worker takes them. A run on a GPU needs none."""
    has_gpu = any(device.startswith("cuda") for device in catalogue.devices)
    on_cpu = spec.device == "cpu" or (spec.device == "auto" and not has_gpu)
    return min(catalogue.cores, default=1) // runs if on_cpu else 0


def is_large(spec: Spec, observation: SpaceInfo) -> bool:
    """Whether torch would spend its time on convolutions or on large products."""
    if spec.script:  # whose networks are its own affair
        return False
    hyperparams = spec.hyperparams
    is_flat = hyperparams.policy_kwargs.features_extractor_class == "flatten"
    sees_images = not is_flat and any(leaf.is_image for leaf in observation.leaves)
    if sees_images or hyperparams.policy == "CnnPolicy":
        return True
    layers = hyperparams.policy_kwargs.net_arch
    if layers is None or not _asks_for_torch(spec):
        return False
    stacks = [(observation.flat_size, *widths) for widths in (layers.actor, layers.critic)]
    weights = max((inputs * outputs for stack in stacks for inputs, outputs in pairwise(stack)), default=0)
    if isinstance(hyperparams, OffPolicyHyperparams):
        return weights * hyperparams.batch_size >= _LARGE_PRODUCT
    rows = hyperparams.largest_batch[1] if isinstance(hyperparams, OnPolicyHyperparams) else 0
    return weights * rows >= _LARGE_PRODUCT


def _asks_for_torch(spec: Spec) -> bool:
    return spec.compute == "torch" or spec.plugin is not None or not spec.hyperparams.has_fused_update


def thread_errors(threads: int, catalogue: Catalogue) -> Iterator[FieldError]:
    if threads > max(catalogue.cores, default=threads):
        yield FieldError("threads", f"No worker has {threads} cores. The largest has {max(catalogue.cores)}.")
