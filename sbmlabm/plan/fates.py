"""What an interaction does to each of its members."""

from enum import Enum, auto


class Fate(Enum):
    KEPT = auto()
    WRITTEN = auto()
    REMOVED = auto()
    BORN = auto()
