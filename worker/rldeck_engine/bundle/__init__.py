"""A model as one file: a zip of safetensors and JSON that is complete in itself, with no pickle."""

from rldeck_engine.bundle.archive import FORMAT_VERSION
from rldeck_engine.bundle.contents import Bundle, Score, package_versions
from rldeck_engine.bundle.reading import read_bundle
from rldeck_engine.bundle.writing import write_bundle

__all__ = ["FORMAT_VERSION", "Bundle", "Score", "package_versions", "read_bundle", "write_bundle"]
