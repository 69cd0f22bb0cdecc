"""RL Zoo's configuration files, read and written."""

from rldeck.zoo.reader import Conversion, from_zoo
from rldeck.zoo.writer import ZooFile, to_zoo

__all__ = ["Conversion", "ZooFile", "from_zoo", "to_zoo"]
