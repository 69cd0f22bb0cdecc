"""Telling a run's settings from what only identifies it, and naming runs by the settings that differ.

A key is dropped only where it is known to identify a run. To take a setting for such a key would pool unlike
runs and give a false verdict, while the opposite mistake costs a regrouping.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Config = Mapping[str, Any] | None

MAX_NAME_LENGTH = 200
_SHOWN_KEYS = 3
_SHOWN_VALUE_LENGTH = 40

_SEED = re.compile(r"(\w+_)?seed(_id|_index|_value)?|random_state")
_RUN = r"(run|exp|experiment|trial|job|session|wandb|mlflow|comet|neptune)"
_OUTPUT = (
    r"(log|logs|logging|logger|tb|tensorboard|monitor|summary|save|saving|out|output|outputs|result|results"
    r"|checkpoint|checkpoints|ckpt|model|models|video|videos|plot|plots|eval|run|runs|exp|experiment|trial|job"
    r"|work|working|root|base|local|storage|cache|tmp|temp)"
)
_IDENTITY = re.compile(
    "|".join(
        [
            rf"{_RUN}_?(name|id|uuid|index|idx|number|num|no|tag|tags|group|url)|uuid|tb_log_name",
            r"(wandb|mlflow|comet|neptune|slurm)(_\w+)?",
            rf"({_OUTPUT}_?){{1,3}}(dir|directory|folder|path|file|filename|root|prefix)|tensorboard_log|cwd",
            rf"({_RUN}_)?(time_?stamp|date_?time|(start|end|launch|creation|wall)_time)",
            rf"{_RUN}_(date|time)|(created|started|finished|updated)(_at)?",
            r"host_?name|node_(name|ip|rank)|local_rank|master_(addr|port)|user_?name",
            r"(cuda_|gpu_)?device(_id|_index)?|(gpu|cuda)(_id|_ids|_idx|_index)?|cuda_visible_devices",
            r"full_experiment_name|train_dir|base_port",  # of rl_games and ML-Agents
            r"verbose|progress_bar|capture_video|save_model|upload_model",
        ]
    )
)
_IDENTITY_AT_THE_TOP = re.compile(
    r"name|id|run|trial|rep|repeat|notes?|comment|description|tags|path|dir|folder|out|output|time|date"
    r"|host|node|machine|port|pid|user|argv|cmd|command"
)
"""Under another key they describe that: `env.name`, `data.path`."""
_INPUT = re.compile(
    r"(env|environment|load|resume|restore|init|pretrained|teacher|expert)(_(from|kwargs|config|args|params|cfg))?"
)
"""All under these is a setting, such as an environment's `start_time`, or a `run_id` to start from."""
_WEIGHTS = re.compile(
    r"(local_|eval_)?((model|checkpoint|ckpt)_?){1,2}(path|file|filename)|base_?(model|checkpoint|ckpt)_?\w+"
)
"""Scripts use these names both for the model that they save and for the one that they start from."""
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[ -]+")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{0,17})?([eE][+-]?\d{1,2})?")


def dotted(settings: Mapping[str, Any], dot: str = ".", prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value that is no mapping, with its path."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, dot, f"{prefix}{key}{dot}")
        else:
            yield f"{prefix}{key}", value


def settings_of(config: Config) -> dict[str, Any]:
    """The config, flat under dotted keys, without what only identifies a run and without nulls."""
    settings: dict[tuple[str, ...], Any] = {}
    own: dict[tuple[str, ...], Any] = {}
    for path, value in _leaves(config or {}, ()):
        if value is not None:
            (own if _identifies(path, value) else settings)[path] = value
    return {
        ".".join(path): _without_own_names(value, own) if _names_weights(path) else _comparable(value)
        for path, value in settings.items()
    }


def settings_key(config: Config) -> str:
    """Equal for the configs of runs that differ only by seed. It is empty where there are no settings."""
    settings = settings_of(config)
    return _text(settings) if settings else ""


def is_seed(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**32


def seed_of(config: Mapping[str, Any]) -> Any:
    """However its format spells a whole number."""
    return _comparable(config.get("seed"))


def labels_of(configs: Sequence[Config]) -> list[str]:
    """For each config, what tells it from the others, such as `lr=0.001 gamma=0.9`.

    Configs with no settings get none. Past the first few keys, one is shown only if it tells more apart.
    """
    settings = [settings_of(config) for config in configs]
    known = [each for each in settings if each]
    keys: list[str] = []
    kinds = [0] * len(known)
    for key in dict.fromkeys(key for each in known for key in each):
        values = [_text(each.get(key)) for each in known]
        finer = {kind: index for index, kind in enumerate(dict.fromkeys(zip(kinds, values, strict=True)))}
        if len(finer) > len(set(kinds)) or (len(set(values)) > 1 and len(keys) < _SHOWN_KEYS):
            keys.append(key)
            kinds = [finer[kind] for kind in zip(kinds, values, strict=True)]
    last_parts = Counter(key.rpartition(".")[2] for key in keys)
    names = {key: last if last_parts[last := key.rpartition(".")[2]] == 1 else key for key in keys}
    shown = {key: _shown_values([each.get(key) for each in known]) for key in keys}
    return [
        " ".join(f"{names[key]}={shown[key][_text(each.get(key))]}" for key in keys) if each else ""
        for each in settings
    ]


def labelled(name: str, label: str) -> str:
    """As the experiments of a grid are named. Where it is too long, the name gives way first."""
    if not label:
        return name
    return f"{name[: max(MAX_NAME_LENGTH // 4, MAX_NAME_LENGTH - len(label) - 1)]} {label}"[:MAX_NAME_LENGTH]


def _leaves(config: Mapping[str, Any], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in config.items():
        path = (*above, *re.split(r"[./]", str(key)))  # TensorBoard's hparams come flattened
        if isinstance(value, Mapping):
            yield from _leaves(value, path)
        else:
            yield path, value


def _identifies(path: tuple[str, ...], value: Any) -> bool:
    *above, last = map(_snake_case, path)
    if _SEED.fullmatch(last):
        return not isinstance(value, bool)  # `fixed_seed: true` is a setting
    if any(map(_INPUT.fullmatch, above)) or _names_weights(path):
        return False
    if _IDENTITY.fullmatch(last):
        return True
    if not above:
        return bool(_IDENTITY_AT_THE_TOP.fullmatch(last))
    return above[-1] != "model" and bool(_IDENTITY.fullmatch(f"{above[-1]}_{last}"))


def _snake_case(key: str) -> str:
    return _WORD_BREAK.sub("_", key).lower().strip("_")


def _names_weights(path: tuple[str, ...]) -> bool:
    return any(_WEIGHTS.fullmatch(_snake_case("_".join(path[-depth:]))) for depth in (1, 2))


def _without_own_names(file: Any, own: Mapping[tuple[str, ...], Any]) -> Any:
    """A file that is named after the run's own name, folder or seed is the same setting in every seed."""
    if not isinstance(file, str):
        return _comparable(file)
    for path, value in sorted(own.items(), key=lambda item: -len(str(item[1]))):
        if _SEED.fullmatch(_snake_case(path[-1])):
            file = re.sub(rf"(?i)(seed[ _=-]?){re.escape(str(value))}(?!\d)", r"\1*", file)
        elif isinstance(value, str) and (name := value.rstrip("/")):
            file = re.sub(rf"(?<![^/]){re.escape(name)}(?=/|\.\w+$|$)", "*", file)
    return file


def _comparable(value: Any) -> Any:
    """Formats spell one value in several ways: YAML reads `3e-4` as text, and hparams hold 64 as 64.0."""
    if isinstance(value, Mapping):
        return {str(key): _comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    if isinstance(value, str):
        value = float(value) if _NUMBER.fullmatch(value) else _ADDRESS.sub("", value)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False, default=str)


def _shown_values(values: list[Any]) -> dict[str, str]:
    """By each value's text. Long ones are cut, and numbered where they would then look alike."""
    whole = {_text(v): v if isinstance(v, str) and v.isprintable() else _text(v) for v in values}
    cut = {
        key: text if len(text) <= _SHOWN_VALUE_LENGTH else f"…{text[-_SHOWN_VALUE_LENGTH:]}"
        for key, text in whole.items()
    }
    uses = Counter(cut.values())
    return {key: text if uses[text] == 1 else f"{text}#{n}" for n, (key, text) in enumerate(cut.items(), 1)}
