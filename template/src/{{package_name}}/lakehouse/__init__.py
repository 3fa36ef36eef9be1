"""The only code that touches storage or the platform.

A table is a `Path`, a string with a `/` (a path or URI), or a catalog name.
"""

from .errors import InputError, SetupError
from .reading import for_new_csv, read_csv
from .startup import get_spark, materialize
from .storage import Table, read_table, sql_name, table_exists
from .writing import UpsertResult, overwrite, upsert, write_parquet

__all__ = [
    "InputError",
    "SetupError",
    "Table",
    "UpsertResult",
    "for_new_csv",
    "get_spark",
    "materialize",
    "overwrite",
    "read_csv",
    "read_table",
    "sql_name",
    "table_exists",
    "upsert",
    "write_parquet",
]
