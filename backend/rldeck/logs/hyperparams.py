"""Hyperparameters from JSON, YAML and Markdown, as plain data. Python tags in YAML build nothing."""

import json
import math
import re
from typing import IO, Any

import yaml

from rldeck.logs.limits import Limits, LogError, describe_size
from rldeck.text import storable

_MAX_VALUES = 10_000
_MAX_DEPTH = 20
_MAX_TEXT = 2_000
_TOO_MANY = f"it holds more than {_MAX_VALUES:,} values or {_MAX_DEPTH} levels, the limit for hyperparameters"
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][+-]?\d+)?")
_CONSTANTS = {"True": True, "False": False, "None": None}


class _Loader(yaml.SafeLoader):
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        if len(node.value) > _MAX_VALUES:  # merges of merges grow exponentially
            raise LogError(_TOO_MANY)


def _construct_tagged(loader: _Loader, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        items = loader.construct_sequence(node, deep=True)
        return dict(*items) if tag.endswith("collections.OrderedDict") else items
    return node.value or tag.rpartition(":")[2]  # a class or a function, by name


_Loader.add_multi_constructor("", _construct_tagged)


def read_settings(stream: IO[bytes], name: str, limits: Limits) -> dict[str, Any]:
    content = stream.read(limits.settings_bytes + 1)
    if len(content) > limits.settings_bytes:
        raise LogError(
            f"it is larger than {describe_size(limits.settings_bytes)}, the limit for hyperparameters"
        )
    try:
        settings = json.loads(content) if name.endswith(".json") else yaml.load(content, _Loader)
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise LogError(f"its hyperparameters cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict | None):
        raise LogError("it does not hold names with their values")
    return plain_data(settings or {})


def read_markdown_table(text: str) -> dict[str, Any]:
    """CleanRL's table of `|param|value|`."""
    rows = [line.strip()[1:-1].partition("|") for line in text.splitlines() if line.startswith("|")]
    return {key.strip(): _literal(value.strip()) for key, _, value in rows[2:]}


def _literal(text: str) -> Any:
    return json.loads(text) if _NUMBER.fullmatch(text) else _CONSTANTS.get(text, text)


def plain_data(settings: dict[Any, Any]) -> dict[str, Any]:
    """A copy of bounded size that is valid JSON, with non-finite numbers as text."""
    values = 0

    def copy(value: Any, depth: int) -> Any:
        nonlocal values
        values += 1
        if values > _MAX_VALUES or depth > _MAX_DEPTH:
            raise LogError(_TOO_MANY)
        if isinstance(value, dict):
            return {storable(str(key)[:_MAX_TEXT]): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        if isinstance(value, float):
            return value if math.isfinite(value) else json.dumps(value)
        if value is None or (isinstance(value, int) and abs(value) < 2**64):
            return value
        return storable(str(value)[:_MAX_TEXT])

    return dict(copy(settings, 0))
