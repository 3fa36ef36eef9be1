"""Looking into folders through Spark, which works on any storage and over Spark Connect."""

import os
import re
from pathlib import Path

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from ..errors import InputError, first_line

# What marks the folder of a Delta table, and of a stream's output. With the slashes, Hadoop looks
# for each name and does not list the folder.
TABLE_LOGS = "{_delta_log/,_spark_metadata/}"


def absolute(path: str | Path) -> str:
    return str(path).rstrip("/") if re.match(r"[\w+.-]+:/", str(path)) else os.path.abspath(path)


def escape_glob(path: str) -> str:
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def holds(spark: SparkSession, folder: str, pattern: str) -> bool:
    """Whether anything in the folder matches a glob, even what Spark's readers would skip."""
    return _glob(spark, f"{escape_glob(folder)}/{pattern}") is not None


def visible_files(spark: SparkSession, folder: str) -> list[str]:
    """The URLs of the folder's files, less those whose names start with _ or a dot."""
    found = _glob(spark, escape_glob(folder))
    return [] if found is None else found.inputFiles()


def check_free_standing(spark: SparkSession, folder: str) -> None:
    """Refuse a file, and a folder inside a table: a write there would break one or the other."""
    parent, _, name = folder.rpartition("/")
    if holds(spark, parent, escape_glob(name)) and not holds(spark, folder, "*"):
        is_hidden = name.startswith(("_", "."))  # Spark cannot tell those from empty folders.
        if visible_files(spark, folder) or (is_hidden and not os.path.isdir(folder)):
            raise InputError("that is a file. Choose a folder.")

    above = os.path.dirname(os.path.realpath(folder)) if os.path.islink(folder) else parent
    while "/" in above.replace("://", "") and not above.endswith("/"):
        try:
            is_table = holds(spark, above, TABLE_LOGS)
        except Exception:  # Access often ends below the top of a bucket.
            return
        if is_table:
            raise InputError(f"that is inside the table {above}. Choose a folder outside it.")
        above = above.rpartition("/")[0]


def _glob(spark: SparkSession, pattern: str) -> DataFrame | None:
    try:
        files = spark.read.format("binaryFile").load(pattern)
        _ = files.schema  # Spark Connect looks only now.
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in first_line(error):
            return None
        raise
    return files
