"""Reading only the CSV files that are new since the last run."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

from pyspark.errors import StreamingQueryException
from pyspark.sql import DataFrame, SparkSession

from .csv_files import check_folder, read_files
from .csv_layout import CSV_FILES, Folder
from .errors import InputError
from .session import on_databricks
from .tables import absolute, escape_glob

FILE_COLUMNS = "path string, modificationTime timestamp, length bigint, content binary"


def for_new_csv(
    spark: SparkSession,
    folder: str | Path,
    columns: Sequence[str],
    process: Callable[[DataFrame], object],
    *,
    checkpoint: str | Path,
    encoding: str = "UTF-8",
) -> None:
    """Call `process` with the rows of files that the checkpoint has not seen, and wait for it.

    Auto Loader finds the files on Databricks, and Spark's file stream elsewhere. The rows are as
    `read_csv` gives them. After a failure they come again, so `process` must be idempotent.
    """
    path = absolute(folder)
    check_folder(spark, path)

    def read_and_process(batch: DataFrame, _: int) -> None:
        new = Folder(batch.sparkSession, path, columns, encoding)
        listing = new.reader().load(escape_glob(path), "binaryFile").select("_metadata.file_path")
        files, present = ({row[0] for row in df.collect()} for df in (batch, listing))
        if gone := files - present:  # Or the checkpoint would count it as read.
            raise InputError(f"Cannot read {path}: {unquote(min(gone))} is no longer there.")
        if files:
            process(read_files(new, sorted(files)))

    if on_databricks():
        stream = spark.readStream.format("cloudFiles").option("cloudFiles.format", "binaryFile")
    else:  # By default, a file that was copied in with a week-old date would be skipped.
        stream = spark.readStream.format("binaryFile").option("maxFileAge", "36500d")
    stream = stream.schema(FILE_COLUMNS).options(**CSV_FILES)
    names = stream.load(escape_glob(path)).where("length > 0").select("_metadata.file_path")
    writer = names.writeStream.option("checkpointLocation", absolute(checkpoint))
    try:
        writer.foreachBatch(read_and_process).trigger(availableNow=True).start().awaitTermination()
    except StreamingQueryException as error:
        if refusal := re.findall(r"errors\.InputError: (.*(?:\n\S.*)*)", str(error)):
            raise InputError(refusal[-1]) from error
        raise
