"""Naming, reading and replacing tables."""

import os
import re
from pathlib import Path

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

from ..transforms.versions import quoted
from .errors import InputError, first_line, refusals

Table = str | Path

ABSENT = re.compile(
    r"\[(PATH_NOT_FOUND|TABLE_OR_VIEW_NOT_FOUND|DELTA_TABLE_NOT_FOUND"
    r"|DELTA_PATH_DOES_NOT_EXIST|DELTA_MISSING_DELTA_TABLE)\]"
)
NAME_PART = r"(?:(\w+)|`((?:[^`]|``)+)`)"


def read_table(spark: SparkSession, table: Table) -> DataFrame:
    """The table as a DataFrame."""
    with refusals(f"read {table}"):
        if (df := find_table(spark, table)) is None:
            raise InputError("there is no such table.")
        return df


def table_exists(spark: SparkSession, table: Table) -> bool:
    with refusals(f"read {table}"):
        return find_table(spark, table) is not None


def overwrite(df: DataFrame, table: Table) -> None:
    """Replace the table's rows, and its columns if they differ, in one commit."""
    with refusals(f"overwrite {table}"):
        if (stored := find_table(df.sparkSession, table)) is None:
            check_vacant(df.sparkSession, table)
        # Only where needed, as a new schema also drops partitioning and generated columns.
        differs = stored is not None and sorted(stored.dtypes) != sorted(df.dtypes)
        writer = df.write.options(partitionOverwriteMode="static", overwriteSchema=differs)
        save(writer.mode("overwrite"), table)


def write_parquet(df: DataFrame, folder: str | Path) -> None:
    """Replace a folder of Parquet files, for readers without Delta. This is not atomic."""
    spark, path = df.sparkSession, absolute(folder)
    with refusals(f"write Parquet to {folder}"):
        if matches(spark, path, "{[^_.]*,_delta_log}"):
            files = spark.read.format("binaryFile").load(escape_glob(path)).inputFiles()
            has_folders = matches(spark, path, "{[^_]*,_delta_log}/*")
            if has_folders or not all(file.endswith(".parquet") for file in files):
                raise InputError(
                    "that would delete more than Parquet files. Choose another folder."
                )
        df.write.mode("overwrite").parquet(path)


def find_table(spark: SparkSession, table: Table) -> DataFrame | None:
    try:
        df = spark.table(sql_name(table))
        _ = df.schema  # Spark Connect looks for the table only now.
    except AnalysisException as error:
        if ABSENT.search(first_line(error)):
            return None
        raise
    return df


def check_vacant(spark: SparkSession, table: Table) -> None:
    """Refuse a new table among other files: Delta would hide them, and VACUUM delete them."""
    if is_path(table):
        path = absolute(table)
        if matches(spark, path, "[^_.]*") and not matches(spark, path, "_delta_log"):
            raise InputError("the folder holds files but no Delta table. Choose an empty folder.")


def matches(spark: SparkSession, folder: str, pattern: str) -> bool:
    """Whether anything in the folder matches a glob, even what Spark's readers would skip."""
    try:
        _ = spark.read.format("binaryFile").load(f"{escape_glob(folder)}/{pattern}").schema
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in first_line(error):
            return False
        raise
    return True


def save(writer: DataFrameWriter, table: Table) -> None:
    if is_path(table):
        writer.format("delta").save(absolute(table))
    else:
        writer.format("delta").saveAsTable(sql_name(table))


def sql_name(table: Table) -> str:
    """The table as it is written in SQL, safely quoted."""
    if is_path(table):
        return f"delta.{sql_part(absolute(table))}"
    if not isinstance(table, str) or not re.fullmatch(rf"{NAME_PART}(\.{NAME_PART})*", table):
        raise InputError("expected a path with a / or a name such as schema.table or `a-b`.table.")
    parts = [word or inner.replace("``", "`") for word, inner in re.findall(NAME_PART, table)]
    return ".".join(map(sql_part, parts))


def sql_part(name: str) -> str:
    """One name between backticks, where Spark SQL would still expand ${...}."""
    if "${" in name:
        raise InputError(f"Spark would read the name {name} as a variable. Rename it.")
    return quoted(name)


def is_path(table: Table) -> bool:
    return isinstance(table, Path) or "/" in str(table)


def absolute(path: str | Path) -> str:
    return str(path).rstrip("/") if re.match(r"[\w+.-]+:/", str(path)) else os.path.abspath(path)


def escape_glob(path: str) -> str:
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)
