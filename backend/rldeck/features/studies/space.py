"""Reading a user's search space, and laying a trial's values over a submission."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from rldeck.schemas.requests.dimensions import Dimension, Space, load_space
from rldeck.spec import Catalogue, FieldError, Spec, SpecError, resolve
from rldeck.spec.code import names_in
from rldeck.spec.definitions import find_definition
from rldeck.spec.errors import dotted, field_errors
from rldeck.spec.hyperparams import ENTRY_KEYS
from rldeck.spec.presets import overlay
from rldeck.spec.ranges import Tie, is_count

MAX_DIMENSIONS = 30
ARGUMENT = "env_kwargs."

_NAME = re.compile(r"\w{1,100}(\.\w{1,100}){0,3}", re.ASCII)


def with_params(
    submission: Mapping[str, Any], params: Mapping[str, Any], catalogue: Catalogue | None = None
) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for name, value in params.items():
        if name.startswith(ARGUMENT):
            submission = _with_value(submission, name.split("."), value)
            continue
        *parents, key = name.split(".")
        holder = changes
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[key] = value
    for name, tie in _ties_of(submission, catalogue).items():
        if name in changes:
            value, source = changes.pop(name), changes.get(tie.source, 0)
            if not (tie.accepts(value) and is_count(source)):
                raise SpecError([FieldError(f"hyperparams.{name}", tie.rule)])
            changes[tie.target] = max(tie.derive(source, value), 1)
    return {**submission, "hyperparams": overlay(submission.get("hyperparams") or {}, changes)}


def _ties_of(submission: Mapping[str, Any], catalogue: Catalogue | None) -> Mapping[str, Tie]:
    try:
        return find_definition(str(submission.get("algo")), catalogue).model.ties()
    except ValueError:  # resolving the submission says why
        return {}


def argument_variants(spec: Spec, space: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The env_kwargs under each text that a stored space offers for one. It may name a file or a module."""
    return {
        f"space.{name}.choices.{index}": _with_value(spec.env_kwargs, name.split(".")[1:], choice)
        for name, dimension in space.items()
        for index, choice in enumerate(dimension.get("choices") or ())
        if name.startswith(ARGUMENT) and names_in(choice)
    }


def _with_value(mapping: object, path: Sequence[str], value: Any) -> dict[str, Any]:
    """A copy, in which the entries beside the path stay."""
    entries, (key, *rest) = dict(mapping) if isinstance(mapping, Mapping) else {}, path
    return entries | {key: _with_value(entries.get(key), rest, value) if rest else value}


def built_in_space(spec: Spec, submission: Mapping[str, Any], catalogue: Catalogue) -> Space:
    """The algorithm's own. A plugin's is checked as a user's is."""
    space = dict(spec.hyperparams.searched())
    if spec.trained_agent:  # it brings its own network
        space = {name: each for name, each in space.items() if not name.startswith("policy_kwargs.")}
    if not space:
        message = f"{spec.algo} has no search space. Give one here, or give its plugin a search_space."
        raise SpecError([FieldError("space", message)])
    if spec.plugin is None:
        return load_space(space)
    try:
        return read_space(space, submission, catalogue)
    except SpecError as error:
        message = f"The search space of {spec.algo} does not fit it, so give one here. {error.errors[0]}"
        raise SpecError([FieldError("space", message)]) from None


def read_space(given: Mapping[str, Any], submission: Mapping[str, Any], catalogue: Catalogue) -> Space:
    """Tries each dimension's values on the submission, so that a misfit is refused before any trial."""
    space = _parsed(given)
    first = {name: _first(dimension) for name, dimension in space.items()}

    def faults_with(name: str, value: Any) -> list[FieldError]:
        try:
            resolve(with_params(submission, first | {name: value}, catalogue), catalogue)
        except SpecError as error:
            return error.errors
        return []

    space = {name: _typed(name, dimension, faults_with) for name, dimension in space.items()}
    tried = [
        (name, faults_with(name, value))
        for name, dimension in space.items()
        for value in dimension.examples()
    ]
    errors = [
        FieldError(f"space.{name}", fault.message)
        for name, faults in tried
        for fault in faults
        if _concerns(fault, name)
    ]
    # Values that clash only in some combinations are left to fail in their own trials.
    if not errors and all(faults for _, faults in tried):
        errors = [FieldError("space", str(fault)) for fault in tried[0][1]]
    if errors:
        raise SpecError(errors)
    return space


def _parsed(given: Mapping[str, Any]) -> Space:
    if not 1 <= len(given) <= MAX_DIMENSIONS:
        message = (
            f"Must have from 1 to {MAX_DIMENSIONS} hyperparameters. Leave it out for the built-in space."
        )
        raise SpecError([FieldError("space", message)])
    names = [key.removeprefix("hyperparams.") for key in given]
    space, errors = {}, list(_name_errors(names))
    for name, description in zip(names, given.values(), strict=True):
        try:
            space[name] = Dimension.model_validate(description)
        except ValidationError as error:
            errors += field_errors(error, "space", name)
    if errors:
        raise SpecError(errors)
    return space


def _name_errors(names: list[str]) -> Iterator[FieldError]:
    for index, name in enumerate(names):
        field = dotted("space", name)
        if not _NAME.fullmatch(name):
            yield FieldError(field, "Must name a hyperparameter, such as gamma or policy_kwargs.net_arch.")
        elif name.partition(".")[0] in ENTRY_KEYS and not name.startswith(ARGUMENT):
            message = "Only hyperparameters and env_kwargs.NAME can be searched: trials share one budget."
            yield FieldError(field, message)
        elif other := next((each for each in names[:index] if _overlap(each, name)), None):
            yield FieldError(field, f"It overlaps with {dotted(other)}, which is in the space too.")


def _first(dimension: Dimension) -> Any:
    if dimension.choices is not None:
        return dimension.choices[0]
    low = dimension.bounds[0]
    return int(low) if low.is_integer() else low


def _typed(name: str, dimension: Dimension, faults_with: Callable[[str, Any], list[FieldError]]) -> Dimension:
    """Whole bounds do not tell: 0 to 1 means fractions for gamma, and counts for gradient_steps."""
    if dimension.type is not None:
        return dimension
    whole = any(_concerns(fault, name) for fault in faults_with(name, dimension.bounds[0] + 0.5))
    return dimension.model_copy(update={"type": "int" if whole else "float"})


def _concerns(fault: FieldError, name: str) -> bool:
    return _overlap(fault.field, name if name.startswith(ARGUMENT) else f"hyperparams.{name}")


def _overlap(path: str, other: str) -> bool:
    return f"{path}.".startswith(f"{other}.") or f"{other}.".startswith(f"{path}.")
