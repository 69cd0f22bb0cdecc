"""From a submission to a spec: the preset, the defaults, and every check."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from rldeck.spec.advice import warnings_for
from rldeck.spec.arguments import path_errors
from rldeck.spec.catalogue import Catalogue, EnvInfo, SpaceInfo
from rldeck.spec.checks import environment_errors, hyperparams_errors, settings_errors, spec_errors
from rldeck.spec.code import Code
from rldeck.spec.compiled import compiled_obstacle
from rldeck.spec.components import as_list
from rldeck.spec.definitions import Definition, find_definition, is_command
from rldeck.spec.environments import family_of
from rldeck.spec.envpool import left_to_wrapper
from rldeck.spec.errors import FieldError, SpecError, field_errors, show
from rldeck.spec.hyperparams import Hyperparams
from rldeck.spec.masking import settle_masking, without_needless_masking
from rldeck.spec.memory import UNKNOWN_SPACE, memory_errors
from rldeck.spec.observations import keeps_action_kind, keeps_spaces, observed_space, only_built_in
from rldeck.spec.plugins.definition import DEFINED
from rldeck.spec.presets import FAST, PresetInfo, find_preset, overlay, read_options, where_fast
from rldeck.spec.scripts.settings import fit_to_script
from rldeck.spec.spaces import action_errors, fit_spaces, with_policy
from rldeck.spec.submission import PluginVersion, Spec, Submission
from rldeck.spec.threads import automatic_threads, free_cores, thread_errors

DEFAULT_TIMESTEPS = 100_000
KEPT_CHECKPOINTS = 10
MAX_LOG_INTERVAL = 1000

# What stands for a faulty required field, so that the others can still be checked.
_STAND_INS = {"algo": "ppo", "env_id": "Unknown"}


@dataclass(frozen=True)
class Resolution:
    spec: Spec
    warnings: list[str]
    name: str
    project: str
    labels: list[str]
    seeds: list[int]
    priority: int = 0
    code: Code | None = None
    """What a server has pinned it to."""


def resolve(data: Mapping[str, Any], catalogue: Catalogue | None = None) -> Resolution:
    """Turn a submission into a spec, or raise `SpecError` with everything that is wrong with it.

    Without a catalogue of environments, what depends on one is left to `fit_spaces`, when the run starts.
    """
    catalogue = catalogue or Catalogue()
    given, errors = _read_submission(data)
    faulty = {error.field.partition(".")[0] for error in errors}
    info = catalogue.environments.get(given.env_id)
    stepped, asked = info, given.vec_env_type
    if info and asked in ("auto", "compiled", "dummy"):  # the wrappers, which are read later, have a say too
        given = given.model_copy(update={"vec_env_type": info.vec_env_types[0]})
    errors += settings_errors(given, catalogue)
    if "env_id" not in faulty and not is_command(given.algo, catalogue):  # that makes its own
        errors += environment_errors(given, catalogue)
    if "algo" in faulty:
        raise SpecError(errors)
    try:
        algorithm = find_definition(given.algo, catalogue)
    except ValueError as error:
        raise SpecError([FieldError("algo", str(error)), *errors]) from None
    if algorithm.script:  # it chooses its own networks, and steps its own environments
        info = stepped = None
    given, refused, cautions = fit_to_script(given, algorithm, catalogue)
    errors += refused

    known_actions = info and "env_kwargs" not in faulty and keeps_action_kind(info, given.env_kwargs)
    acting = info if known_actions else None
    action = acting.action_space if acting else None
    misfit = list(action_errors(algorithm.name, algorithm.model, given.env_id, action)) if action else []
    if info and ("env_kwargs" in faulty or not keeps_spaces(info, given.env_kwargs)):
        info = None
    try:
        preset = _find_preset(given, algorithm, catalogue)
    except ValueError as error:
        errors.append(FieldError("preset", str(error)))
        preset = _find_preset(given.model_copy(update={"preset": "tuned"}), algorithm, catalogue)
    try:
        hyperparams = _read_hyperparams(algorithm, overlay(preset.hyperparams, given.hyperparams))
    except SpecError as error:
        errors += error.errors
        if not given.hyperparams.get("env_wrapper"):
            errors += misfit
        raise SpecError(errors) from None

    spec = _assemble(given, algorithm, preset, hyperparams, catalogue)
    not_compiled: list[str] = []
    if stepped and asked in ("auto", "compiled"):
        spec, not_compiled = _compiled_if_possible(spec, stepped, asked)
        if spec.vec_env_type == "compiled" and stepped.compile_error:
            errors.append(FieldError("env_id", stepped.compile_error))
    spec, masking_errors, unmasked = settle_masking(spec, algorithm, acting, catalogue)
    errors += [*masking_errors, *hyperparams_errors(hyperparams, catalogue), *spec_errors(spec, catalogue)]
    if not catalogue.allow_paths:
        errors += path_errors("hyperparams", algorithm.own_values(hyperparams))
    if only_built_in(hyperparams):  # a plugin's wrapper may change the actions
        errors += misfit
    try:
        spec, observation = _fit(spec, info, catalogue.memory)
    except SpecError as error:
        errors += error.errors
    if errors := [*errors, *thread_errors(spec.threads, catalogue)]:
        raise SpecError(errors)
    if given.threads == "auto":
        threads = automatic_threads(spec, observation, free_cores(spec, catalogue, len(given.seeds)))
        spec = spec.model_copy(update={"threads": threads})
    name = given.name or f"{spec.algo}-{given.env_id}"
    not_as_given = [*_other_version(given, spec), *_not_fast(given, spec)]
    return Resolution(
        spec,
        [*not_as_given, *cautions, *not_compiled, *unmasked, *warnings_for(spec, preset)],
        name,
        given.project,
        list(given.labels),
        list(given.seeds),
        given.priority,
    )


def _read_submission(data: object) -> tuple[Submission, list[FieldError]]:
    """The fields that can be read, with defaults for the rest, and the faults of the rest."""
    if not isinstance(data, Mapping):
        raise SpecError([FieldError("", f"A spec must be a mapping with algo and env_id, not {show(data)}.")])
    fields = _lift_entry_keys(dict(data))
    try:
        return Submission.model_validate(fields), []
    except ValidationError as error:
        errors = field_errors(error)
    faulty = {error.field.partition(".")[0] for error in errors}
    if "" in faulty:
        raise SpecError(errors)
    sound = {key: value for key, value in fields.items() if key in Submission.model_fields.keys() - faulty}
    return Submission.model_validate(_STAND_INS | sound), errors


def _lift_entry_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Move out the keys of an RL Zoo entry that are fields here. As there, what is given beside it wins."""
    if not isinstance(fields.get("hyperparams"), dict):
        return fields
    entry = fields["hyperparams"] = dict(fields["hyperparams"])
    steps = entry.pop("n_timesteps", None)
    if fields.get("n_timesteps") is None and fields.get("n_episodes") is None:
        fields["n_timesteps"] = steps
    if "env_kwargs" in entry:
        lifted = {"env_kwargs": read_options(entry.pop("env_kwargs"))}
        own = {"env_kwargs": fields["env_kwargs"]} if fields.get("env_kwargs") else {}
        fields |= overlay(lifted, own)
    if "callback" in entry:
        lists = as_list(entry.pop("callback")), as_list(fields.get("callbacks"))
        fields["callbacks"] = [
            item for items in lists for item in (items if isinstance(items, list) else [items])
        ]
    return fields


def _read_hyperparams(algorithm: Definition, values: Mapping[str, Any]) -> Hyperparams:
    """A plugin's are read as the server reads them, and then by the plugin itself if it is loaded here."""
    try:
        hyperparams = algorithm.model.model_validate(without_needless_masking(algorithm, values))
    except ValidationError as error:
        raise SpecError(field_errors(error, "hyperparams")) from None
    loaded = DEFINED.get(algorithm.name)
    if loaded and algorithm.plugin and loaded.published.digest == algorithm.plugin.digest:
        return loaded.read(hyperparams)
    return hyperparams


def _compiled_if_possible(spec: Spec, info: EnvInfo, asked: str) -> tuple[Spec, list[str]]:
    """With a warning, and no refusal, so that a stored spec can be edited and submitted again."""
    obstacle = info.not_compiled or f"{info.id} has no compiled form"
    if "compiled" in info.vec_env_types:
        wrappers = [wrapper.name for wrapper in spec.hyperparams.env_wrapper]
        found = compiled_obstacle(info.id, wrappers, spec.env_kwargs, info.vector_kwargs.get("compiled"))
        if found is None:
            return spec.model_copy(update={"vec_env_type": "compiled"}), []
        obstacle = found
    return spec, [f"vec_env_type is {spec.vec_env_type}, since {obstacle}."] if asked == "compiled" else []


def _other_version(given: Submission, spec: Spec) -> Iterator[str]:
    if given.plugin and spec.plugin and given.plugin.digest != spec.plugin.digest:
        yield f"This spec was made with another version of {spec.plugin.source}. It will run on today's."


def _not_fast(given: Submission, spec: Spec) -> Iterator[str]:
    if given.preset.lower() == FAST and spec.preset != FAST:
        yield (
            f"There is no fast preset for {spec.algo} on {spec.env_id}, so the preset is {spec.preset}. "
            f"There is one for {where_fast()}."
        )


def _find_preset(given: Submission, algorithm: Definition, catalogue: Catalogue) -> PresetInfo:
    family = family_of(given.env_id, catalogue)
    if family == "atari" and given.env_kwargs.get("obs_type") == "ram":  # the preset is for the screen
        family = "other"
    return find_preset(given.preset, algorithm, given.env_id, family)


def _assemble(
    given: Submission,
    algorithm: Definition,
    preset: PresetInfo,
    hyperparams: Hyperparams,
    catalogue: Catalogue,
) -> Spec:
    fields = {name: getattr(given, name) for name in Spec.model_fields}
    plugin = algorithm.plugin and algorithm.plugin.model_dump(include=set(PluginVersion.model_fields))
    fields |= {"algo": algorithm.name, "plugin": plugin, "preset": preset.name, "hyperparams": hyperparams}
    family = family_of(given.env_id, catalogue)
    if given.n_timesteps or not given.n_episodes:
        steps = given.n_timesteps or preset.n_timesteps or DEFAULT_TIMESTEPS
        fields |= {"n_timesteps": steps, "n_episodes": None}
        if given.save_freq == "auto":
            fields["save_freq"] = max(1, steps // KEPT_CHECKPOINTS)
    else:
        steps = given.n_episodes * 10  # few environments have shorter episodes
    if given.threads == "auto":  # until the network is known
        fields["threads"] = 1
    if given.log_interval == "auto":
        fields["log_interval"] = max(1, min(MAX_LOG_INTERVAL, steps // 100))
    if given.deterministic_eval == "auto":
        fields["deterministic_eval"] = family not in ("atari", "minigrid")
    atari = next((wrapper for wrapper in hyperparams.env_wrapper if wrapper.name == "atari"), None)
    pooled = given.vec_env_type == "envpool"
    if atari and (family == "atari" or pooled):
        defaults = left_to_wrapper(given.env_id, atari, pooled)
        fields["env_kwargs"] = defaults | given.env_kwargs
        if given.eval_env_kwargs is not None:
            # Other arguments for evaluation do not change the frames per action unless they say so.
            pace = {
                name: value
                for name, value in fields["env_kwargs"].items()
                if name in {"frameskip", *defaults}
            }
            fields["eval_env_kwargs"] = pace | given.eval_env_kwargs
    return Spec.model_validate(fields)


def _fit(spec: Spec, info: EnvInfo | None, memory: int | None) -> tuple[Spec, SpaceInfo]:
    """Fit it to its spaces, where they can be known, and to the workers' memory. Also gives what it sees."""
    observation = action = UNKNOWN_SPACE
    if info and info.observation_space and info.action_space and only_built_in(spec.hyperparams):
        action = info.action_space
        observation = observed_space(spec.hyperparams, info.observation_space, action)
        spec = fit_spaces(spec, observation, action)
    elif spec.hyperparams.policy != "auto":
        spec = with_policy(spec, spec.hyperparams.policy)
    if memory and (errors := list(memory_errors(spec.hyperparams, observation, action, memory))):
        raise SpecError(errors)
    return spec, observation
