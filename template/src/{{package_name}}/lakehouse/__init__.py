"""The only code that touches storage or the platform.

A table is a `Path`, a string with a `/` (a path or URI), or a catalog name.
"""

from .csv_files import read_csv
from .errors import InputError, SetupError
from .exports import write_parquet
from .new_files import for_new_csv
from .overwrite import overwrite
from .session import get_spark, materialize
from .tables import Table, read_table, sql_name, table_exists
from .upsert import UpsertResult, upsert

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
