"""The keys of an RL Zoo entry, and of `args.yml`, that a spec spells otherwise or has no use for."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec import FieldError, SpecError, Wrapper
from rldeck.spec.components import as_list
from rldeck.spec.errors import printable, show
from rldeck.spec.presets import read_options

_WITHOUT_EFFECT = {
    "tensorboard_log": "metrics are always stored, and can be exported as TensorBoard files",
    "verbose": "progress is shown on the dashboard",
    "create_eval_env": "evaluation always has environments of its own",
}
_UNNEEDED_HER_KEYS = ("online_sampling", "max_episode_length", "copy_info_dict")
_ALWAYS_APPLIED = ("VecMonitor", "VecTransposeImage", "VecCheckNan")
_ARGUMENTS = {
    "algo": "algo",
    "env": "env_id",
    "env_kwargs": "env_kwargs",
    "eval_env_kwargs": "eval_env_kwargs",
    "eval_episodes": "n_eval_episodes",
    "n_eval_envs": "n_eval_envs",
    "save_replay_buffer": "save_replay_buffer",
    "vec_env": "vec_env_type",
    "device": "device",
    "hyperparams": "hyperparams",
}


def _is_negative(value: object) -> bool:
    return isinstance(value, int | float) and value < 0


def read_entry(entry: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The entry as fields of a submission, and a warning for each key that does not carry over as it is."""
    hyperparams = dict(entry)
    warnings = [f"{key} is left out: {why}." for key, why in _WITHOUT_EFFECT.items() if key in entry]
    for key in _WITHOUT_EFFECT:
        hyperparams.pop(key, None)
    fields = {key: hyperparams.pop(key) for key in ("n_timesteps", "env_kwargs", "device") if key in entry}
    if "env_kwargs" in fields:
        fields["env_kwargs"] = read_options(fields["env_kwargs"])
    if (seed := hyperparams.pop("seed", None)) is not None:
        fields["seeds"] = [seed]
    if "callback" in entry:
        fields["callbacks"] = hyperparams.pop("callback")
    warnings += _fold_monitor(hyperparams.pop("monitor_kwargs", None), fields)
    if _is_negative(entry.get("clip_range_vf")):
        hyperparams["clip_range_vf"] = None

    episodes = hyperparams.pop("n_episodes_rollout", None)
    if episodes is not None and not _is_negative(episodes):
        hyperparams["train_freq"] = [episodes, "episode"]
    if episodes is not None:
        warnings.append("n_episodes_rollout, of SB3 before 1.0, is folded into train_freq.")
    buffer = read_options(entry.get("replay_buffer_kwargs"))
    if isinstance(buffer, dict):
        old = [key for key in buffer if key in _UNNEEDED_HER_KEYS]
        hyperparams["replay_buffer_kwargs"] = {key: buffer[key] for key in buffer if key not in old}
        warnings += [
            f"replay_buffer_kwargs.{key} is left out: hindsight replay does not need it." for key in old
        ]
    warnings += _fold_vector_wrappers(hyperparams)
    return fields | {"hyperparams": hyperparams}, warnings


def unwrap_her(entry: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The algorithm that an entry of `her.yml` wraps, as SB3 did before 1.1, and the entry for that one."""
    rest = dict(entry)
    if "model_class" not in rest:
        raise SpecError([FieldError("algo", "Hindsight replay is no algorithm. Name one, or a model_class.")])
    keys = ("n_sampled_goal", "goal_selection_strategy", *_UNNEEDED_HER_KEYS)
    options = {key: rest.pop(key) for key in keys if key in rest}
    return rest.pop("model_class"), rest | {"replay_buffer_class": "her", "replay_buffer_kwargs": options}


def _fold_monitor(monitor_kwargs: object, fields: dict[str, Any]) -> list[str]:
    """SB3's monitor reads its `info_keywords` from an episode's last `info`."""
    options = read_options(monitor_kwargs) or {}
    keys = (options.get("info_keywords") or []) if isinstance(options, dict) else None
    if not (isinstance(keys, list | tuple) and all(isinstance(key, str) for key in keys)):
        message = (
            "Must be a mapping whose info_keywords is a list of keys, as in dict(info_keywords=['cost'])."
        )
        raise SpecError([FieldError("hyperparams.monitor_kwargs", message)])
    if keys:
        fields["info_metrics"] = dict.fromkeys(keys, "last")
    return [
        f"monitor_kwargs.{printable(key)} is left out: only info_keywords has a counterpart here."
        for key in options
        if key != "info_keywords"
    ]


def _fold_vector_wrappers(hyperparams: dict[str, Any]) -> list[str]:
    wrappers = as_list(hyperparams.pop("vec_env_wrapper", None))
    warnings = []
    for wrapper in wrappers if isinstance(wrappers, list) else [wrappers]:
        try:
            parsed = Wrapper.read(wrapper)
        except ValueError:
            message = "Each must be a name, or one name with a mapping of its arguments."
            raise SpecError([FieldError("hyperparams.vec_env_wrapper", message)]) from None
        path, kwargs = parsed.name, parsed.kwargs
        name = path.rpartition(".")[2] if path.startswith("stable_baselines3.") else None
        if name in _ALWAYS_APPLIED:
            warnings.append(f"vec_env_wrapper {name} is left out: its work is always done.")
        elif name == "VecFrameStack" and list(kwargs) == ["n_stack"] and "frame_stack" not in hyperparams:
            hyperparams["frame_stack"] = kwargs["n_stack"]
        elif name == "VecNormalize" and not hyperparams.get("normalize"):
            hyperparams["normalize"] = kwargs
        else:
            message = (
                f"{show(path)} has no counterpart here. Register a wrapper in a worker's --plugin instead."
            )
            raise SpecError([FieldError("hyperparams.vec_env_wrapper", message)])
    return warnings


def normalizes_before_stacking(entry: Mapping[str, Any]) -> bool:
    """For an entry that has both. RL Zoo applies `vec_env_wrapper`, then `normalize`, then `frame_stack`."""
    wrappers = as_list(entry.get("vec_env_wrapper"))
    listed = wrappers if isinstance(wrappers, list) else []
    order = [Wrapper.read(wrapper).name.rpartition(".")[2] for wrapper in listed]
    order += ["VecNormalize", "VecFrameStack"]
    return order.index("VecNormalize") < order.index("VecFrameStack")


def read_arguments(arguments: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A saved run's `args.yml` as fields of a submission. There, a negative number means "not set"."""
    rest = dict(arguments)
    fields = {
        ours: value for theirs, ours in _ARGUMENTS.items() if (value := rest.pop(theirs, None)) is not None
    }
    for key in ("eval_freq", "save_freq"):
        if (value := rest.pop(key, None)) is not None:
            fields[key] = 0 if _is_negative(value) else value
    if (steps := rest.pop("n_timesteps", None)) and not _is_negative(steps):
        fields["n_timesteps"] = steps
    if (seed := rest.pop("seed", None)) is not None and not _is_negative(seed):
        fields["seeds"] = [seed]
    warnings = []
    if agent := rest.pop("trained_agent", None):
        warnings.append(f"That run trained on from {show(agent)}. Import that model, and set trained_agent.")
    if rest:
        warnings.append(f"These arguments have no place in a spec: {', '.join(map(printable, rest))}.")
    return fields, warnings
