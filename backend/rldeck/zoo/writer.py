"""From a spec to an RL Zoo hyperparameter file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from keyword import iskeyword
from typing import Any

import yaml

from rldeck.spec import FieldError, Schedule, Spec, SpecError, TrainedPolicyKwargs, Wrapper
from rldeck.spec.spaces import with_policy
from rldeck.spec.stock_wrappers import find_stock_wrapper

_WRAPPERS = {
    "atari": "stable_baselines3.common.atari_wrappers.AtariWrapper",
    "frame_skip": "rl_zoo3.wrappers.FrameSkip",
    "resize": "rl_zoo3.wrappers.YAMLCompatResizeObservation",
    "grayscale": "gymnasium.wrappers.GrayscaleObservation",
    "history": "rl_zoo3.wrappers.HistoryWrapper",
    "time_limit": "gymnasium.wrappers.TimeLimit",
    "time_feature": "sb3_contrib.common.wrappers.TimeFeatureWrapper",
    "flat_obs": "gymnasium.wrappers.FlattenObservation",
    "minigrid_flat": "minigrid.wrappers.FlatObsWrapper",
}
_FRAME_STACK = "stable_baselines3.common.vec_env.VecFrameStack"
_ACTIVATIONS = {
    "tanh": "nn.Tanh",
    "relu": "nn.ReLU",
    "elu": "nn.ELU",
    "gelu": "nn.GELU",
    "leaky_relu": "nn.LeakyReLU",
    "silu": "nn.SiLU",
}
_OPTIMIZERS = {
    "adam": "th.optim.Adam",
    "adamw": "th.optim.AdamW",
    "rmsprop": "th.optim.RMSprop",
    "rmsprop_tf": "RMSpropTFLike",
    "sgd": "th.optim.SGD",
}


@dataclass(frozen=True)
class ZooFile:
    yaml: str
    warnings: list[str]
    """What RL Zoo cannot run. The file repeats them as comments."""


def to_zoo(spec: Spec) -> ZooFile:
    """One entry, with what differs from SB3's defaults. What RL Zoo lacks is kept, and warned of."""
    if spec.script:
        raise SpecError([FieldError("algo", f"{spec.algo} is a script, which RL Zoo cannot run.")])
    entry = _entry(spec)
    warnings = list(_warnings(spec, entry))
    comments = "".join(f"# {line}\n" for line in (_command(spec), *warnings))
    return ZooFile(comments + yaml.safe_dump({spec.env_id: entry}, sort_keys=False, width=1000), warnings)


def _differences(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != defaults.get(key)}


def _entry(spec: Spec) -> dict[str, Any]:
    hyperparams = spec.hyperparams
    values = hyperparams.model_dump(mode="json")
    # A plugin's defaults are not SB3's, and may change, so nothing is left to them.
    changed = values if spec.plugin else _differences(values, type(hyperparams)().model_dump(mode="json"))
    entry: dict[str, Any] = {"n_timesteps": spec.n_timesteps} if spec.n_timesteps else {}
    entry |= changed | {"policy": _policy(spec)}
    entry.pop("policy_kwargs", None)
    if not (hyperparams.masking or spec.plugin):
        entry.pop("action_masking", None)  # RL Zoo never masks
    if kwargs := values["policy_kwargs"] if spec.plugin else _policy_kwargs(spec):
        entry["policy_kwargs"] = _expression(kwargs)
    if normalize := hyperparams.normalize:
        options = normalize.model_dump(mode="json", exclude={"before_stacking"})
        entry["normalize"] = _differences(options, type(normalize)().model_dump()) or True
        if hyperparams.frame_stack > 1 and not normalize.before_stacking:
            # RL Zoo applies `vec_env_wrapper`, then `normalize`, then `frame_stack`.
            entry["vec_env_wrapper"] = [{_FRAME_STACK: {"n_stack": entry.pop("frame_stack")}}]
    if hyperparams.env_wrapper:
        is_dict = hyperparams.policy == "MultiInputPolicy"
        entry["env_wrapper"] = [_wrapper(wrapper, is_dict) for wrapper in hyperparams.env_wrapper]
    if "noise_type" in entry:
        entry["noise_std"] = values["noise_std"]  # RL Zoo has no default for it
    if spec.env_kwargs:
        entry["env_kwargs"] = spec.env_kwargs
    if keywords := [key for key, reduction in _named_metrics(spec).items() if reduction == "last"]:
        entry["monitor_kwargs"] = {"info_keywords": keywords}
    if spec.callbacks:
        entry["callback"] = [callback.written() for callback in spec.callbacks]
    return entry


def _policy(spec: Spec) -> str:
    """By the algorithm's own name for it."""
    chosen = with_policy(spec, "MlpPolicy") if spec.hyperparams.policy == "auto" else spec
    return str(chosen.hyperparams.model_dump()["policy"])


def _named_metrics(spec: Spec) -> Mapping[str, str]:
    return spec.info_metrics if isinstance(spec.info_metrics, dict) else {}


def _wrapper(wrapper: Wrapper, is_dict: bool) -> Any:
    suffix = "ObsDict" if is_dict and wrapper.name == "history" else ""
    return Wrapper(_WRAPPERS.get(wrapper.name, wrapper.name) + suffix, wrapper.kwargs).written()


class _Code(str):
    """A name in a `dict(...)` string, which takes no quotes."""

    def __repr__(self) -> str:
        return str(self)


def _expression(value: object) -> str:
    if isinstance(value, dict) and all(key.isidentifier() and not iskeyword(key) for key in value):
        return f"dict({', '.join(f'{key}={_expression(item)}' for key, item in value.items())})"
    return repr(value)


def _policy_kwargs(spec: Spec) -> dict[str, Any]:
    hyperparams = spec.hyperparams
    others = hyperparams.model_dump(exclude={"policy_kwargs"})  # some of which decide its defaults
    plain = spec.model_copy(update={"hyperparams": type(hyperparams).model_validate(others)})
    if hyperparams.policy != "auto":
        plain = with_policy(plain, hyperparams.policy)
    kwargs = hyperparams.policy_kwargs
    values = kwargs.model_dump(mode="json")
    changed = _differences(values, plain.hyperparams.policy_kwargs.model_dump(mode="json"))
    if "activation_fn" in changed:
        changed["activation_fn"] = _Code(_ACTIVATIONS[kwargs.activation_fn])
    if isinstance(kwargs, TrainedPolicyKwargs) and changed.keys() & {"optimizer_class", "optimizer_kwargs"}:
        changed["optimizer_class"] = _Code(_OPTIMIZERS[kwargs.optimizer_class])
        changed["optimizer_kwargs"] = kwargs.optimizer_arguments
    return changed


def _command(spec: Spec) -> str:
    flags = [f"--algo {spec.algo} --env {spec.env_id} --conf-file {spec.algo}.yml"]
    flags += [f"--eval-freq {spec.eval_freq or -1} --eval-episodes {spec.n_eval_episodes}"]
    flags += [f"--n-eval-envs {spec.n_eval_envs}"] if spec.n_eval_envs > 1 else []
    flags += [f"--save-freq {spec.save_freq}"] if spec.save_freq not in (0, "auto") else []
    flags += ["--save-replay-buffer"] if spec.save_replay_buffer else []
    flags += ["--vec-env subproc"] if spec.vec_env_type == "subproc" else []
    flags += [f"--device {spec.device}"] if spec.device != "auto" else []
    flags += [f"--num-threads {spec.threads}"] if spec.threads > 1 else []
    return f"python -m rl_zoo3.train {' '.join(flags)}"


def _warnings(spec: Spec, entry: dict[str, Any]) -> Iterator[str]:
    hyperparams = spec.hyperparams
    lacking = [] if hyperparams.sb3_class and not spec.plugin else [f"the algorithm {spec.algo}"]
    lacking += [key for key in (*hyperparams.beyond_sb3, "action_masking") if key in entry]
    lacking += [
        f"this schedule of {key}"
        for key, value in hyperparams
        if isinstance(value, Schedule) and (value.kind == "cosine" or isinstance(value.written(), dict))
    ]
    lacking += (
        ["PrioritizedReplayBuffer"] if entry.get("replay_buffer_class") == "PrioritizedReplayBuffer" else []
    )
    lacking += [
        f"the wrapper {each.name}"
        for each in hyperparams.env_wrapper
        if each.name not in _WRAPPERS and not find_stock_wrapper(each.name)
    ]
    lacking += [f"the callback {each.name}" for each in spec.callbacks]
    if not spec.plugin and "features_extractor_class=" in entry.get("policy_kwargs", ""):
        lacking.append(f"the extractor {hyperparams.policy_kwargs.features_extractor_class}")
    if lacking:
        yield f"RL Zoo does not know {', '.join(lacking)}. The file has them as rldeck reads them."
    if hyperparams.policy == "auto":
        policy = entry["policy"]
        yield f"The observations are not known, so {policy} is written. Change it for images or a Dict."
    if isinstance(skip := spec.env_kwargs.get("frameskip"), list):
        yield f"YAML has no tuples. Give RL Zoo --env-kwargs 'frameskip:{tuple(skip)}'."
    if spec.n_episodes:
        yield f"RL Zoo has no budget of episodes ({spec.n_episodes:,} here). Give it -n."
    if spec.eval_env_kwargs is not None:
        yield "eval_env_kwargs is not in the file. Give RL Zoo --eval-env-kwargs."
    if reduced := [key for key, reduction in _named_metrics(spec).items() if reduction != "last"]:
        yield f"RL Zoo reads only an episode's last info, so the file leaves out {', '.join(reduced)}."
    if spec.trained_agent:
        yield "trained_agent is not in the file. Download that model in SB3's format, and give RL Zoo -i."
    if spec.vec_env_type in ("native", "envpool"):
        yield f"RL Zoo has no vec_env_type {spec.vec_env_type}."
