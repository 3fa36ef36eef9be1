"""Writing tables and exports."""

from .columns import Match, dotted
from .definition import Definition, find_definition
from .exports import write_parquet
from .overwrite import overwrite
from .upsert import UpsertResult, check_rule, upsert
from .values import reshape

__all__ = [
    "Definition",
    "Match",
    "UpsertResult",
    "check_rule",
    "dotted",
    "find_definition",
    "overwrite",
    "reshape",
    "upsert",
    "write_parquet",
]
