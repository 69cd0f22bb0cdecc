"""Stable-Baselines3's model files, written and read without SB3 and without unpickling."""

from rldeck_engine.formats.sb3.reader import Surroundings, read_sb3
from rldeck_engine.formats.sb3.saved import is_sb3_zip
from rldeck_engine.formats.sb3.writer import write_sb3

__all__ = ["Surroundings", "is_sb3_zip", "read_sb3", "write_sb3"]
