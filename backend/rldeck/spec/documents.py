"""Reading a JSON or YAML document as people save it."""

import json
import re
from typing import Any

import yaml
from yaml.constructor import ConstructorError
from yaml.reader import ReaderError

from rldeck.spec.errors import FieldError, SpecError, printable, show
from rldeck.spec.values import NUMERAL

MAX_DOCUMENT_BYTES = 256 * 1024
MAX_DOCUMENT_DEPTH = 32
MAX_DOCUMENT_VALUES = 50_000
_MERGE = "tag:yaml.org,2002:merge"


def parse_document(raw: bytes) -> dict[str, Any]:
    """The mapping that `raw` holds. Raises `SpecError`, naming the line where there is one."""
    if len(raw) > MAX_DOCUMENT_BYTES:
        raise _refusal(f"The document is larger than the limit of {MAX_DOCUMENT_BYTES // 1024} KiB.")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise _refusal(f"The text on line {line} is not UTF-8. Save the file as UTF-8.") from None
    document = _read_json(text)
    if document is None:
        document = _read_yaml(text)
    if document is None:
        raise _refusal("The document is empty.")
    if not isinstance(document, dict):
        raise _refusal(f"The document must be a mapping of keys to values, not {show(document)}.")
    return document


def _refusal(message: str, field: str = "") -> SpecError:
    return SpecError([FieldError(field, message)])


def _read_json(text: str) -> Any:
    """The document, or None where it is no sound JSON: the YAML reader then finds the fault and its line."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            raise ValueError
        return mapping

    try:
        document = json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError):
        return None
    level, count = [document], 0
    for _ in range(MAX_DOCUMENT_DEPTH):
        count += len(level)
        lists = (
            value.values() if isinstance(value, dict) else value
            for value in level
            if isinstance(value, dict | list)
        )
        level = [item for items in lists for item in items]
    return None if level or count > MAX_DOCUMENT_VALUES else document


def _read_yaml(text: str) -> Any:
    if text.lstrip().startswith("{"):
        text = text.replace("\t", " ")  # JSON may be indented with tabs, and YAML may not
    try:
        documents = [found for found in yaml.load_all(text, _Loader) if found is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = (error.problem or "")[:200]
        if error.context and error.context_mark and mark and error.context_mark.line != mark.line:
            problem += f" ({error.context} from line {error.context_mark.line + 1})"
        raise _refusal(f"Cannot read the document{place}: {problem}.") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _refusal(f"Cannot read the document at line {line}: it holds a control character.") from None
    if len(documents) > 1:
        raise _refusal(f"The file holds {len(documents)} documents, separated by ---. Give one.")
    return documents[0] if documents else None


class _Loader(yaml.SafeLoader):
    """Safe YAML within limits, without duplicate keys, and without YAML 1.1's surprises.

    `3e-4` is a number and `010` is ten; `2024-05-01` and `1:30` stay text.
    """

    yaml_implicit_resolvers = {  # noqa: RUF012 - PyYAML's own table, which it copies on write
        first: [(tag, pattern) for tag, pattern in found if tag.endswith((":bool", ":null", ":merge"))]
        for first, found in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self.path: list[str] = []
        self.values = 0
        self.extents: dict[int, tuple[int, int]] = {}  # by node: its values and its depth, aliases expanded

    def _fail(self, problem: str, mark: Any) -> ConstructorError:
        return ConstructorError(problem=problem, problem_mark=mark)

    def fetch_flow_collection_start(self, token_class: Any) -> None:
        # The scanner reads ahead, at a cost that grows with the square of the depth.
        if self.flow_level > MAX_DOCUMENT_DEPTH:
            raise self._fail(f"it is nested more than {MAX_DOCUMENT_DEPTH} deep", self.get_mark())
        super().fetch_flow_collection_start(token_class)

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        before, is_alias = self.values, isinstance(event, yaml.AliasEvent)
        self.path.append(str(index.value if isinstance(index, yaml.ScalarNode) else index))
        too_deep = self._fail(f"it is nested more than {MAX_DOCUMENT_DEPTH} deep", event.start_mark)
        if len(self.path) > MAX_DOCUMENT_DEPTH:
            raise too_deep
        node = super().compose_node(parent, index)
        if not is_alias:
            self.extents[id(node)] = (self.values - before + 1, 1 + self._inner_depth(node))
            self._refuse_duplicates(node)
        elif id(node) not in self.extents:
            raise self._fail("an alias refers to itself", event.start_mark)
        size, depth = self.extents[id(node)]
        self.path.pop()
        self.values = before + size
        if len(self.path) + depth > MAX_DOCUMENT_DEPTH:
            raise too_deep
        if self.values > MAX_DOCUMENT_VALUES:
            problem = f"it holds more than {MAX_DOCUMENT_VALUES:,} values, with aliases expanded"
            raise self._fail(problem, event.start_mark)
        return node

    def _inner_depth(self, node: yaml.Node) -> int:
        children = node.value if isinstance(node, yaml.CollectionNode) else []
        if isinstance(node, yaml.MappingNode):
            children = [value for _, value in children]
        return max((self.extents[id(child)][1] for child in children), default=0)

    def _refuse_duplicates(self, node: yaml.Node) -> None:
        lines: dict[str, int] = {}
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode):
                raise self._fail("a key must be text", key.start_mark)
            line = key.start_mark.line + 1
            if key.value in lines:
                field = ".".join(map(printable, (*self.path[1:], key.value)))
                first = f"it was given on line {lines[key.value]}"
                raise _refusal(f"Duplicate key {show(key.value)} on line {line}; {first}.", field)
            if key.tag != _MERGE:
                lines[key.value] = line
                key.tag = self.DEFAULT_SCALAR_TAG  # `on` and `1` are names too

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if not node.tag.endswith((":map", ":seq", ":str", ":int", ":float", ":bool", ":null")):
            raise self._fail(f"the tag {show(node.tag)} is not allowed", node.start_mark)
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError):
            raise self._fail(
                f"{show(node.value)} is no {node.tag.rpartition(':')[2]}", node.start_mark
            ) from None

    def construct_decimal(self, node: yaml.ScalarNode) -> int:
        return int(self.construct_scalar(node).replace("_", ""))


_DIGITS = list("-+.0123456789")
_NON_FINITE = r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
for _kind, _pattern in (("int", r"[-+]?[0-9][0-9_]*"), ("float", f"{NUMERAL.pattern}|{_NON_FINITE}")):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"(?:{_pattern})$"), _DIGITS)  # type: ignore[no-untyped-call]
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)
