"""Naming and finding tables, folders and files."""

from .folders import absolute, check_free_standing, escape_glob, holds, visible_files
from .tables import (
    Table,
    find_table,
    is_path,
    latest_version,
    name_parts,
    read_table,
    save,
    sql_name,
    sql_part,
    sql_text,
    table_exists,
)

__all__ = [
    "Table",
    "absolute",
    "check_free_standing",
    "escape_glob",
    "find_table",
    "holds",
    "is_path",
    "latest_version",
    "name_parts",
    "read_table",
    "save",
    "sql_name",
    "sql_part",
    "sql_text",
    "table_exists",
    "visible_files",
]
