"""The contents of an SB3 zip."""

import base64
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from rldeck_engine.arrays import Floats
from rldeck_engine.formats.sb3 import names, pickles
from rldeck_engine.formats.sb3.tensors import read_tensors

MAX_MEMBER_BYTES = 1 << 30
MAX_TEXT_BYTES = 64 << 20
_VARIABLE_FILES = ("pytorch_variables.pth", "tensors.pth")


@dataclass(frozen=True)
class SavedModel:
    data: dict[str, Any]
    """The model's attributes. One that JSON cannot hold is a pickle, beside some readable fields."""
    weights: dict[str, Floats]
    normalizer: bytes | None
    spec: dict[str, Any]
    """Empty unless rldeck wrote the zip."""

    def fields(self, key: str) -> dict[str, Any]:
        entry = self.data.get(key)
        return entry if isinstance(entry, dict) else {}

    def get(self, key: str) -> Any:
        """An attribute, with a pickled one as inert data. ValueError if that is damaged."""
        pickled = self.fields(key).get(":serialized:")
        if not isinstance(pickled, str):
            return self.data.get(key)
        try:
            return pickles.read(base64.b64decode(pickled))
        except ValueError as error:
            raise ValueError(f"The model's {key} cannot be read: {error}. Save it again with SB3.") from None


def is_sb3_zip(path: Path) -> bool:
    """Also for one that was cut, and so has lost its list of members."""
    with path.open("rb") as file:
        if file.read(34).endswith(b"\x04\0\0\0data"):  # the header of the member that SB3 writes first
            return True
    try:
        with zipfile.ZipFile(path) as archive:
            return _folder(archive) is not None
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False


def open_sb3_zip(path: Path) -> SavedModel:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"The Stable-Baselines3 model is cut short or damaged: {error}. Copy or save it again."
        ) from error


def _folder(archive: zipfile.ZipFile) -> PurePosixPath | None:
    """A browser that unpacks downloads leaves a folder, which users then zip again."""
    found = [path for path in map(PurePosixPath, archive.namelist()) if path.name == "policy.pth"]
    return min(found, key=lambda path: len(path.parts)).parent if found else None


def _read(archive: zipfile.ZipFile) -> SavedModel:
    folder = _folder(archive) or PurePosixPath()

    def member(name: str, limit: int = MAX_MEMBER_BYTES) -> bytes | None:
        try:
            entry = archive.getinfo(str(folder / name))
        except KeyError:
            return None
        if entry.file_size > limit:
            raise ValueError(f"{name} unpacks to {entry.file_size:,} bytes, and the limit is {limit:,}")
        with archive.open(entry) as file:
            return file.read(entry.file_size + 1)  # bounded, in case the size that it declares is untrue

    attributes, policy = member("data", MAX_TEXT_BYTES), member("policy.pth")
    if attributes is None or policy is None:
        raise ValueError("it lacks data or policy.pth")
    weights = read_tensors(policy)
    for name in _VARIABLE_FILES:
        if content := member(name):
            weights |= {key: values for key, values in read_tensors(content).items() if key == "log_ent_coef"}
    spec = _mapping(member(names.SPEC_FILE, MAX_TEXT_BYTES) or b"{}")
    return SavedModel(_mapping(attributes), weights, member(names.NORMALIZER_FILE), spec)


def _mapping(text: bytes) -> dict[str, Any]:
    value = json.loads(text)
    if not isinstance(value, dict):
        raise ValueError("its settings are not a JSON object")
    return value
