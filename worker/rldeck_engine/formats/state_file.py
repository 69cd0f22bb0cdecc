"""Nested dicts of arrays and JSON values, in one safetensors file that is replaced atomically."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from rldeck_engine.buffers.stored import StoredArray
from rldeck_engine.envs.spaces import Array, State
from rldeck_engine.errors import CheckpointError

FORMAT_VERSION = 1
Kind = Literal["training state", "replay buffer"]
PathLike = str | os.PathLike[str]

_TREE = "tree.json"
_ARRAY = "$array"


@contextmanager
def replacing(path: PathLike, *, durable: bool = True) -> Iterator[Path]:
    """A temporary path whose file takes the place of `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        if durable:  # or a power cut could leave the new name on an empty file
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_state(path: PathLike, kind: Kind, state: State) -> None:
    arrays: dict[str, Array] = {}
    tree = json.dumps(_extract_arrays(state, "", arrays))
    arrays[_TREE] = np.frombuffer(tree.encode(), np.uint8)
    with replacing(path) as temporary:
        save_file(arrays, temporary, {"format": f"rldeck {kind}", "format_version": str(FORMAT_VERSION)})


def read_state(path: PathLike, kind: Kind, only: tuple[str, ...] | None = None) -> State:
    """The saved state, or `only` some of its top-level entries. A replay buffer's arrays stay in the file."""
    try:
        with safe_open(path, framework="numpy") as file:
            _check_format(path, kind, file.metadata() or {})
            tree = json.loads(file.get_tensor(_TREE).tobytes())
            return {
                key: _insert_arrays(tree[key], file, lazily=kind == "replay buffer" or key == "replay_buffer")
                for key in only or tree
            }
    except (SafetensorError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise CheckpointError(f"{Path(path).name} is not a whole rldeck {kind}: {error}") from error


def read_replay_buffer(path: PathLike) -> State:
    """From a file of its own, or from a training state that holds one."""
    # `read_state` names what is wrong with a file that cannot be opened.
    with suppress(SafetensorError), safe_open(path, framework="numpy") as file:
        if (file.metadata() or {}).get("format") == "rldeck training state":
            buffer: State | None = read_state(path, "training state", ("replay_buffer",))["replay_buffer"]
            if buffer is None:
                raise CheckpointError(f"{Path(path).name} was saved without its replay buffer.")
            return buffer
    return read_state(path, "replay buffer")


def _check_format(path: PathLike, kind: Kind, metadata: Mapping[str, str]) -> None:
    if metadata.get("format") != f"rldeck {kind}":
        raise CheckpointError(f"{Path(path).name} is not an rldeck {kind}")
    version = metadata.get("format_version")
    if version != str(FORMAT_VERSION):
        raise CheckpointError(
            f"{Path(path).name} has format version {version}, and this rldeck reads version "
            f"{FORMAT_VERSION}. Upgrade rldeck to continue from it."
        )


def _extract_arrays(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        unique = f"{name}#{len(arrays)}" if name in arrays else name
        arrays[unique] = np.require(value, requirements="C")
        return {_ARRAY: unique}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):  # JSON would hand them back as strings
            raise CheckpointError(f"The keys of {name} must be strings.")
        return {key: _extract_arrays(item, f"{name}/{key}", arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_extract_arrays(item, f"{name}/{index}", arrays) for index, item in enumerate(value)]
    if value is None or isinstance(value, str | int | float):
        return value
    raise CheckpointError(f"{name} is a {type(value).__name__}. A state holds only arrays and JSON values.")


def _insert_arrays(value: Any, file: Any, lazily: bool) -> Any:
    if isinstance(value, dict):
        if value.keys() == {_ARRAY}:
            tensor = file.get_slice(value[_ARRAY])
            sliceable = lazily and all(tensor.get_shape())
            return StoredArray(tensor) if sliceable else file.get_tensor(value[_ARRAY])
        return {key: _insert_arrays(item, file, lazily) for key, item in value.items()}
    if isinstance(value, list):
        return [_insert_arrays(item, file, lazily) for item in value]
    return value
