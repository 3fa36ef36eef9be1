"""Declaring a feed once, and getting its checks, rejects, writes and command from that."""

from . import types
from .checking import split_valid
from .command import run_command
from .feed import Feed
from .pipeline import DerivedTable, Pipeline

__all__ = ["DerivedTable", "Feed", "Pipeline", "run_command", "split_valid", "types"]
