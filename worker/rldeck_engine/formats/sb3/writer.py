"""A bundle as the zip that SB3's `load` opens, predicts with and trains on from."""

import base64
import inspect
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from rldeck.spec import ContinuousHyperparams, OffPolicyHyperparams, Schedule, TrainedPolicyKwargs
from rldeck.spec.portability import refuse_sb3, sb3_obstacle
from rldeck_engine.algorithms.definition import definition_of
from rldeck_engine.algorithms.sb3 import SB3Form
from rldeck_engine.envs.spaces import is_image, space_parts
from rldeck_engine.formats.bundle import Bundle
from rldeck_engine.formats.errors import InexpressibleError
from rldeck_engine.formats.sb3 import names, pickles
from rldeck_engine.formats.sb3.normalizer import write_normalizer
from rldeck_engine.formats.sb3.pickles import Call, Name
from rldeck_engine.formats.sb3.spaces import action_space, observation_space
from rldeck_engine.nets.architecture import Architecture

_FLOAT_SCHEDULE = Name("stable_baselines3.common.utils", "FloatSchedule")


def write_sb3(bundle: Bundle, path: Path) -> None:
    """Raises InexpressibleError, with the reason, for a model that SB3 cannot express."""
    if obstacle := sb3_obstacle(bundle.spec):
        raise InexpressibleError(obstacle)
    form = definition_of(bundle.spec.algo).sb3
    if form and bundle.spec.hyperparams.masking is True:
        form = form.masked
    if form is None:
        raise InexpressibleError(refuse_sb3(bundle.spec.algo))
    # A run that trained on from a model has that model's network, whatever its own spec says.
    if missing := form.missing(bundle.architecture):
        raise InexpressibleError(refuse_sb3(missing))
    if bundle.architecture.extractor not in form.policy_classes:
        raise InexpressibleError(refuse_sb3("plugins' extractors"))
    data = {key: _stored(value) for key, value in _attributes(bundle, form).items()}
    members = {
        "data": json.dumps(data, indent=2).encode(),
        names.SPEC_FILE: bundle.spec.model_dump_json().encode(),
    }
    for name, content in _tensors(bundle, form).items():
        file = io.BytesIO()
        torch.save(content, file)
        members[f"{name}.pth"] = file.getvalue()
    if bundle.pipeline.normalizer:
        members[names.NORMALIZER_FILE] = write_normalizer(bundle, bundle.pipeline.normalizer)
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)


def _stored(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    readable = {"__module__": value.module} if isinstance(value, Name) else {}
    return {":serialized:": base64.b64encode(pickles.write(value)).decode(), **readable}


def _attributes(bundle: Bundle, form: SB3Form) -> dict[str, Any]:
    """What SB3 lays over a default model's attributes before it builds the networks."""
    architecture, hyperparams = bundle.architecture, bundle.spec.hyperparams
    attributes = hyperparams.model_dump(include={*names.PLAIN_HYPERPARAMS, *form.plain}) | {
        "policy_class": _policy_class(architecture, form),
        "policy_kwargs": _policy_kwargs(bundle, form),
        "observation_space": observation_space(bundle, stacked=True, transposed=True),
        "action_space": action_space(bundle),
        "num_timesteps": bundle.step,
        "use_sde": architecture.use_sde,
        "verbose": 0,
    }
    for name in form.schedules:
        if schedule := getattr(hyperparams, name, None):
            attributes[name] = _schedule(schedule)
    for name, attribute in form.schedule_objects.items():
        attributes[attribute] = Call(_FLOAT_SCHEDULE, (attributes.pop(name),))
    if isinstance(hyperparams, OffPolicyHyperparams):
        attributes |= _replay(hyperparams, architecture)
    if isinstance(hyperparams, ContinuousHyperparams) and hyperparams.noise_type:
        kind = "Normal" if hyperparams.noise_type == "normal" else "OrnsteinUhlenbeck"
        zeros = np.zeros(architecture.action_space.shape or ())
        noise = Name("stable_baselines3.common.noise", f"{kind}ActionNoise")
        attributes["action_noise"] = Call(noise, (zeros, zeros + hyperparams.noise_std))
    return attributes | form.attributes(architecture, hyperparams, bundle.exploration_rate)


def _policy_class(architecture: Architecture, form: SB3Form) -> Name:
    space, extractor = architecture.observation_space, architecture.extractor
    if isinstance(space, spaces.Dict):
        if architecture.is_flat and any(map(is_image, space.values())):
            raise InexpressibleError(refuse_sb3("policy that flattens the images of a Dict"))
        extractor = "combined"
    return Name(form.policy_module, form.policy_classes[extractor])


def _policy_kwargs(bundle: Bundle, form: SB3Form) -> dict[str, Any]:
    architecture = bundle.architecture
    kwargs = form.policy_kwargs(architecture) | {
        "activation_fn": Name("torch.nn", names.ACTIVATIONS[architecture.activation]),
    }
    if architecture.extractor_kwargs:
        kwargs["features_extractor_kwargs"] = dict(architecture.extractor_kwargs)
    if form.optimizers:
        optimizer, arguments = _optimizer(bundle)
        kwargs |= {"optimizer_class": names.OPTIMIZERS[optimizer], "optimizer_kwargs": arguments}
    # Without images the flag would only make SB3 take any array of three axes for one.
    has_images = any(map(is_image, space_parts(architecture.observation_space).values()))
    if not architecture.normalize_images and (has_images or not architecture.is_flat):
        kwargs["normalize_images"] = False
    return kwargs


def _optimizer(bundle: Bundle) -> tuple[str, dict[str, Any]]:
    policy = bundle.spec.hyperparams.policy_kwargs
    assert isinstance(policy, TrainedPolicyKwargs)
    return policy.optimizer_class, policy.optimizer_arguments


def _schedule(schedule: Schedule) -> float | Call:
    """SB3 takes any function of the share of training that is left, and numpy's `interp` can be one."""
    if schedule.kind == "constant":
        return schedule.at(0)
    corners = {0.0, 1.0, *(progress for progress, _ in schedule.points)}
    if schedule.kind == "cosine":
        corners |= set(np.linspace(0, schedule.points[-1][0], 101).tolist())
    elif not schedule.interpolate:
        corners |= {progress - 1e-9 for progress in corners if progress > 0}
    falling = sorted(corners, reverse=True)
    table = {"xp": [1 - progress for progress in falling], "fp": [schedule.at(p) for p in falling]}
    interp = Name("numpy", "interp")
    return Call(Name("functools", "partial"), (interp,), state=(interp, (), table, None))


def _replay(hyperparams: OffPolicyHyperparams, architecture: Architecture) -> dict[str, Any]:
    is_dict = isinstance(architecture.observation_space, spaces.Dict)
    if is_dict and hyperparams.n_steps > 1:
        raise InexpressibleError(refuse_sb3("n-step returns for Dict observations"))
    options = hyperparams.replay_buffer_kwargs
    # It changes no result, and SB3 offers it for its plainest buffer only.
    lean = not (is_dict or hyperparams.n_steps > 1 or options.handle_timeout_termination)
    return {
        "train_freq": (hyperparams.train_freq.n, hyperparams.train_freq.unit),
        "replay_buffer_class": Name("stable_baselines3.her", "HerReplayBuffer") if hyperparams.her else None,
        # Hindsight replay here always gives `compute_reward` the steps' infos, and SB3's only if asked.
        "replay_buffer_kwargs": options.model_dump() | ({"copy_info_dict": True} if hyperparams.her else {}),
        "optimize_memory_usage": hyperparams.optimize_memory_usage and lean,
    }


def _tensors(bundle: Bundle, form: SB3Form) -> dict[str, Any]:
    """The weights, and optimisers that have taken no step yet."""
    weights = {name: torch.tensor(values) for name, values in bundle.weights.items()}
    variables = {name: weights.pop(name) for name in form.variables if name in weights}
    files: dict[str, Any] = {"policy": weights | _shared_copies(form, weights)}
    for file, (prefix, lists_copies) in form.optimizers.items():
        name, arguments = _optimizer(bundle)
        # SB3's RMSpropTFLike reads the same entries as torch's RMSprop.
        kind = getattr(torch.optim, names.OPTIMIZERS[name.removesuffix("_tf")].name)
        listed = [key for key in (files["policy"] if lists_copies else weights) if key.startswith(prefix)]
        trained = sum(not key.endswith(bundle.architecture.kind.statistics) for key in listed)
        files[file] = _fresh_optimizer(kind, arguments, trained)
    files |= {form.variables[name]: _fresh_optimizer(torch.optim.Adam, {}, 1) for name in variables}
    variables |= {name: torch.tensor(each) for name, each in form.derived_variables(bundle.weights).items()}
    files["policy"] = {form.their_name(name): values for name, values in files["policy"].items()}
    return files | ({"pytorch_variables": variables} if variables else {})


def _fresh_optimizer(kind: type, arguments: dict[str, Any], parameters: int) -> dict[str, Any]:
    """Its `state_dict()`. Making a real one would import torch's compiler, which takes seconds."""
    defaults = {name: option.default for name, option in inspect.signature(kind).parameters.items()}
    return {"state": {}, "param_groups": [defaults | arguments | {"params": list(range(parameters))}]}


def _shared_copies(form: SB3Form, weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    copies = {
        alias + name.removeprefix(owner): values
        for owner, alias in form.shared_extractors
        for name, values in weights.items()
        if name.startswith(f"{owner}features_extractor.")
    }
    return {name: values for name, values in copies.items() if name not in weights}
