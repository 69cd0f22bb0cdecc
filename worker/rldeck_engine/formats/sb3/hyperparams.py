"""A saved model's algorithm and hyperparameters."""

from collections.abc import Mapping
from typing import Any

from rldeck_engine.algorithms.definition import Definition, definitions
from rldeck_engine.algorithms.sb3 import SB3Form
from rldeck_engine.formats.sb3 import names, pickles
from rldeck_engine.formats.sb3.pickles import Call, Name
from rldeck_engine.formats.sb3.saved import SavedModel

_FROM_CONFIG = ("env_wrapper", "frame_stack", "noise_type", "noise_std", "target_entropy", "train_freq")
_NOISES = {"NormalActionNoise": "normal", "OrnsteinUhlenbeckActionNoise": "ornstein-uhlenbeck"}


def algorithm(saved: SavedModel) -> tuple[Definition, SB3Form]:
    """SB3 stores the policy's class but not the algorithm's, which shows in the hyperparameters."""
    module = saved.fields("policy_class").get("__module__")
    known = [(definition, definition.sb3) for definition in definitions() if definition.sb3]
    for definition, plain in known:
        for form in filter(None, (plain, plain.masked)):
            if form.policy_module == module and form.recognizes(saved.data):
                return definition, form
    ours = ", ".join(sorted(definition.name.upper() for definition, _ in known))
    raise ValueError(
        f"The model was trained with a policy class from {str(module)[:100]}. Models of {ours} can be "
        "imported, and the logs of any algorithm."
    )


def hyperparams(
    saved: SavedModel, definition: Definition, form: SB3Form, config: Mapping[str, Any], warnings: list[str]
) -> dict[str, Any]:
    """All but the networks and the normaliser. `config` is RL Zoo's entry, or the one that we saved."""
    data = saved.data
    found = {
        key: data[key]
        for key in data.keys() & {*names.PLAIN_HYPERPARAMS, *form.plain}
        if not saved.fields(key)
    }
    found["action_masking"] = form is not definition.sb3
    found |= _noise(saved.get("action_noise")) | _replay(saved)
    found |= {key: config[key] for key in (*form.schedules, *_FROM_CONFIG) if config.get(key) is not None}
    if isinstance(episodes := data.get("n_episodes_rollout"), int) and episodes > 0:  # before version 1.0
        found["train_freq"] = [episodes, "episode"]
    for name in form.schedules:
        attribute = form.schedule_objects.get(name, name)
        if name not in found and data.get(attribute) is not None:
            if (schedule := _schedule(saved, attribute)) is not None:
                found[name] = schedule
            elif not config:
                warnings.append(f"Its {name} is saved as code, so training on from it takes the default.")
    if form.policy_names and isinstance(policy := saved.get("policy_class"), Name):
        found["policy"] = form.policy_names.get(policy.name, policy.name)
    return {key: value for key, value in found.items() if key in definition.hyperparams.model_fields}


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
