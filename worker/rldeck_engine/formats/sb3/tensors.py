"""The named tensors of a `torch.save` file, in its zip form or the stream form from before torch 1.6."""

import io
import zipfile
from typing import Any

import numpy as np

from rldeck_engine.arrays import Floats
from rldeck_engine.formats.sb3 import pickles
from rldeck_engine.formats.sb3.pickles import Call, Name

_DTYPES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2", "LongStorage": "<i8"}
_HEADER_PICKLES = 3  # a magic number, a version and facts about the machine


def read_tensors(data: bytes) -> dict[str, Floats]:
    """ValueError if the file is damaged."""
    try:
        tensors, storages = _read_zip(data) if data.startswith(b"PK") else _read_stream(data)
        views = {name: _view(tensor, storages) for name, tensor in tensors.items()}
    except (KeyError, TypeError, IndexError, OverflowError) as error:
        raise ValueError("its tensors are damaged") from error
    # Tensors may share their storage, so a small file could describe any amount of numbers.
    if sum(view.size for view in views.values()) > 2 * len(data):
        raise ValueError("its tensors are larger than the file")
    return {name: np.array(view, np.float32, order="C") for name, view in views.items()}


def _tensors(pickled: Any) -> dict[str, Call]:
    entries = pickled.items if isinstance(pickled, Call) else pickled
    if not isinstance(entries, dict):
        raise ValueError("it holds no named tensors")
    return {name: value for name, value in entries.items() if isinstance(value, Call)}


def _layout(tensor: Call) -> tuple[str, np.dtype[Any], int, Any, Any]:
    """The key and type of its storage, and its offset, shape and strides in there."""
    match tensor.args[0] if tensor.name == "_rebuild_parameter" else tensor:
        case Call(
            args=(Call(args=("storage", Name(name=kind), str(key), *_)), int(start), shape, strides, *_)
        ) if start >= 0:
            return key, np.dtype(_DTYPES[kind]), start, shape, strides
    raise ValueError("it holds something else than tensors")


def _view(tensor: Call, storages: dict[str, bytes]) -> Floats:
    key, dtype, start, shape, strides = _layout(tensor)
    # numpy checks a view against its buffer's bounds, but not against an empty buffer's.
    if not storages[key]:
        raise ValueError("its tensors are cut short")
    steps = [int(stride) * dtype.itemsize for stride in strides]
    view: Floats = np.ndarray(shape, dtype, storages[key], start * dtype.itemsize, steps)
    return view


def _read_zip(data: bytes) -> tuple[dict[str, Call], dict[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        if sum(entry.file_size for entry in entries) > len(data):
            raise ValueError("it is compressed, which torch never does")
        members = {}
        for entry in entries:
            with archive.open(entry) as member:
                members[entry.filename.partition("/")[2]] = member.read(entry.file_size)
    storages = {name.removeprefix("data/"): content for name, content in members.items()}
    return _tensors(pickles.read(members["data.pkl"])), storages


def _read_stream(data: bytes) -> tuple[dict[str, Call], dict[str, bytes]]:
    stream = io.BytesIO(data)
    *_, pickled, keys = (pickles.read(stream) for _ in range(_HEADER_PICKLES + 2))
    tensors = _tensors(pickled)
    dtypes = {key: dtype for key, dtype, *_ in map(_layout, tensors.values())}
    storages = {}
    for key in keys:
        count = int.from_bytes(stream.read(8), "little")
        storages[key] = stream.read(count * dtypes[key].itemsize)
    return tensors, storages
