"""Naming and reading tables."""

import re
from pathlib import Path

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameWriter, SparkSession

from ...transforms.versions import quoted
from ..errors import InputError, first_line, refusals
from .folders import absolute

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


def find_table(spark: SparkSession, table: Table) -> DataFrame | None:
    try:
        df = spark.table(sql_name(table))
        _ = df.schema  # Spark Connect looks for the table only now.
    except AnalysisException as error:
        if ABSENT.search(first_line(error)):
            return None
        raise
    return df


def latest_version(spark: SparkSession, table: Table) -> int:
    return int(spark.sql(f"DESCRIBE HISTORY {sql_name(table)} LIMIT 1").collect()[0].version)


def save(writer: DataFrameWriter, table: Table) -> None:
    if is_path(table):
        writer.format("delta").save(absolute(table))
    else:
        writer.format("delta").saveAsTable(sql_name(table))


def sql_name(table: Table) -> str:
    """The table as it is written in SQL, safely quoted."""
    if is_path(table):
        return f"delta.{sql_part(absolute(table))}"
    return ".".join(map(sql_part, name_parts(table)))


def name_parts(table: Table) -> list[str]:
    if not isinstance(table, str) or not re.fullmatch(rf"{NAME_PART}(\.{NAME_PART})*", table):
        raise InputError("expected a path with a / or a name such as schema.table or `a-b`.table.")
    return [word or inner.replace("``", "`") for word, inner in re.findall(NAME_PART, table)]


def sql_part(name: str) -> str:
    """One name between backticks, where Spark SQL would still expand ${...}."""
    if "${" in name:
        raise InputError(f"Spark would read the name {name} as a variable. Rename it.")
    return quoted(name)


def sql_text(text: str) -> str:
    """A string literal that Spark SQL reads back as exactly this text."""
    return "'" + re.sub(r"['\\$]", lambda sign: f"\\u{ord(sign[0]):04x}", text) + "'"


def is_path(table: Table) -> bool:
    return isinstance(table, Path) or "/" in str(table)
