"""RL Zoo's `dict(...)` strings, read from their syntax tree. Nothing is evaluated."""

import ast
import warnings
from typing import Any

from rldeck.spec.errors import show

MAX_LENGTH = 4000


def read_expression(value: object) -> Any:
    """Turn a string into the data it spells; a class such as `nn.ReLU` becomes its name, as text."""
    if not isinstance(value, str):
        return value
    if len(value) > MAX_LENGTH:
        raise ValueError(f"An expression may be at most {MAX_LENGTH:,} characters long.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read(ast.parse(f"({value.strip()}\n)", mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError, UnicodeError):
        raise ValueError(f"Cannot read {show(value)}. Write a mapping, or dict(key=value, ...).") from None


def _read(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=None | bool() | int() | float() | str() as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_read(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return _mapping([_read(key) for key in keys], values)
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
            return _mapping([keyword.arg for keyword in keywords], [keyword.value for keyword in keywords])
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name() | ast.Attribute() as owner, attr=name):
            return f"{_read(owner)}.{name}"
    found = "**" if node is None else ast.unparse(node)
    raise ValueError(f"Only dict(...), lists, literals and class names are allowed here, not {show(found)}.")


def _mapping(keys: list[Any], values: list[ast.expr]) -> dict[str, Any]:
    if not all(isinstance(key, str) for key in keys):
        raise ValueError("Keys must be text.")
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise ValueError(f"The key {show(repeated)} is given twice.")
    return {key: _read(value) for key, value in zip(keys, values, strict=True)}
