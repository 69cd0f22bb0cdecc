"""The few protobuf messages of TensorBoard that rldeck needs, declared by their field numbers."""

import math
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from numpy.typing import NDArray

_Field = descriptor_pb2.FieldDescriptorProto

# Text is declared as bytes, so that a tag that is not UTF-8 does not cost its record.
_SCHEMA = {
    "Event": {
        "wall_time": (1, "double"),
        "step": (2, "int64"),
        "file_version": (3, "bytes"),
        "summary": (5, "Summary"),
    },
    "Summary": {"value": (1, "Value[]")},
    "Value": {
        "tag": (1, "bytes"),
        "image": (4, "Image"),
        "histogram": (5, "Histogram"),
        "tensor": (8, "Tensor"),
        "metadata": (9, "Metadata"),
    },
    "Image": {"height": (1, "int32"), "width": (2, "int32"), "encoded": (4, "bytes")},
    "Histogram": {
        "min": (1, "double"),
        "max": (2, "double"),
        "total": (3, "double"),
        "sum": (4, "double"),
        "sum_squares": (5, "double"),
        "limits": (6, "double[]"),
        "counts": (7, "double[]"),
    },
    "Metadata": {"plugin_data": (1, "PluginData")},
    "PluginData": {"plugin_name": (1, "bytes"), "content": (2, "bytes")},
    "Tensor": {
        "dtype": (1, "int32"),
        "shape": (2, "Shape"),
        "content": (4, "bytes"),
        "floats": (5, "float[]"),
        "doubles": (6, "double[]"),
        "ints": (7, "int32[]"),
        "strings": (8, "bytes[]"),
        "int64s": (10, "int64[]"),
        "bools": (11, "bool[]"),
        "halves": (13, "int32[]"),
        "uint32s": (16, "uint32[]"),
        "uint64s": (17, "uint64[]"),
    },
    "Shape": {"dim": (2, "Dim[]")},
    "Dim": {"size": (1, "int64")},
    "HParams": {"experiment": (2, "Experiment"), "session_start": (3, "SessionStart")},
    "Experiment": {"metrics": (5, "bytes[]")},
    "SessionStart": {"entries": (1, "Entry[]")},
    "Entry": {"key": (1, "bytes"), "value": (2, "Setting")},
    "Setting": {"number": (2, "double"), "text": (3, "bytes"), "flag": (4, "bool")},
}

_DT_FLOAT, _DT_DOUBLE, _DT_HALF, _DT_BFLOAT16 = 1, 2, 19, 14
_NUMBER_TYPES = {
    _DT_FLOAT: ("<f4", "floats"),
    _DT_DOUBLE: ("<f8", "doubles"),
    3: ("<i4", "ints"),
    4: ("u1", "ints"),
    5: ("<i2", "ints"),
    6: ("i1", "ints"),
    9: ("<i8", "int64s"),
    10: ("?", "bools"),
    17: ("<u2", "ints"),
    22: ("<u4", "uint32s"),
    23: ("<u8", "uint64s"),
    _DT_HALF: ("<u2", "halves"),
    _DT_BFLOAT16: ("<u2", "halves"),
}


def _declare() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="events.proto")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for field_name, (number, declared) in fields.items():
            kind = declared.removesuffix("[]")
            label = _Field.LABEL_OPTIONAL if kind == declared else _Field.LABEL_REPEATED
            field = message.field.add(name=field_name, number=number, label=label)
            if kind in _SCHEMA:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_MESSAGES = _declare()
Event, Value, _HParams = _MESSAGES["Event"], _MESSAGES["Value"], _MESSAGES["HParams"]


def tensor_number(tensor: Any) -> float | None:
    """The value of a numeric tensor of one element."""
    if tensor.dtype not in _NUMBER_TYPES or any(dim.size != 1 for dim in tensor.shape.dim):
        return None
    dtype, field = _NUMBER_TYPES[tensor.dtype]
    if tensor.content:
        if len(tensor.content) != np.dtype(dtype).itemsize:
            return None
        number = np.frombuffer(tensor.content, dtype)[0]
    else:
        number, *others = getattr(tensor, field) or [0]  # a tensor with no values is filled with zeros
        if others:
            return None
    if tensor.dtype == _DT_HALF:
        return float(np.uint16(number & 0xFFFF).view(np.float16))
    if tensor.dtype == _DT_BFLOAT16:
        return float(np.uint32((int(number) & 0xFFFF) << 16).view(np.float32))
    return float(number)


def tensor_floats(tensor: Any) -> NDArray[np.float64] | None:
    """The values of a tensor of floats or doubles, flat."""
    if tensor.dtype not in (_DT_FLOAT, _DT_DOUBLE):
        return None
    dtype, field = _NUMBER_TYPES[tensor.dtype]
    if not (content := tensor.content):
        return np.array(getattr(tensor, field), np.float64)
    is_whole = len(content) % np.dtype(dtype).itemsize == 0
    return np.frombuffer(content, dtype).astype(np.float64) if is_whole else None


def count_metrics(content: bytes) -> int:
    """How many metrics the hparams plugin's description of an experiment names."""
    return len(_HParams.FromString(content).experiment.metrics)


def decode_hparams(content: bytes) -> dict[str, Any]:
    hyperparams: dict[str, Any] = {}
    for entry in _HParams.FromString(content).session_start.entries:
        value = next((value for _, value in entry.value.ListFields()), None)
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        elif isinstance(value, float) and math.isfinite(value) and value.is_integer() and abs(value) < 2**53:
            value = int(value)  # the plugin keeps every number as a double
        hyperparams[entry.key.decode(errors="replace")] = value
    return hyperparams


def encode_hparams(hyperparams: dict[str, Any]) -> bytes:
    message = _HParams()
    for key, value in hyperparams.items():
        setting = message.session_start.entries.add(key=key.encode()).value
        if isinstance(value, bool):
            setting.flag = value
        elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**53):
            setting.number = value
        else:
            setting.text = str(value).encode()
    return bytes(message.SerializeToString())
