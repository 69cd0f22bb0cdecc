"""A saved model's `policy_kwargs`, from its weights wherever they show them."""

import re
from typing import Any

from rldeck_engine.algorithms.sb3 import SB3Form, widths
from rldeck_engine.arrays import Floats
from rldeck_engine.formats.sb3 import names
from rldeck_engine.formats.sb3.pickles import Name, as_plain
from rldeck_engine.formats.sb3.saved import SavedModel
from rldeck_engine.plugins import EXTRACTORS

Weights = dict[str, Floats]

_SHARED_LAYERS = "mlp_extractor.shared_net."
_SB3_EXTRACTORS = "stable_baselines3.common.torch_layers"
_COPIED = ("ortho_init", "log_std_init", "full_std", "use_expln", "squash_output", "clip_mean")


def unshare_layers(weights: Weights) -> Weights:
    """Before version 1.8, actor and critic could share their first layers. Here each gets a copy."""
    shift = 2 * len(widths(weights, _SHARED_LAYERS))
    result = {}
    for name, values in weights.items():
        found = re.fullmatch(r"mlp_extractor\.(shared|policy|value)_net\.(\d{1,3})\.(\w+)", name)
        if not found:
            result[name] = values
            continue
        owner, index, part = found.groups()
        for user in ("policy", "value") if owner == "shared" else (owner,):
            result[f"mlp_extractor.{user}_net.{int(index) + shift * (owner != 'shared')}.{part}"] = values
    return result


def policy_kwargs(saved: SavedModel, weights: Weights, form: SB3Form) -> dict[str, Any]:
    stored = saved.get("policy_kwargs") or {}
    if not isinstance(stored, dict):
        raise ValueError("The model's policy_kwargs are not a mapping. Save it again with SB3.")
    copied = (*_COPIED, *form.stored_options, "normalize_images")
    kwargs = {key: as_plain(stored[key]) for key in copied if key in stored}
    kwargs |= form.read_networks(weights) | _extractor(stored, weights)
    if "activation_fn" in stored:
        kwargs["activation_fn"] = _activation(stored["activation_fn"])
    optimizer = _class_name(stored.get("optimizer_class"))
    known = {name.name: ours for ours, name in names.OPTIMIZERS.items()}
    if optimizer:
        kwargs["optimizer_class"] = known.get(optimizer, optimizer)
    if isinstance(stored.get("optimizer_kwargs"), dict):
        kwargs["optimizer_kwargs"] = as_plain(stored["optimizer_kwargs"])
    return kwargs


def _activation(stored: Any) -> str:
    name = _class_name(stored)
    for ours, theirs in names.ACTIVATIONS.items():
        if name == theirs and isinstance(stored, Name) and stored.module.startswith("torch.nn"):
            return ours
    raise ValueError(
        f"The model's activation is {name or 'a function of its own'}, and rldeck's networks have "
        f"{', '.join(names.ACTIVATIONS.values())}. Its logs can be imported without it."
    )


def _extractor(stored: dict[str, Any], weights: Weights) -> dict[str, Any]:
    def chosen(name: str, options: Any) -> dict[str, Any]:
        return {"features_extractor_class": name, "features_extractor_kwargs": options}

    custom = stored.get("features_extractor_class")
    if custom is not None and not (isinstance(custom, Name) and custom.module == _SB3_EXTRACTORS):
        return chosen(_plugin(_class_name(custom)), as_plain(stored.get("features_extractor_kwargs")))
    for name, values in weights.items():
        if name.endswith("features_extractor.linear.0.bias"):
            return chosen("nature_cnn", {"features_dim": values.size})
        if "features_extractor.extractors." in name and name.endswith(".linear.0.bias"):
            return chosen("combined", {"cnn_output_dim": values.size})
    return {}


def _plugin(class_name: str) -> str:
    for name, factory in EXTRACTORS.factories.items():
        if class_name and class_name in (name, getattr(factory, "__name__", None)):
            return name
    raise ValueError(
        f"The model has a features extractor of its own, {class_name or 'with no name'}, and code is never "
        "taken from an upload. Register that class in a plugin, and start the worker with --plugin."
    )


def _class_name(stored: Any) -> str:
    """A class from the training script is pickled whole, with its name among the first arguments."""
    if isinstance(stored, Name):
        return stored.name
    for _ in range(2):
        arguments = getattr(stored, "args", ())
        if name := next((argument for argument in arguments if isinstance(argument, str)), None):
            return name[:100]
        stored = arguments[0] if arguments else None
    return ""
