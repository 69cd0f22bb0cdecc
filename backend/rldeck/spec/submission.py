"""The spec as it is submitted, and as it is stored."""

import operator
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    PlainValidator,
    SerializeAsAny,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core.core_schema import definitions_schema

from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS, read_built_in
from rldeck.spec.arguments import Kwargs, PlainData, null_as_empty
from rldeck.spec.base import Model, located
from rldeck.spec.catalogue import ScriptKind, VecEnvType
from rldeck.spec.components import MAX_EPISODES, Callbacks, as_list
from rldeck.spec.envpool import played_fields
from rldeck.spec.errors import FieldError, SpecError, field_errors, show, suggest
from rldeck.spec.hyperparams import MAX_ENVS, Hyperparams
from rldeck.spec.info_metrics import InfoMetricsField
from rldeck.spec.plugins.definition import DEFINED
from rldeck.spec.plugins.stand_in import UnreadHyperparams
from rldeck.spec.scripts.hyperparams import ScriptHyperparams
from rldeck.spec.values import Auto, Count, Flag, Line, Steps, auto_or, choice, read_whole, whole

MAX_SEEDS = 1000
MAX_SEED = 2**32 - 1
MAX_LABELS = 50
MAX_THREADS = 1024

Compute = Literal["auto", "fused", "torch"]
CheckpointName = Literal["final", "best", "best_training"]
Seed = Annotated[int, whole(0, MAX_SEED)]
Threads = Annotated[int, whole(1, MAX_THREADS)]

_SEED_COUNT: TypeAdapter[int] = TypeAdapter(Annotated[int, whole(1, MAX_SEEDS)])
_SEED_LIST: TypeAdapter[list[int]] = TypeAdapter(
    Annotated[list[Seed], Field(min_length=1, max_length=MAX_SEEDS)]
)
_STEP: TypeAdapter[int] = TypeAdapter(Steps)


def _read_seeds(value: object) -> tuple[int, ...]:
    if not isinstance(value, list | tuple | range):
        return tuple(range(_SEED_COUNT.validate_python(value)))
    seeds = _SEED_LIST.validate_python(value)
    if len(set(seeds)) < len(seeds):
        repeated = next(seed for seed in seeds if seeds.count(seed) > 1)
        raise ValueError(f"Seed {repeated} is given twice, and would give the same run twice.")
    return tuple(seeds)


def _read_checkpoint(value: object) -> object:
    if value in ("final", "best", "best_training"):
        return value
    try:
        return _STEP.validate_python(read_whole(value))
    except ValueError:
        raise ValueError(f"Must be final, best, best_training or a step, not {show(value)}.") from None


def _read_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]{1,3})?", name.lower()):
        raise ValueError(f"Unknown device {show(name)}. Choose from: auto, cpu, cuda, cuda:N, mps.")
    return name.lower()


def _read_env_id(env_id: str) -> str:
    if ":" in env_id:
        raise ValueError(
            "An id of the form module:Env would import code, and is refused. "
            "Start the worker with --plugin MODULE, and give the id alone."
        )
    if not re.fullmatch(r"(\w[\w-]*/)?\w[\w.-]*", env_id):
        raise ValueError(f"{show(env_id)} is not an environment id, such as CartPole-v1.")
    return env_id


def _read_algo(name: object) -> object:
    """Whether a plugin has registered any other name is for the catalogue to say."""
    try:
        return read_built_in(name)
    except ValueError:
        if isinstance(name, str):
            return name.lower()
        raise


EnvId = Annotated[Line, AfterValidator(_read_env_id)]
Labels = Annotated[
    tuple[Line, ...],
    Field(max_length=MAX_LABELS),
    BeforeValidator(as_list),
    AfterValidator(lambda labels: tuple(dict.fromkeys(labels))),
]


class TrainedAgent(Model):
    """A run to train on from."""

    run: Line
    """The run's id."""
    checkpoint: (
        Annotated[
            CheckpointName | int,
            PlainValidator(_read_checkpoint, json_schema_input_type=CheckpointName | int),
        ]
        | None
    ) = None
    """`final`, `best`, `best_training` or a step. By default, where the run is now. Stored as a step."""
    replay_buffer: Flag = False
    """Start with that run's replay buffer."""
    reset_num_timesteps: Flag = True
    """Count steps and schedules from 0. Otherwise they carry on, and the budget is added to that run's."""


class PluginVersion(Model):
    """The plugin that an algorithm comes from."""

    source: Line
    """Its file or module."""
    digest: Line
    """A digest of the files that define the algorithm."""
    networks: Line
    """The kind of networks that the algorithm trains: a built-in one's, or its own."""
    script: ScriptKind | None = Field(None, exclude_if=operator.not_)
    """`function` or `command`, where it is a script."""
    return_tag: Line | None = Field(None, exclude_if=operator.not_)
    """The tag of a script's return, where that is not to be guessed."""


VecEnvChoice = Literal["auto", VecEnvType]


class Settings(Model):
    """The fields that read the same before and after resolving."""

    algo: Annotated[Line, BeforeValidator(_read_algo)]
    """The algorithm: a built-in one, or one that a worker's plugin registers."""
    env_id: EnvId
    """A Gymnasium id that a worker can make."""
    n_timesteps: Count | None = None
    """The budget in environment steps. By default the preset's, else 100,000."""
    n_episodes: Count | None = None
    """The budget in training episodes, instead of steps."""
    preset: Line = "tuned"
    """`tuned` (SB3's defaults where nothing is tuned), `fast` (the least time to a solved task),
    `defaults`, or a named variant such as `double`."""
    env_kwargs: Kwargs = Field(default_factory=dict)
    """Arguments for the environment."""
    eval_env_kwargs: PlainData | None = None
    """Arguments for the evaluation environments, instead of `env_kwargs`."""
    eval_freq: Steps = 10_000
    """Environment steps between evaluations; 0 for none."""
    n_eval_episodes: Annotated[int, whole(1, MAX_EPISODES)] = 5
    """Episodes in each evaluation."""
    n_eval_envs: Annotated[int, whole(1, MAX_ENVS)] = 1
    """Environments that an evaluation steps together."""
    n_final_episodes: Annotated[int, whole(0, MAX_EPISODES)] = 30
    """Episodes of the closing evaluation, on unseen seeds; 0 for none."""
    info_metrics: InfoMetricsField = "auto"
    """The values of `info` to log. `auto` takes each number in an episode's last `info`; or `none`; or by
    key, one of `last`, `sum`, `mean`, `min` and `max` over an episode's steps."""
    save_replay_buffer: Flag = False
    """Keep the replay buffer with the final checkpoint."""
    vec_env_type: Annotated[VecEnvChoice, choice("vec_env_type", VecEnvChoice)] = "auto"
    """`compiled` steps the environment's compiled form, `dummy` steps in process, `subproc` in subprocesses,
    `native` through its own Gymnasium vector form, and `envpool` through EnvPool. `auto` is `compiled` where
    that is the same task, and else `dummy`."""
    device: Annotated[Line, AfterValidator(_read_device)] = "auto"
    """`auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
    compute: Annotated[Compute, choice("compute", Compute)] = "auto"
    """The learner: `fused` CPU kernels, `torch`, or `auto` for fused wherever it applies."""
    callbacks: Callbacks = ()
    """Callbacks: names, or `{name: arguments}`."""
    video: Flag = True
    """Render the best run when the experiment ends."""
    trained_agent: TrainedAgent | None = None
    """A run to train on from."""
    plugin: PluginVersion | None = Field(None, exclude_if=operator.not_)
    """Filled in for a plugin's algorithm: the plugin, and the version of it that every run trains with."""


class Submission(Settings):
    """An experiment as it is submitted. Only `algo` and `env_id` are required."""

    hints: ClassVar[Mapping[str, str]] = {
        "algorithm": "Did you mean 'algo'?",
        "env": "Did you mean 'env_id'?",
        "environment": "Did you mean 'env_id'?",
        "steps": "Did you mean 'n_timesteps'?",
        "tags": "Did you mean 'labels'?",
    }

    name: Line | None = None
    """The experiment's name. By default, the algorithm and the environment."""
    project: Line = "default"
    """The project that the experiment is listed under."""
    labels: Labels = ()
    """Labels to filter by."""
    priority: Annotated[int, whole(-100, 100)] = 0
    """Experiments with a higher priority start first."""
    seeds: Annotated[
        tuple[int, ...], PlainValidator(_read_seeds, json_schema_input_type=int | list[Seed])
    ] = (0,)
    """The seeds, one run each, or how many, counted from 0."""
    hyperparams: Annotated[dict[str, Any], BeforeValidator(null_as_empty)] = Field(default_factory=dict)
    """The algorithm's hyperparameters, laid over the preset."""
    deterministic_eval: Annotated[bool | Auto, auto_or(Flag)] = "auto"
    """Evaluate with the most likely action. `auto` samples for Atari and MiniGrid only."""
    save_freq: Annotated[int | Auto, auto_or(Steps)] = "auto"
    """Environment steps between kept checkpoints, beside best and final; `auto` keeps ten; 0 for none."""
    log_interval: Annotated[int | Auto, auto_or(Count)] = "auto"
    """Environment steps between logged points; `auto` is a hundredth of the budget, and at most 1,000."""
    threads: Annotated[int | Auto, auto_or(Threads)] = "auto"
    """Threads for each run on the torch learner. `auto` gives a large network the cores that the seeds leave
    free, and any other network one thread."""

    @classmethod
    def advise(cls, key: str) -> str:
        if any(key in model.model_fields for model in BUILT_IN_ALGORITHMS.values()):
            return " It belongs under hyperparams."
        return super().advise(key)


class _OfAnyAlgorithm:
    """Describes the hyperparameters as those of a built-in algorithm, or as any object for a plugin's."""

    def __get_pydantic_json_schema__(self, _: object, describe: GetJsonSchemaHandler) -> dict[str, Any]:
        schemas = (TypeAdapter(model).core_schema for model in BUILT_IN_ALGORITHMS.values())
        forms = [describe(definitions_schema(schema, [])) for schema in schemas]  # each by its name
        return {"anyOf": [*forms, {"type": "object", "additionalProperties": True}]}


class Spec(Settings):
    """What to train, with every default filled in. It is itself a valid submission."""

    hyperparams: Annotated[SerializeAsAny[Hyperparams], _OfAnyAlgorithm()]
    """Every hyperparameter of the algorithm."""
    deterministic_eval: Flag
    """Evaluate with the most likely action."""
    save_freq: Annotated[int | Auto, auto_or(Steps)]
    """Environment steps between kept checkpoints; 0 for none. It stays `auto` under a budget of
    episodes, where it means each tenth of them."""
    log_interval: Count
    """Environment steps between logged points."""
    threads: Threads = 1
    """Threads for each run on the torch learner."""

    @property
    def evaluation_env_kwargs(self) -> dict[str, Any]:
        return self.env_kwargs if self.eval_env_kwargs is None else self.eval_env_kwargs

    @property
    def script(self) -> ScriptKind | None:
        return self.plugin.script if self.plugin else None

    @property
    def networks(self) -> str:
        """The kind of networks that it trains."""
        return self.plugin.networks if self.plugin else self.hyperparams.networks or self.algo

    @field_validator("hyperparams", mode="before")
    @classmethod
    def _read_hyperparams(cls, value: object, info: ValidationInfo) -> Hyperparams:
        if model := BUILT_IN_ALGORITHMS.get(info.data.get("algo", "")):
            if isinstance(value, dict) and "action_masking" in model.model_fields:
                value = {"action_masking": False} | value  # release 0.1.0 stored none, and never masked
            return model.model_validate(value)
        if info.data.get("plugin") is None:  # the algorithm has its own error
            return Hyperparams()
        unread = ScriptHyperparams if info.data["plugin"].script else UnreadHyperparams
        return value if isinstance(value, Hyperparams) else unread.model_validate(value)

    @model_validator(mode="after")
    def _known_algorithm(self) -> Self:
        if self.plugin and self.algo in BUILT_IN_ALGORITHMS:
            raise located([(("plugin",), f"{self.algo} is built in, and comes from no plugin.")])
        if not self.plugin and self.algo not in BUILT_IN_ALGORITHMS:
            advice = suggest(self.algo, BUILT_IN_ALGORITHMS)
            raise located([(("algo",), f"Unknown algorithm {show(self.algo)}.{advice}")])
        return self

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if (self.n_timesteps is None) == (self.n_episodes is None):
            raise located([(("n_episodes",), "Give either n_timesteps or n_episodes.")])
        return self


def load_spec(data: Mapping[str, Any]) -> Spec:
    """Read back a resolved spec, as `spec.model_dump(mode="json")` wrote it. No preset is applied.

    Where its algorithm's plugin is not loaded, only the hyperparameters that every algorithm has are read.
    """
    try:
        spec = Spec.model_validate(dict(data))
    except ValidationError as error:
        raise SpecError(field_errors(error)) from None
    if spec.algo in DEFINED:
        spec = with_plugin(spec)
    if spec.vec_env_type != "envpool":
        return spec
    played = played_fields(spec.env_id, spec.env_kwargs, spec.eval_env_kwargs, spec.hyperparams.env_wrapper)
    return spec.model_copy(update=played)


def built_in_reading(spec: Spec) -> Hyperparams | None:
    """Its hyperparameters; for a plugin's, as a built-in algorithm with the same networks reads them."""
    if spec.plugin is None:
        return spec.hyperparams
    values = spec.hyperparams.model_dump(mode="json")
    for model in BUILT_IN_ALGORITHMS.values():
        if model.networks == spec.networks:
            with suppress(ValidationError):
                return model.model_validate(values, extra="ignore")
    return None


def with_plugin(spec: Spec) -> Spec:
    """The spec with hyperparameters of its plugin's own class, which has checked them. Raises `SpecError`."""
    if spec.plugin is None:
        return spec
    if spec.algo not in DEFINED:
        source = spec.plugin.source
        message = (
            f"{spec.algo} comes from the plugin {source}, which is not loaded. "
            f"Give --plugin {source}, or call rldeck_engine.plugins.load_plugins first."
        )
        raise SpecError([FieldError("algo", message)])
    return spec.model_copy(update={"hyperparams": DEFINED[spec.algo].read(spec.hyperparams)})
