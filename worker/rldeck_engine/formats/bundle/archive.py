"""The zip around a bundle's files: a manifest with the format's version and each file's digest."""

from __future__ import annotations

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any

from rldeck_engine.errors import BundleError
from rldeck_engine.formats.state_file import PathLike, replacing

FORMAT = "rldeck-model"
FORMAT_VERSION = 1
MANIFEST, MODEL, WEIGHTS, NORMALIZER, CARD = (
    "manifest.json",
    "model.json",
    "weights.safetensors",
    "normalizer.safetensors",
    "README.md",
)
MAX_BYTES = {MANIFEST: 1 << 20, MODEL: 64 << 20, CARD: 1 << 20, NORMALIZER: 1 << 30, WEIGHTS: 2 << 30}
AGAIN = "Download the model again."


def write_archive(path: PathLike, files: Mapping[str, bytes]) -> None:
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, "sha256": digests}
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # Weights barely compress, and ZipInfo's fixed date gives equal models equal bytes.
        for name, data in {MANIFEST: json.dumps(manifest, indent=2).encode(), **files}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data)


def read_archive(source: PathLike | IO[bytes], label: str) -> dict[str, bytes]:
    """The files that the manifest lists, verified. They may lie in a folder, as after zipping one anew."""
    try:
        with zipfile.ZipFile(source) as archive:
            folder = _find_folder(archive, label)
            digests = _read_manifest(_read_member(archive, folder, MANIFEST, label), label)
            names = [name for name in MAX_BYTES if name in digests or name in (MODEL, WEIGHTS)]
            files = {name: _read_member(archive, folder, name, label) for name in names}
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        UnicodeError,
        ValueError,
    ) as error:
        if isinstance(error, BundleError):
            raise
        raise BundleError(f"{label} is cut short, damaged or not a zip file ({error}). {AGAIN}") from error
    for name, data in files.items():
        if hashlib.sha256(data).hexdigest() != digests.get(name):
            raise BundleError(f"{label} has been altered: {name} does not match its checksum. {AGAIN}")
    return files


def _find_folder(archive: zipfile.ZipFile, label: str) -> PurePosixPath:
    paths = [PurePosixPath(name) for name in archive.namelist()]
    manifests = [path for path in paths if path.name == MANIFEST]
    if manifests:
        return min(manifests, key=lambda path: len(path.parts)).parent
    if any(path.name == "policy.pth" for path in paths):
        raise BundleError(
            f"{label} is a Stable-Baselines3 model, not an rldeck bundle. Upload it with `rldeck import`, "
            "and download it as a bundle."
        )
    raise BundleError(f"{label} is not an rldeck model, or has been altered: it has no {MANIFEST}. {AGAIN}")


def _read_member(archive: zipfile.ZipFile, folder: PurePosixPath, name: str, label: str) -> bytes:
    try:
        entry = archive.getinfo(str(folder / name))
    except KeyError:
        raise BundleError(f"{label} has been altered: {name} is missing. {AGAIN}") from None
    if entry.file_size > MAX_BYTES[name]:
        raise BundleError(
            f"{name} in {label} unpacks to {entry.file_size:,} bytes, and the limit is {MAX_BYTES[name]:,}."
        )
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)  # bounded, in case the size that it declares is untrue


def _read_manifest(data: bytes, label: str) -> dict[str, Any]:
    try:
        manifest = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BundleError(f"{label} has been altered: {MANIFEST} is not JSON. {AGAIN}") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise BundleError(f"{label} is not an rldeck model: its {MANIFEST} describes something else.")
    version, digests = manifest.get("format_version"), manifest.get("sha256")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise BundleError(
            f"{label} has format version {version}, which is newer than the version {FORMAT_VERSION} that "
            "this rldeck reads. Upgrade rldeck to load it."
        )
    if version != FORMAT_VERSION or not isinstance(digests, dict):
        raise BundleError(
            f"{label} has been altered: {MANIFEST} lacks its format version or checksums. {AGAIN}"
        )
    return digests


def label_of(source: PathLike | IO[bytes]) -> str:
    return "The model" if hasattr(source, "read") else Path(source).name
