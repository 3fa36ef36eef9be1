"""Writing tables and exports."""

from .exports import write_parquet
from .overwrite import overwrite
from .upsert import UpsertResult, upsert

__all__ = ["UpsertResult", "overwrite", "upsert", "write_parquet"]
