"""Reading only the CSV files that are new since the last run."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame, SparkSession

from ..errors import refusals
from ..storage import absolute, escape_glob, holds
from .csv_files import check_folder, read_files
from .csv_layout import Folder

# A file's path, its size and when it was last changed, in milliseconds.
Stamp = tuple[str, int | None, int]
STAMPS = "path string, size bigint, changed bigint"


def for_new_csv(
    spark: SparkSession,
    folder: str | Path,
    columns: Sequence[str],
    process: Callable[[DataFrame], object],
    *,
    checkpoint: str | Path,
    encoding: str = "UTF-8",
    optional: Sequence[str] = (),
) -> None:
    """Call `process` with the rows of files whose path, size or time of change is new.

    The rows are as `read_csv` gives them. They come again after a failure, and a changed file
    comes whole, so `process` must be idempotent.
    """
    landing = Folder(spark, absolute(folder), columns, encoding, optional)
    record = absolute(checkpoint)
    check_folder(spark, landing.path)
    with refusals(f"read {folder}"):
        seen = _recorded(spark, record) | _recorded_by_a_stream(spark, record)
        new = {
            url: (path, size, changed)
            for url, (path, size, changed) in _listed(landing).items()
            if (path, size, changed) not in seen and (path, None, changed) not in seen
        }
    if not new:
        return
    process(read_files(landing, sorted(new)))
    with refusals(f"write the checkpoint {checkpoint}"):
        stamps = spark.createDataFrame(list(new.values()), STAMPS)
        stamps.coalesce(1).write.mode("append").parquet(f"{record}/files")


def _listed(landing: Folder) -> dict[str, Stamp]:
    files = landing.reader().load(escape_glob(landing.path), "binaryFile").where("length > 0")
    found = files.selectExpr("_metadata.file_path", "length", "unix_millis(modificationTime)")
    return {url: (_path(url), size, changed) for url, size, changed in found.collect()}


def _recorded(spark: SparkSession, record: str) -> set[Stamp]:
    if not holds(spark, record, "files"):
        return set()
    stamps = spark.read.schema(STAMPS).parquet(escape_glob(f"{record}/files"))
    return {(path, size, changed) for path, size, changed in stamps.collect()}


def _recorded_by_a_stream(spark: SparkSession, record: str) -> set[Stamp]:
    """The files that Spark's file stream has finished with, if the checkpoint began as its own."""

    def entries(pattern: str) -> list[dict[str, str]]:
        lines = spark.read.text(f"{escape_glob(record)}/{pattern}").where("value like '{%'")
        return [json.loads(line) for [line] in lines.collect()]

    if not holds(spark, record, "commits/[0-9]*") or not holds(spark, record, "sources/0/[0-9]*"):
        return set()
    commits = spark.read.text(f"{escape_glob(record)}/commits/[0-9]*").inputFiles()
    last_commit = max(int(file.rpartition("/")[2]) for file in commits)
    last_batch = int(entries(f"offsets/{last_commit}")[-1]["logOffset"])
    files = [file for file in entries("sources/0/[0-9]*") if int(file["batchId"]) <= last_batch]
    return {(_path(file["path"]), None, int(file["timestamp"])) for file in files}


def _path(url: str) -> str:
    """Without the scheme, which one file has in several spellings."""
    return unquote(urlsplit(url).netloc + urlsplit(url).path)
