"""An episode's Parquet file: a row per step, a column per value, and the rest in its metadata."""

import base64
import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from PIL import Image

from rldeck.errors import NotFoundError

MAX_COLUMNS = 512
"""An array of more values is one column of lists."""
MAX_JSON_VALUES = 3_000_000
_ROW_GROUP_BYTES = 4_000_000
_METADATA = b"rldeck"


class Block(NamedTuple):
    """An array with a row for each step."""

    name: str
    values: NDArray[Any]
    labels: Sequence[str] = ()
    """One for each value of a row. By default their positions."""


def observation_name(key: str) -> str:
    return f"observation.{key}" if key else "observation"


def write(
    path: Path, blocks: Sequence[Block], info: Mapping[str, list[Any]], description: Mapping[str, Any]
) -> None:
    """`description` holds the fields of an `EpisodeView` that are no series."""
    columns = {"step": pa.array(np.arange(len(blocks[0].values)))}
    layout = {}
    for block in blocks:
        own = dict(_columns_of(block))
        layout[block.name] = {"columns": list(own), "shape": block.values.shape[1:]}
        columns |= own
    columns |= {f"info.{key}": _info_column(values) for key, values in info.items()}
    about = {"blocks": layout, "info": list(info), "episode": description}
    table = pa.table(columns, metadata={_METADATA: json.dumps(about)})
    # Small groups where there are pictures, of which one is read at a time.
    has_lists = any(block.values[0].size > MAX_COLUMNS for block in blocks)
    rows = max(1, _ROW_GROUP_BYTES * len(table) // table.nbytes) if has_lists else len(table)
    few_values = [name for name, column in columns.items() if pa.types.is_string(column.type)]
    pq.write_table(table, path, row_group_size=rows, compression="zstd", use_dictionary=few_values)


def _columns_of(block: Block) -> Iterator[tuple[str, Any]]:
    flat = block.values.reshape(len(block.values), -1)
    if block.values.ndim == 1:
        yield block.name, pa.array(block.values)
    elif flat.shape[1] > MAX_COLUMNS:
        yield block.name, pa.FixedSizeListArray.from_arrays(pa.array(flat.ravel()), flat.shape[1])
    else:
        for label, column in zip(block.labels or range(flat.shape[1]), flat.T, strict=True):
            yield f"{block.name}.{label}", pa.array(column)


def _info_column(values: list[Any]) -> Any:
    """Of numbers if they all are, else of text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool} or (kinds == {int} and all(abs(value or 0) < 2**63 for value in values)):
        return pa.array(values)
    is_number = str not in kinds and all(type(value) is not int or abs(value) < 1e308 for value in values)
    convert = float if is_number else str
    return pa.array([None if value is None else convert(value) for value in values])


def read(source: BinaryIO, packed: bool = False) -> dict[str, Any]:
    """The fields of an `EpisodeView`, as far as the file has them."""
    file, about = _open(source)
    fields, blocks = about["episode"], about["blocks"]
    room, length = MAX_JSON_VALUES, file.metadata.num_rows
    for part in sorted(fields["observation_parts"], key=lambda part: math.prod(part["shape"])):
        size = length * math.prod(part["shape"])
        part["given"] = part["kind"] != "picture" and size <= room
        room -= size if part["given"] else 0
        if not part["given"]:
            name = observation_name(part["key"])
            del blocks[name]
            if part["kind"] != "picture":
                fields["notes"].append(f"The {size:,} values of {name} are in the Parquet file only.")
    wanted = [column for block in blocks.values() for column in block["columns"]]
    table = file.read([*wanted, *(f"info.{key}" for key in about["info"])], use_threads=False)
    for part in fields["observation_parts"] if packed else ():
        if block := blocks.pop(observation_name(part["key"]), None):
            by_value = _array_of(table, block).reshape(length, -1).T
            part["packed"] = base64.b64encode(by_value.astype("<f4").tobytes()).decode()
    series = {name: _array_of(table, block).tolist() for name, block in blocks.items()}
    keys = [part["key"] for part in fields["observation_parts"]]
    parts = [series.pop(observation_name(key), [None] * length) for key in keys]
    rows = (
        parts[0] if keys == [""] else [dict(zip(keys, row, strict=True)) for row in zip(*parts, strict=True)]
    )
    info = {key: table[f"info.{key}"].to_pylist() for key in about["info"]}
    return {**fields, **series, "observation": [] if packed else rows, "info": info, "length": length}


def read_picture(source: BinaryIO, key: str | None, step: int) -> bytes:
    """As a PNG. Channels that are no colours, such as stacked frames, stand side by side."""
    file, about = _open(source)
    keys = [part["key"] for part in about["episode"]["observation_parts"] if part["kind"] == "picture"]
    if not keys or key not in (None, *keys):
        raise NotFoundError(f"The observation has no picture{f' called {key!r}' if key else ''}.")
    if step >= file.metadata.num_rows:
        raise NotFoundError(f"The episode's steps go from 0 to {file.metadata.num_rows - 1:,}.")
    block = about["blocks"][observation_name(keys[0] if key is None else key)]
    group, row = divmod(step, file.metadata.row_group(0).num_rows)
    pixels = _array_of(file.read_row_group(group, block["columns"], use_threads=False), block)[row]
    if pixels.shape[2] != 3:
        pixels = np.concatenate(np.moveaxis(pixels, 2, 0), axis=1)
    Image.fromarray(pixels).save(picture := io.BytesIO(), "PNG")
    return picture.getvalue()


def _open(source: BinaryIO) -> tuple[Any, dict[str, Any]]:
    file = pq.ParquetFile(source)
    return file, json.loads(file.metadata.metadata[_METADATA])


def _array_of(table: Any, block: Mapping[str, Any]) -> NDArray[Any]:
    columns = [table[name].combine_chunks() for name in block["columns"]]
    if pa.types.is_fixed_size_list(columns[0].type):
        columns = [columns[0].flatten()]
    values = np.stack([column.to_numpy(zero_copy_only=False) for column in columns], axis=1)
    return values.reshape(len(table), *block["shape"])
