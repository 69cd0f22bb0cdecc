"""Offering a script of this process's plugins as an algorithm."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from rldeck.spec.arguments import KWARGS
from rldeck.spec.catalogue import PluginAlgorithm
from rldeck.spec.errors import SpecError, field_errors, show
from rldeck.spec.hyperparams import ENTRY_KEYS
from rldeck.spec.plugins.definition import DEFINED, Defined, DefinitionError, check_name, source_of
from rldeck.spec.scripts import arguments
from rldeck.spec.scripts.hyperparams import SCRIPT, WRAPPERS, script_class

_RESERVED = (*arguments.GIVEN, *ENTRY_KEYS, WRAPPERS)


def define_script(
    name: str,
    module: str,
    *,
    argv: Sequence[str] | None,
    hyperparams: Mapping[str, Any],
    search_space: Mapping[str, Any],
    return_tag: str | None,
    description: str,
) -> None:
    """Without `argv` it is a function. `module` is the one that registers it."""
    check_name(name)
    declared = _declared(name, hyperparams)
    variables: dict[str, Any] = {"declared": declared, "search_space": dict(search_space)}
    if argv is not None:
        if fault := next(arguments.faults(argv, declared), None):
            raise DefinitionError(f"In the command of {name}, {fault}")
        variables["placeholders"] = arguments.placeholders(argv, [*arguments.GIVEN, *declared])
        variables["leading"] = arguments.leading(argv, declared)
    # Of what a spec says about it. Its code is pinned apart from that.
    interface = json.dumps([declared, variables.get("placeholders"), return_tag], sort_keys=True)
    published = PluginAlgorithm(
        source=source_of(module),
        digest=hashlib.sha256(interface.encode()).hexdigest()[:16],
        networks=name,
        script="function" if argv is None else "command",
        return_tag=return_tag,
        title="",
        description=" ".join(description.strip().partition("\n\n")[0].split()),
        hyperparams={SCRIPT: variables},
    )
    DEFINED[name] = Defined(script_class(variables), published)


def _declared(name: str, hyperparams: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(hyperparams, Mapping):
        raise DefinitionError(f"The hyperparameters of {name} must be a dict of names and defaults.")
    for key in hyperparams:
        if key in _RESERVED:
            raise DefinitionError(f"{name} gets {key} from the spec, so leave it out of its hyperparameters.")
        if not isinstance(key, str) or not arguments.NAME.fullmatch(key):
            raise DefinitionError(f"{name} has the hyperparameter {show(key)}. Use letters, digits, _ and -.")
    try:
        defaults: dict[str, Any] = to_jsonable_python(dict(hyperparams))
        return KWARGS.validate_python(defaults)
    except ValidationError as error:
        cause = str(SpecError(field_errors(error)))
    except PydanticSerializationError as error:
        cause = f"They must be numbers, text, lists and mappings. {error}"
    raise DefinitionError(f"The defaults of {name} are refused. {cause}")
