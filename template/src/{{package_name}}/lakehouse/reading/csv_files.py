"""Reading a folder of CSV files as people really save them."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import count, takewhile
from pathlib import Path
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from ..errors import InputError, refusals
from ..storage import absolute, escape_glob, holds
from .csv_layout import Folder, Layout, find_layouts, may_name

log = logging.getLogger(__name__)


def read_csv(
    spark: SparkSession,
    folder: str | Path,
    columns: Sequence[str],
    *,
    encoding: str = "UTF-8",
    optional: Sequence[str] = (),
) -> DataFrame:
    """The named columns, as text, of every .csv and .csv.gz file in or below the folder.

    Each file's header and separator are found by the names, whatever their order, case or spacing.
    `_file` is the row's file. `_malformed` is the text of a row that does not fit its header, else
    NULL. A file that cannot be read with certainty raises InputError. The `optional` columns
    follow the others, and are NULL for a file that lacks them.
    """
    check_folder(spark, absolute(folder))
    return read_files(Folder(spark, absolute(folder), columns, encoding, optional))


def check_folder(spark: SparkSession, path: str) -> None:
    """Let no file be passed over in silence."""
    with refusals(f"read {path}"):
        if _hides_a_csv_file(spark, path):
            raise InputError(
                "Spark skips CSV files and folders whose names start with _. Rename them."
            )
        listing = spark.read.format("binaryFile").option("recursiveFileLookup", True)
        for file in listing.load(escape_glob(path)).inputFiles():
            if not re.search(r"(?i:\.csv)(\.gz)?$", file):
                log.warning("Not read, as its name does not end in .csv: %s", unquote(file))


def _hides_a_csv_file(spark: SparkSession, path: str) -> bool:
    def levels(top: str) -> Iterator[str]:
        deeper = (top + "[^.]*/" * depth for depth in count())
        return takewhile(lambda level: holds(spark, path, f"{level}[^.]*"), deeper)

    ending = ".[cC][sS][vV]*"
    for level in levels(""):
        if holds(spark, path, f"{level}_*{ending}"):
            return True
        if any(holds(spark, path, f"{inside}[^.]*{ending}") for inside in levels(f"{level}_*/")):
            return True
    return False


def read_files(folder: Folder, files: list[str] | None = None) -> DataFrame:
    """As `read_csv`, for only these of the folder's files, or for all."""
    with refusals(f"read {folder.path}"):
        frames = [_read(folder, *group) for group in find_layouts(folder, files).items()]
    if not frames:
        return folder.spark.createDataFrame(
            [], _text([*folder.columns, *folder.optional, "_file", "_malformed"])
        )
    return reduce(lambda a, b: a.union(b), frames)


def _read(folder: Folder, layout: Layout, files: list[str]) -> DataFrame:
    cells = [f"cell{index}" for index in range(len(layout.header))]
    rows = (
        folder.reader()
        .options(escape='"', ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True)
        .options(sep=layout.separator, header=not layout.has_title, maxColumns=layout.most_cells)
        .options(multiLine=bool(layout.line_end), columnNameOfCorruptRecord="_malformed")
        .csv(escape_glob(folder.path), _text([*cells, "_malformed"]), lineSep=layout.line_end)
        .withColumn("_file", F.col("_metadata.file_path"))
        .where(F.col("_file").isin(files))
    )
    wanted = [F.col(cells[index]) for index in layout.positions]
    text = F.concat_ws("", *cells)
    is_header = may_name(F.coalesce(wanted[0], F.lit("")), folder.columns[0]) & (
        F.regexp_replace(F.lower(text), r"[^\p{L}\p{N}]", "") == "".join(layout.header)
    )
    if layout.has_title:
        # Only a mostly empty row counts as a title, so data above the header is not lost.
        header_row = F.min(F.when(is_header, F.col("row"))).over(Window.partitionBy("_file"))
        is_sparse = F.array_size(F.array_compact(F.array(*cells))) <= max(len(cells) // 2, 1)
        is_data = F.col("_malformed").isNull() & F.least(F.lit(True), *map(F.isnotnull, wanted))
        rows = rows.withColumn("row", F.monotonically_increasing_id())
        rows = rows.withColumn("title", (F.col("row") < header_row) & is_sparse & ~is_data)
        rows = rows.where("title is not true")

    def cell_or_null(name: str) -> Column:
        position = layout.position(name)
        return F.lit(None).cast("string") if position is None else F.col(cells[position])

    # This reads every cell. Spark counts a row's fields only when no column is pruned.
    is_blank = (text == "") & ~F.coalesce("_malformed", F.lit("")).rlike(r'[^\s,;|"]')
    return rows.where(~is_header & ~is_blank).select(
        *[value.alias(name) for value, name in zip(wanted, folder.columns, strict=True)],
        *[cell_or_null(name).alias(name) for name in folder.optional],
        F.url_decode(F.replace("_file", F.lit("+"), F.lit("%2B"))).alias("_file"),
        F.regexp_replace("_malformed", r"^[\r\n]+|[\r\n]+$", "").alias("_malformed"),
    )


def _text(names: list[str]) -> StructType:
    return StructType([StructField(name, StringType()) for name in names])
