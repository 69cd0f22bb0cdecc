"""From RL Zoo's files to a spec. Nothing in them is evaluated or imported."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rldeck.spec import (
    BUILT_IN_ALGORITHMS,
    Catalogue,
    FieldError,
    Resolution,
    Spec,
    SpecError,
    family_of,
    parse_document,
    resolve,
)
from rldeck.spec.errors import closest, show
from rldeck.zoo.entries import normalizes_before_stacking, read_arguments, read_entry, unwrap_her
from rldeck.zoo.needless import take_out_needless

_ENTRY_KEYS = {
    "n_timesteps",
    "env_kwargs",
    "monitor_kwargs",
    *(key for model in BUILT_IN_ALGORITHMS.values() for key in model.model_fields),
}


@dataclass(frozen=True)
class Conversion:
    submission: dict[str, Any]
    """What the files say and no more, with the seed if they name one."""
    spec: Spec
    warnings: list[str]


def from_zoo(
    config: bytes,
    algo: str | None = None,
    env_id: str | None = None,
    *,
    args: bytes | None = None,
    catalogue: Catalogue | None = None,
) -> Conversion:
    """Convert a hyperparameter file, one entry of it, or a saved run's `config.yml` or `args.yml`.

    `args` is the `args.yml` that goes with a `config.yml`. What the catalogue's workers lack is a warning.
    """
    document = _parse("yaml", config)
    if args is None and {"algo", "env"} <= document.keys():
        arguments, document = document, {}
    else:
        arguments = {} if args is None else _parse("args", args)
    given, warnings = read_arguments(arguments)
    given |= {key: value for key, value in (("algo", algo), ("env_id", env_id)) if value}

    entry = document
    if _is_whole_file(document):
        given["env_id"], entry = _look_up(document, given.get("env_id"), catalogue, warnings)
    overrides = given.pop("hyperparams", {})
    if not isinstance(overrides, dict):
        raise SpecError([FieldError("args", f"hyperparams must be a mapping, not {show(overrides)}.")])
    if str(given.get("algo")).lower() == "her":
        (given["algo"], entry), overrides = unwrap_her(entry | overrides), {}
    fields, entry_warnings = read_entry(entry | overrides)
    plugins = catalogue.wrappers if catalogue else {}
    entry_warnings += take_out_needless(fields["hyperparams"], given.get("algo"), plugins)
    if not document:
        warnings.append("args.yml holds no hyperparameters, so the tuned preset is used. Add its config.yml.")
    # Keys that an entry leaves out take SB3's defaults, not our preset's values.
    submission = {"preset": "defaults" if document else "tuned"} | fields | given

    resolution, obstacles = resolve_anywhere(submission, catalogue or Catalogue())
    if changes := _as_rl_zoo_runs_it(resolution.spec, submission, entry | overrides, arguments, warnings):
        submission |= changes
        resolution, obstacles = resolve_anywhere(submission, catalogue or Catalogue())
    spec = resolution.spec
    if "frameskip" in spec.env_kwargs and "frameskip" not in (submission.get("env_kwargs") or {}):
        warnings.append("env_kwargs.frameskip is set to 1, because the atari wrapper skips frames already.")
    return Conversion(submission, spec, [*entry_warnings, *warnings, *resolution.warnings, *obstacles])


def _as_rl_zoo_runs_it(
    spec: Spec,
    submission: Mapping[str, Any],
    entry: Mapping[str, Any],
    arguments: Mapping[str, Any],
    warnings: list[str],
) -> dict[str, Any]:
    """The fields to state, where the same words would mean another training here."""
    changes: dict[str, Any] = {}
    hyperparams = spec.hyperparams
    # SB3's replay buffers fail under that order, so RL Zoo runs it on policy only.
    stacks = hyperparams.rollout_size and hyperparams.frame_stack > 1
    normalize = hyperparams.normalize
    if stacks and normalize and normalize.norm_obs and normalizes_before_stacking(entry):
        options = normalize.model_dump(mode="json", exclude_defaults=True) | {"before_stacking": True}
        changes["hyperparams"] = submission["hyperparams"] | {"normalize": options}
    given = submission.get("env_kwargs") or {}
    if arguments.get("env") == spec.env_id and "frameskip" in spec.env_kwargs.keys() - given.keys():
        own = 4 if spec.env_id.startswith("ALE/") else [2, 5]
        changes["env_kwargs"] = given | {"frameskip": own}
        warnings.append(
            f"In that run the game skipped frames ({own}) beneath the atari wrapper's skip, and so it does "
            "here. Set env_kwargs.frameskip to 1 for the usual 4 frames an action."
        )
    return changes


def _parse(field: str, raw: bytes) -> dict[str, Any]:
    try:
        document = parse_document(raw, python_tags=True)
    except SpecError as error:
        raise SpecError(FieldError(field, str(fault)) for fault in error.errors) from None
    if not document:
        raise SpecError([FieldError(field, "The document is empty.")])
    return document


def _is_whole_file(document: dict[str, Any]) -> bool:
    return not document.keys() & _ENTRY_KEYS and any(isinstance(value, dict) for value in document.values())


def _look_up(
    entries: dict[str, Any], env_id: object, catalogue: Catalogue | None, warnings: list[str]
) -> tuple[str, dict[str, Any]]:
    """As RL Zoo does: the exact id, then `atari` for an Atari game, then `default`. Nothing is merged."""
    if env_id is None and len(entries) == 1 and not entries.keys() & {"atari", "default"}:
        [env_id] = entries
    if not isinstance(env_id, str):
        raise SpecError([FieldError("env_id", "Name the environment whose entry is wanted.")])
    keys = [env_id, *(["atari"] if family_of(env_id, catalogue) == "atari" else []), "default"]
    key = next((key for key in keys if key in entries), None)
    if key in (None, "default"):
        near = closest(env_id, entries.keys() - {"default"})
        missing = f"The file has no entry for {show(env_id)}" + (
            f" (the nearest is {show(near)})" if near else ""
        )
        if key is None:
            raise SpecError([FieldError("env_id", f"{missing}, and none named default.")])
        warnings.append(f"{missing}, so its default entry is used.")
    if not isinstance(entries[str(key)], dict):
        raise SpecError([FieldError("yaml", f"The entry {show(key)} must be a mapping of hyperparameters.")])
    return env_id, entries[str(key)]


def resolve_anywhere(submission: Mapping[str, Any], catalogue: Catalogue) -> tuple[Resolution, list[str]]:
    """A config converts whatever the workers have. What would stop it from running there is a warning."""
    try:
        return resolve(submission, catalogue), []
    except SpecError as error:
        anywhere = catalogue.model_copy(update={"environments": {}, "memory": None, "cores": ()})
        return resolve(submission, anywhere), [f"It cannot run here yet. {fault}" for fault in error.errors]
