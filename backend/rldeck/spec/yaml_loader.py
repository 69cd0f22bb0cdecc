"""YAML loaders for documents that come from outside."""

import re
from typing import Any

import yaml
from yaml.constructor import ConstructorError

from rldeck import numerals
from rldeck.spec.errors import FieldError, SpecError, printable, show
from rldeck.spec.values import NUMERAL

MAX_DOCUMENT_DEPTH = 32
MAX_DOCUMENT_VALUES = 20_000
_MERGE = "tag:yaml.org,2002:merge"
_PYTHON = "tag:yaml.org,2002:python/"


class Loader(yaml.SafeLoader):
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
        self.extents: dict[yaml.Node, tuple[int, int]] = {}  # values and depth, with aliases expanded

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
            self.extents[node] = (self.values - before + 1, 1 + self._inner_depth(node))
            self._refuse_duplicates(node)
            self._refuse_unclear_numbers(node)
        elif node not in self.extents:
            raise self._fail("an alias refers to itself", event.start_mark)
        size, depth = self.extents[node]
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
        return max((self.extents[child][1] for child in children), default=0)

    def _refuse_duplicates(self, node: yaml.Node) -> None:
        lines: dict[str, int] = {}
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode):
                raise self._fail("a key must be text", key.start_mark)
            line = key.start_mark.line + 1
            if key.value in lines:
                field = ".".join(map(printable, (*self.path[1:], key.value)))
                first = f"it was given on line {lines[key.value]}"
                message = f"Duplicate key {show(key.value)} on line {line}; {first}."
                raise SpecError([FieldError(field, message)])
            if key.tag != _MERGE:
                lines[key.value] = line
                key.tag = self.DEFAULT_SCALAR_TAG  # `on` and `1` are names too

    def _refuse_unclear_numbers(self, node: yaml.Node) -> None:
        """YAML would read `[0,001]` as 0 and 1, `[0,9, 0,99]` as four values, and `{g: 9,81}` as two keys."""
        doubt = None
        if isinstance(node, yaml.ScalarNode) and node.tag.endswith(":float"):
            doubt = numerals.doubt_about_count(node.value) if numerals.is_count(self.path[-1]) else None
        elif isinstance(node, yaml.CollectionNode) and node.flow_style:
            words, is_map = _words(node), isinstance(node, yaml.MappingNode)
            all_split = len(words) > 1 and all(map(numerals.numbers_meant, words))
            for word in words:
                if "," in word and (all_split or is_map or numerals.is_padded(word)):
                    doubt = numerals.ambiguous(word, numerals.numbers_meant(word) if is_map else [])
                    break
        if doubt:
            field = ".".join(map(printable, self.path[1:]))
            raise SpecError([FieldError(field, f"On line {node.start_mark.line + 1}, {doubt}.")])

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


def _words(collection: yaml.CollectionNode) -> list[str]:
    """Its values, and its keys that have none: numerals, joined where only a comma parts them, or else ""."""
    nodes = collection.value
    if isinstance(collection, yaml.MappingNode):
        nodes = [key if value.value == "" else value for key, value in nodes]
    words: list[list[str]] = []
    end = None
    for node in nodes:
        is_plain = isinstance(node, yaml.ScalarNode) and node.style is None
        numeral = node.value if is_plain and NUMERAL.fullmatch(node.value.removeprefix("lin_")) else ""
        if numeral and end == node.start_mark.index - 1:
            words[-1].append(numeral)
        else:
            words.append([numeral])
        end = node.end_mark.index if numeral else None
    return [",".join(parts) for parts in words]


_DIGITS = list("-+.0123456789")
_NON_FINITE = r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
for _kind, _pattern in (("int", r"[-+]?[0-9][0-9_]*"), ("float", f"{NUMERAL.pattern}|{_NON_FINITE}")):
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"(?:{_pattern})$"), _DIGITS)
Loader.add_constructor("tag:yaml.org,2002:int", Loader.construct_decimal)


class DumpLoader(Loader):
    """Also takes three tags of `yaml.dump`, by rewriting their nodes as plain ones. It builds no object."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        node = super().compose_node(parent, index)
        if node.tag == f"{_PYTHON}tuple":
            node.tag = self.DEFAULT_SEQUENCE_TAG
        elif node.tag.startswith(f"{_PYTHON}name:") and isinstance(node, yaml.ScalarNode):
            node.tag, node.value = self.DEFAULT_SCALAR_TAG, node.tag.removeprefix(f"{_PYTHON}name:")
        elif node.tag == f"{_PYTHON}object/apply:collections.OrderedDict":
            return self._as_mapping(node)
        return node

    def _as_mapping(self, node: yaml.Node) -> yaml.Node:
        pairs = [self._items(pair) for argument in self._items(node) for pair in self._items(argument)]
        if any(len(pair) != 2 for pair in pairs):
            raise self._fail("an OrderedDict must hold pairs", node.start_mark)
        mapping = yaml.MappingNode(self.DEFAULT_MAPPING_TAG, [tuple(pair) for pair in pairs], node.start_mark)
        self._refuse_duplicates(mapping)
        self.extents[mapping] = self.extents[node]
        return mapping

    def _items(self, node: yaml.Node) -> list[yaml.Node]:
        if not isinstance(node, yaml.SequenceNode):
            raise self._fail("an OrderedDict must hold pairs", node.start_mark)
        return list(node.value)
