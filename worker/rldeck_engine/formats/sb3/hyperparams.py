"""A saved model's algorithm and hyperparameters."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec import HYPERPARAMS, NETWORKS, Algo
from rldeck.spec.portability import SB3_ALGOS
from rldeck_engine.formats.sb3 import names, pickles
from rldeck_engine.formats.sb3.pickles import Call, Name
from rldeck_engine.formats.sb3.saved import SavedModel

_FROM_CONFIG = (
    *names.SCHEDULES,
    "env_wrapper",
    "frame_stack",
    "noise_type",
    "noise_std",
    "target_entropy",
    "train_freq",
)
_NOISES = {"NormalActionNoise": "normal", "OrnsteinUhlenbeckActionNoise": "ornstein-uhlenbeck"}


def algorithm(saved: SavedModel) -> Algo:
    """SB3 stores the policy's class but not the algorithm's, which shows in the hyperparameters."""
    data, module = saved.data, saved.fields("policy_class").get("__module__")
    family = next((family for family, name in names.POLICY_MODULES.items() if name == module), None)
    if family is None or "cg_max_steps" in data:
        source = "TRPO" if family else f"a policy class from {str(module)[:100]}"
        raise ValueError(
            f"The model was trained with {source}. Models of {', '.join(SB3_ALGOS).upper()} can "
            "be imported, and the logs of any algorithm."
        )
    if family == "actor_critic":
        return "ppo" if "clip_range" in data else "a2c"
    if family == "deterministic_actor":
        plain = data.get("policy_delay", 1) == 1 and not data.get("target_noise_clip")
        return "ddpg" if plain else "td3"
    return next(algo for algo in SB3_ALGOS if NETWORKS[algo] == family)


def hyperparams(
    saved: SavedModel, algo: Algo, config: Mapping[str, Any], warnings: list[str]
) -> dict[str, Any]:
    """All but the networks and the normaliser. `config` is RL Zoo's entry, or the one that we saved."""
    data = saved.data
    found = {key: data[key] for key in names.PLAIN_HYPERPARAMS & data.keys() if not saved.fields(key)}
    found |= _noise(saved.get("action_noise")) | _replay(saved)
    found |= {key: config[key] for key in _FROM_CONFIG if config.get(key) is not None}
    if isinstance(episodes := data.get("n_episodes_rollout"), int) and episodes > 0:  # before version 1.0
        found["train_freq"] = [episodes, "episode"]
    for name in names.SCHEDULES:
        if name not in found and data.get(name) is not None:
            if (schedule := _schedule(saved, name)) is not None:
                found[name] = schedule
            elif not config:
                warnings.append(f"Its {name} is saved as code, so training on from it takes the default.")
    return {key: value for key, value in found.items() if key in HYPERPARAMS[algo].model_fields}


def _schedule(saved: SavedModel, name: str) -> Any:
    try:
        schedule = saved.get(name)
    except ValueError:
        return None
    if isinstance(schedule, Call) and schedule.name == "FloatSchedule":
        schedule = schedule.fields.get("value_schedule")
    match schedule:
        case float(value) | int(value) | Call(state={"val": float(value)}):
            return value
        case Call(state={"initial_value": float(start)}):
            return {"schedule": "linear", "start": start}
        case Call(function=Name(name="LinearSchedule"), state=dict(ramp)):
            return {"schedule": "linear"} | {
                key: pickles.as_plain(ramp.get(key)) for key in ("start", "end", "end_fraction")
            }
    return None


def _noise(noise: Any) -> dict[str, Any]:
    if isinstance(noise, Call) and noise.name == "VectorizedActionNoise":
        noise = noise.fields.get("_base_noise")
    if not isinstance(noise, Call) or noise.name not in _NOISES or "_sigma" not in noise.fields:
        return {}
    return {
        "noise_type": _NOISES[noise.name],
        "noise_std": float(pickles.as_array(noise.fields["_sigma"]).mean()),
    }


def _replay(saved: SavedModel) -> dict[str, Any]:
    found: dict[str, Any] = {}
    match saved.get("train_freq"):
        case int(count) | (int(count), "step"):
            found["train_freq"] = count
        case Call(args=(int(count), Call(args=(str(unit),)))) | (int(count), str(unit)):
            found["train_freq"] = [count, unit]
    buffer, options = saved.get("replay_buffer_class"), saved.get("replay_buffer_kwargs")
    if isinstance(buffer, Name) and buffer.name == "HerReplayBuffer" and isinstance(options, dict):
        kept = ("n_sampled_goal", "goal_selection_strategy")
        found["replay_buffer_class"] = buffer.name
        found["replay_buffer_kwargs"] = {
            key: pickles.as_plain(options[key]) for key in kept if key in options
        }
    return found
