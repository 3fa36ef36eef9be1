"""Comparing frames, and checking writers and transforms."""

from .causes import cause_of, from_spark
from .frames import assert_frames_equal
from .purity import impurities
from .writers import assert_idempotent, assert_order_independent

__all__ = [
    "assert_frames_equal",
    "assert_idempotent",
    "assert_order_independent",
    "cause_of",
    "from_spark",
    "impurities",
]
