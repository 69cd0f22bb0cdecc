"""A step's `info` as one line of JSON, so that a replay buffer can keep it without pickling.

Small entries are always packed. Others, such as pictures, are left out until `compute_reward` asks for them.
"""

import functools
import json
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

UNKNOWN = b""
"""Stands for the info of a transition that was stored without one."""

_SMALL_ENTRY, _SMALL_INFO, _LARGEST_ENTRY = 8, 32, 1 << 20  # in values
_CHARACTERS_PER_VALUE = 16
_LEFT_OUT, _NUMPY, _PAIRS = "$left_out", "$numpy", "$pairs"
_FLAT = frozenset({float, int, bool, np.bool_, np.float32, np.float64, np.int32, np.int64})
_REMEMBERED = 256
_SCALARS = (float, int, np.floating, np.integer, np.bool_, type(None))


class LeftOutError(Exception):
    """An entry was asked for that was not packed. The argument is its key, or None if no info was."""


def detached(info: Any) -> Any:
    """A copy that a reset cannot change, as it would where an environment reuses its containers."""
    if type(info) is dict:
        return {key: detached(value) for key, value in info.items()}
    return info.copy() if isinstance(info, np.ndarray | list) else info


def pack_info(info: Mapping[Any, Any], needed: Collection[str]) -> bytes:
    """An entry that is not made of numbers, text, lists, dicts and arrays is left out even if `needed`."""
    if len(info) <= _SMALL_INFO and _FLAT.issuperset(map(type, info.values())):
        return _pack_flat(*info, *info.values())
    kept, left_out, room = {}, [], _SMALL_INFO
    for key, value in info.items():
        if str(key) in needed:
            fits = _size(value, _LARGEST_ENTRY) <= _LARGEST_ENTRY
        else:
            size = _size(value, _SMALL_ENTRY)
            fits = size <= min(room, _SMALL_ENTRY)
            room -= int(size) if fits else 0
        if fits:
            kept[key] = value
        else:
            left_out.append(str(key))
    packed = _plain(kept)
    return _encode({_LEFT_OUT: left_out, "kept": packed} if left_out else packed).encode()


@functools.lru_cache(_REMEMBERED, typed=True)
def _pack_flat(*keys_then_values: Any) -> bytes:
    """Most infos are one of a few, such as success or none."""
    half = len(keys_then_values) // 2
    values = map(_plain, keys_then_values[half:])
    return _encode(_with_plain_keys(dict(zip(keys_then_values[:half], values, strict=True)))).encode()


def is_whole(packed: bytes) -> bool:
    return not packed.startswith(b'{"$left_out"')


def left_out_of(unpacked: Mapping[Any, Any]) -> list[str]:
    return unpacked.left_out if isinstance(unpacked, _PartialInfo) else []


def unpack_infos(packed: Sequence[bytes]) -> list[dict[Any, Any]]:
    """Each is a dict of its own, which its reader may change."""
    distinct = set(packed)
    if 2 * len(distinct) <= len(packed):
        known = {each: _unpack_flat(each) for each in distinct}
        if None not in known.values():
            return [known[each].copy() for each in packed]  # type: ignore[union-attr]
    return _unpack(packed)


@functools.lru_cache(_REMEMBERED)
def _unpack_flat(packed: bytes) -> dict[Any, Any] | None:
    """None unless a shallow copy of it is a whole one."""
    [info] = _unpack([packed])
    return info if type(info) is dict and _FLAT.issuperset(map(type, info.values())) else None


def _unpack(packed: Sequence[bytes]) -> list[dict[Any, Any]]:
    text = b"[" + b",".join([each or b'{"$left_out":null}' for each in packed]) + b"]"
    infos: list[dict[Any, Any]] = json.loads(text, object_hook=_revived if b'{"$' in text else None)
    return infos


def _size(value: Any, limit: float) -> float:
    """The number of values inside, counted no further than past `limit`; infinite if it cannot be packed."""
    if isinstance(value, _SCALARS):
        return 1
    if isinstance(value, str):
        return 1 + len(value) // _CHARACTERS_PER_VALUE
    if isinstance(value, np.ndarray):
        return value.size if value.dtype.kind in "biuf" else math.inf
    if not isinstance(value, Mapping | list | tuple):
        return math.inf
    size: float = 1
    for item in (*value, *value.values()) if isinstance(value, Mapping) else value:
        if size > limit:
            break
        size += _size(item, limit - size)
    return size


def _plain(value: Any) -> Any:
    if type(value) in (float, int, bool):
        return value
    if isinstance(value, np.ndarray | np.bool_):  # `~` means something else for Python's bool
        return {_NUMPY: [value.tolist(), value.dtype.name]}
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    return _with_plain_keys({key: _plain(item) for key, item in value.items()})


def _with_plain_keys(entries: dict[Any, Any]) -> dict[str, Any]:
    for key in entries:
        if not isinstance(key, str) or key.startswith("$"):
            return {_PAIRS: [[_plain(key), item] for key, item in entries.items()]}
    return entries


# Only a key can be of another type: an enum's member, say, which is then known by its text.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=str).encode


def _revived(entries: dict[str, Any]) -> Any:
    if _NUMPY in entries:
        values, dtype = entries[_NUMPY]
        return np.bool_(values) if type(values) is bool else np.array(values, dtype)[()]
    if _PAIRS in entries:
        return {tuple(key) if isinstance(key, list) else key: item for key, item in entries[_PAIRS]}
    if _LEFT_OUT not in entries:
        return entries
    return _UnknownInfo() if entries[_LEFT_OUT] is None else _PartialInfo(entries["kept"], entries[_LEFT_OUT])


class _PartialInfo(dict[Any, Any]):
    """Raises where a plain dict would pass an entry that was left out for one that never was."""

    def __init__(self, kept: dict[Any, Any], left_out: list[str]) -> None:
        super().__init__(kept)
        self.left_out = left_out

    def __contains__(self, key: object) -> bool:
        if str(key) in self.left_out:
            raise LeftOutError(str(key))
        return super().__contains__(key)

    def __missing__(self, key: object) -> Any:
        raise LeftOutError(str(key)) if str(key) in self.left_out else KeyError(key)

    def __bool__(self) -> bool:
        return True

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class _UnknownInfo(dict[Any, Any]):
    """Raises at any look inside."""

    def _refuse(self, *_: Any) -> Any:
        raise LeftOutError(None)

    __contains__ = __getitem__ = __iter__ = __len__ = get = items = keys = values = _refuse
