"""The only code that touches storage or the platform. Import it from here, not from its parts.

A table is a `Path`, a string with a `/` (a path or URI), or a catalog name.
"""

from .errors import InputError, PartialLoadError, SetupError
from .feeds import DerivedTable, Feed, Pipeline, run_command, split_valid, types
from .reading import for_new_csv, read_csv
from .startup import get_spark, materialize
from .storage import Table, read_table, sql_name, table_exists
from .writing import UpsertResult, overwrite, upsert, write_parquet

__all__ = [
    "DerivedTable",
    "Feed",
    "InputError",
    "PartialLoadError",
    "Pipeline",
    "SetupError",
    "Table",
    "UpsertResult",
    "for_new_csv",
    "get_spark",
    "materialize",
    "overwrite",
    "read_csv",
    "read_table",
    "run_command",
    "split_valid",
    "sql_name",
    "table_exists",
    "types",
    "upsert",
    "write_parquet",
]
