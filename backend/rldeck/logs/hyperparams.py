"""Hyperparameters from JSON, YAML and logged text, as plain data. Python tags in YAML build nothing."""

import ast
import json
import math
import re
import textwrap
from typing import IO, Any

import yaml

from rldeck.decoding import doubt_about, encoding_of
from rldeck.logs.found import Reading
from rldeck.logs.limits import LogError, describe_size
from rldeck.text import storable

SETTINGS_TAGS = tuple(f"{tag}{end}" for tag in ("hyperparameters", "args") for end in ("", "/text_summary"))
"""The texts of event files that may hold settings, in lower case."""

_MAX_VALUES = 10_000
_MAX_DEPTH = 20
_MAX_TEXT = 2_000
_TOO_MANY = f"it holds more than {_MAX_VALUES:,} values or {_MAX_DEPTH} levels, the limit for hyperparameters"
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][+-]?\d+)?")
_UNREADABLE = (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError)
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


def read_settings(stream: IO[bytes], path: str, reading: Reading) -> dict[str, Any]:
    limit = reading.limits.settings_bytes
    content = stream.read(limit + 1)
    if len(content) > limit:
        raise LogError(f"it is larger than {describe_size(limit)}, the limit for hyperparameters")
    try:
        text = content.decode(encoding := encoding_of(content))
        settings = json.loads(text) if path.lower().endswith(".json") else yaml.load(text, _Loader)
    except _UNREADABLE as error:
        raise LogError(f"its hyperparameters cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict | None):
        raise LogError("it does not hold names with their values")
    if doubt := doubt_about(encoding):
        reading.report.warn(path, doubt)
    return plain_data(settings or {})


def read_logged_settings(text: str) -> dict[str, Any]:
    """What CleanRL, ML-Agents or Tianshou's scripts log as text. It is empty for any other text."""
    try:
        if text.startswith("Namespace("):
            return _read_namespace(text)
        if text.startswith("\ttrainer_type:"):
            return dict(yaml.load(textwrap.dedent(text.replace("\t", " ")), _Loader))
    except (*_UNREADABLE, SyntaxError, MemoryError):
        return {}
    return _read_markdown_table(text)


def _read_namespace(text: str) -> dict[str, Any]:
    """argparse's `Namespace(task='Ant-v4', seed=0)`. It is parsed, and nothing in it is run."""

    def value(node: ast.expr) -> Any:
        try:
            return ast.literal_eval(node)
        except ValueError:
            return ast.unparse(node)

    call = ast.parse(re.sub(r"(?<==)<[^<>]*>", lambda shown: repr(shown[0]), text), mode="eval").body
    return {str(each.arg): value(each.value) for each in call.keywords} if isinstance(call, ast.Call) else {}


def _read_markdown_table(text: str) -> dict[str, Any]:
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
