"""What becomes of a spec's settings when a script trains: each is honoured, refused, or warned of."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rldeck.spec.catalogue import Catalogue, ScriptKind
from rldeck.spec.definitions import Definition
from rldeck.spec.errors import FieldError
from rldeck.spec.scripts.hyperparams import ScriptHyperparams
from rldeck.spec.submission import Submission
from rldeck.text import listed

# Ignoring one of these would train something else than the spec says.
_OF_THE_ENGINE = {
    "n_episodes": "A script's budget is n_timesteps.",
    "trained_agent": "A script builds its own model, so it cannot train on from a run.",
    "callbacks": "A script has its own training loop, which calls no callbacks.",
}
_OWN_ENVIRONMENT = "A command makes its own environment. Declare what it needs as its hyperparameters."
_REFUSED: dict[ScriptKind, dict[str, str]] = {
    "function": _OF_THE_ENGINE,
    "command": _OF_THE_ENGINE | dict.fromkeys(("env_kwargs", "eval_env_kwargs"), _OWN_ENVIRONMENT),
}

# These have no effect, and are stored with the value that says so.
_IN_TRAINING: dict[str, Any] = {
    "eval_freq": 0,
    "n_eval_episodes": 5,
    "save_freq": 0,
    "save_replay_buffer": False,
    "vec_env_type": "dummy",
    "compute": "auto",
    "deterministic_eval": True,
}
_AT_THE_END: dict[str, Any] = {
    "n_final_episodes": 0,
    "n_eval_envs": 1,
    "video": False,
    "info_metrics": "none",
}
_FIXED: dict[ScriptKind, dict[str, Any]] = {"function": _IN_TRAINING, "command": _IN_TRAINING | _AT_THE_END}

_UNTOLD = {
    "seed": "its runs differ only by chance, if at all",
    "env_id": "it plays its own environment, whatever env_id says",
    "n_timesteps": "it trains for its own number of steps, whatever n_timesteps says",
}


class Fitted(NamedTuple):
    submission: Submission
    errors: list[FieldError]
    warnings: list[str]


def unused_settings(kind: ScriptKind | None) -> list[str]:
    return [*_REFUSED[kind], *_FIXED[kind]] if kind else []


def fit_to_script(given: Submission, algorithm: Definition, catalogue: Catalogue) -> Fitted:
    if (kind := algorithm.script) is None:
        return Fitted(given, [], [])
    errors = [FieldError(name, why) for name, why in _REFUSED[kind].items() if getattr(given, name)]
    fixed = _FIXED[kind]
    if info := catalogue.environments.get(given.env_id):
        fixed = fixed | ({} if "dummy" in info.vec_env_types else {"vec_env_type": info.vec_env_types[0]})
    ignored = [
        name
        for name, value in fixed.items()
        if getattr(given, name) not in (value, Submission.model_fields[name].default)
    ]
    warnings = (
        [f"{algorithm.name} is a script, and makes no use of {listed(ignored, 20)}."] if ignored else []
    )
    warnings += _of_command(given, algorithm, catalogue)
    return Fitted(given.model_copy(update=fixed), errors, warnings)


def _of_command(given: Submission, algorithm: Definition, catalogue: Catalogue) -> Iterator[str]:
    if not issubclass(model := algorithm.model, ScriptHyperparams) or model.placeholders is None:
        return
    for name, outcome in _UNTOLD.items():
        if name not in model.placeholders:
            yield f"The command of {algorithm.name} has no {{{name}}}, so {outcome}."
    if catalogue.environments and given.env_id not in catalogue.environments:
        yield f"No worker knows the environment {given.env_id}, so it must be one that the command brings."
