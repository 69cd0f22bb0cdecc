"""Checks a submission against its plugins as they were last saved, and pins it to that code.

The API never imports a plugin, so it asks the workers, and waits. Call this in no transaction.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from rldeck.errors import UnavailableError
from rldeck.features.catalogue.service import current_catalogue
from rldeck.spec import BUILT_IN_ALGORITHMS, Catalogue, FieldError, Resolution, Spec, SpecError
from rldeck.spec.catalogue import Plugin, needed_plugins
from rldeck.spec.code import Code, playing_names, training_names
from rldeck.spec.environments import explain_missing
from rldeck.spec.inspection import Inspect, Inspection, Look
from rldeck.store import questions, workers
from rldeck.store.database import Database
from rldeck.text import listed

Names = Mapping[str, str]
"""What plugins may register, such as `env:Mine-v0`, each with the field that asks for it."""
Arguments = Mapping[str, dict[str, Any]]
"""Sets of arguments for an environment, by the field that holds each."""

_WAIT_SECONDS = 50
_FIELDS_OF_PARTS = ("callbacks", "hyperparams.env_wrapper", "hyperparams.policy_kwargs.features_extractor")
_NO_WORKER = (
    "No worker with its plugins is running, so it was checked against the code that one last saw. "
    "It is pinned to the code as it is when its first job starts."
)


class Pinner:
    """Make one for each request: a grid's experiments then all get the same version of a plugin."""

    def __init__(self, database: Database, worker_id: str | None = None) -> None:
        """With `worker_id`, no other worker is asked."""
        self.catalogue = self._merged = current_catalogue(database)
        """What the last submission was checked against."""
        self.database = database
        self._worker_id = worker_id
        self._offers: dict[str, Catalogue] = {}
        self._looked_at: set[str] = set()
        self._looked_at_all = False
        self._inspections: dict[str, Inspection | None] = {}

    def resolve(
        self,
        submission: Mapping[str, Any],
        check: Callable[[Catalogue], Resolution],
        also: Names | None = None,
    ) -> Resolution:
        """`check` runs before any plugin is given an argument, and again with the spaces that they make."""
        resolution = self._check_names(submission, check)
        names = training_names(resolution.spec) | dict(also or {})
        if needed_plugins(self._merged.plugins, names) and self._look(names):
            resolution = self._check_names(submission, check)
        if not needed_plugins(self._merged.plugins, names):
            return replace(resolution, code=Code())
        code, warnings = self._pin(resolution.spec, names, _arguments_of(resolution.spec))
        resolution = check(self.catalogue)
        return replace(resolution, code=code, warnings=[*resolution.warnings, *warnings])

    def current_code(self, spec: Spec) -> Code | None:
        """Today's code for playing a model of a stored spec. None if no live worker has its plugins."""
        return self._current(spec, playing_names(spec), {})

    def code_for_training(self, spec: Spec, also: Names, variants: Arguments) -> Code | None:
        """`variants` are the further arguments with which a study will make the environment."""
        return self._current(spec, training_names(spec) | dict(also), variants)

    def _current(self, spec: Spec, names: Names, variants: Arguments) -> Code | None:
        def is_known() -> bool:
            is_listed = spec.env_id in self._merged.environments or spec.script == "command"
            return is_listed or bool(self._merged.plugin_of(f"env:{spec.env_id}"))

        self._look(names)
        if not is_known():
            self._look(names, also_the_rest=True)
        if not is_known():
            raise self._with_suspects(
                SpecError([FieldError("env_id", explain_missing(spec.env_id, self._merged))])
            )
        if not needed_plugins(self._merged.plugins, names):
            return Code()
        return self._pin(spec, names, _arguments_of(spec) | dict(variants))[0]

    def _check_names(
        self, submission: Mapping[str, Any], check: Callable[[Catalogue], Resolution]
    ) -> Resolution:
        """A refusal may be for want of what was saved a moment ago."""
        algo = str(submission.get("algo")).lower()
        names = {f"env:{submission.get('env_id')}": "env_id", f"algo:{algo}": "algo"}
        try:
            return check(self._untried())
        except SpecError as error:
            is_stock = (
                algo in BUILT_IN_ALGORITHMS and str(submission.get("env_id")) in self._merged.environments
            )
            is_stock &= not any(each.field.startswith(_FIELDS_OF_PARTS) for each in error.errors)
            if not self._merged.plugins or (is_stock and not needed_plugins(self._merged.plugins, names)):
                raise
            if self._look(names, also_the_rest=True):
                return self._check_names(submission, check)
            if worker_id := self._newest(names):
                _refuse_broken(needed_plugins(self._offers[worker_id].plugins, names), names)
            raise self._with_suspects(error) from None

    def _untried(self) -> Catalogue:
        names = [name for plugin in self._merged.plugins for name in plugin.registers]
        self.catalogue = self._merged.with_entries(self._merged, names, untried=True)
        return self.catalogue

    def _with_suspects(self, error: SpecError) -> SpecError:
        """A name that nobody knows may be in a plugin that does not load."""
        broken = " ".join(dict.fromkeys(f"{each.error}." for each in self._merged.plugins if each.error))
        return SpecError(
            FieldError(each.field, f"{each.message} {broken}")
            if broken and each.message.startswith("Unknown")
            else each
            for each in error.errors
        )

    def _look(self, names: Iterable[str], *, also_the_rest: bool = False) -> bool:
        """Has the workers read their files again. False if they have for this request already."""
        needed = needed_plugins(self._merged.plugins, names)
        wanted, file_names = {plugin.location for plugin in needed}, {plugin.name for plugin in needed}
        if self._looked_at_all or (wanted <= self._looked_at and not also_the_rest):
            return False
        self._looked_at_all = also_the_rest
        asked = {}
        for worker_id, offer in self._live_offers().items():
            # A worker's copy may have gained the name with its last save, and then it is the newest.
            theirs = needed_plugins(offer.plugins, names)
            locations = tuple(
                plugin.location for plugin in offer.plugins if plugin in theirs or plugin.name in file_names
            )
            self._looked_at.update(locations)
            if locations or also_the_rest:
                asked[worker_id] = Look(locations=locations, also_the_rest=also_the_rest)
        self._looked_at |= wanted
        if asked:
            self._ask(asked)
        self._offers, self._merged = self._live_offers(), current_catalogue(self.database)
        return True

    def _live_offers(self) -> dict[str, Catalogue]:
        with self.database.read() as session:
            offers = workers.offers(session)
        return {key: each for key, each in offers.items() if each.plugins and self._worker_id in (None, key)}

    def _able(self, names: Names) -> dict[str, list[Plugin]]:
        """The workers that have every plugin that is needed, with their versions of them."""
        known = self._offers.values() if self._worker_id else [self._merged]
        theirs = [name for name in names if any(each.plugin_of(name) for each in known)]
        return {
            worker_id: needed_plugins(offer.plugins, theirs)
            for worker_id, offer in self._offers.items()
            if all(map(offer.plugin_of, theirs))
        }

    def _newest(self, names: Names) -> str | None:
        able = self._able(names)
        saved = {key: sorted((plugin.saved_at for plugin in able[key]), reverse=True) for key in able}
        return max(saved, key=saved.__getitem__, default=None)

    def _pin(self, spec: Spec, names: Names, arguments: dict[str, Any]) -> tuple[Code | None, list[str]]:
        while worker_id := self._newest(names):
            able = self._able(names)
            if not (plugins := able[worker_id]):
                return Code(), []
            _refuse_broken(plugins, names)
            offer = self._offers[worker_id]
            question = Inspect(
                digests={plugin.location: plugin.digest for plugin in plugins},
                env_id=spec.env_id if offer.plugin_of(f"env:{spec.env_id}") else None,
                arguments=arguments,
            )
            if (inspection := self._inspect(worker_id, question)) is None:
                del self._offers[worker_id]
                continue
            if inspection.refusal:
                raise self._refusal(inspection, question, names[_first_name(plugins[-1], names)])
            registers = [name for plugin in plugins for name in plugin.registers]
            self.catalogue = self._merged.with_entries(offer, registers, untried=True)
            self.catalogue = self.catalogue.with_environment(inspection.code.environment)
            return inspection.code, [*_of_versions(able, worker_id), *inspection.warnings]
        self.catalogue = self._merged
        return None, [_NO_WORKER]

    def _inspect(self, worker_id: str, question: Inspect) -> Inspection | None:
        key = worker_id + question.model_dump_json()
        if key not in self._inspections:
            answer = self._ask({worker_id: question}).get(worker_id)
            self._inspections[key] = None if answer is None else Inspection.model_validate(answer)
        return self._inspections[key]

    def _refusal(self, inspection: Inspection, question: Inspect, field_of_plugin: str) -> SpecError:
        if inspection.field is None:
            return SpecError([FieldError(field_of_plugin, f"{inspection.refusal}.")])
        has_arguments = bool(question.arguments[inspection.field])
        cause = str(inspection.refusal).removesuffix(".")
        message = f"{question.env_id} fails{' with these arguments' * has_arguments}: {cause}."
        with self.database.read() as session:
            if workers.is_in_use(session, question.env_id or ""):
                message += (
                    " A job has it open. If it allows one instance, set single_instance in its metadata."
                )
        return SpecError([FieldError(inspection.field if has_arguments else "env_id", message)])

    def _ask(self, asked: Mapping[str, BaseModel]) -> dict[str, dict[str, Any]]:
        try:
            return questions.ask(self.database, asked, _WAIT_SECONDS)
        except TimeoutError:
            raise UnavailableError(
                f"A worker has been loading the plugin for {_WAIT_SECONDS} s. Submit again when it is done, "
                "or mend the plugin if it hangs."
            ) from None


def _arguments_of(spec: Spec) -> dict[str, Any]:
    arguments = {"env_kwargs": spec.env_kwargs}
    if spec.evaluation_env_kwargs != spec.env_kwargs:
        arguments["eval_env_kwargs"] = spec.evaluation_env_kwargs
    for index, callback in enumerate(spec.callbacks):
        if callback.name == "evaluate" and (own := callback.kwargs.get("env_kwargs")):
            arguments[f"callbacks.{index}.env_kwargs"] = spec.evaluation_env_kwargs | own
    return arguments


def _first_name(plugin: Plugin, names: Names) -> str:
    return next((name for name in names if name in plugin.registers), next(iter(names)))


def _refuse_broken(plugins: Iterable[Plugin], names: Names) -> None:
    if errors := [
        FieldError(names[_first_name(each, names)], f"{each.error}.") for each in plugins if each.error
    ]:
        raise SpecError(errors)


def _of_versions(able: Mapping[str, list[Plugin]], chosen: str) -> list[str]:
    digests = {plugin.digest for plugins in able.values() for plugin in plugins if not plugin.error}
    if digests <= {plugin.digest for plugin in able[chosen]}:
        return []
    files = listed([plugin.location for plugin in able[chosen]])
    return [f"The workers have different code. Every run gets the one saved last: {files} on {chosen}."]
