"""A model as one file: a zip of safetensors and JSON that is complete in itself, with no pickle."""

from rldeck_engine.formats.bundle.archive import FORMAT_VERSION
from rldeck_engine.formats.bundle.contents import Bundle, Score, package_versions
from rldeck_engine.formats.bundle.reading import load_learner, read_bundle
from rldeck_engine.formats.bundle.writing import write_bundle

__all__ = [
    "FORMAT_VERSION",
    "Bundle",
    "Score",
    "load_learner",
    "package_versions",
    "read_bundle",
    "write_bundle",
]
