"""A pipeline as a command: CSV files in, Delta tables out."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from uuid import NAMESPACE_URL, uuid5

from pyspark.sql import DataFrame
from pyspark.sql.types import StringType, StructField, StructType

from ..errors import InputError, PartialLoadError, SetupError
from ..reading import for_new_csv, read_csv
from ..startup import get_spark
from ..storage import find_table, read_table, table_exists
from ..writing import write_parquet
from .checking import FILE, MALFORMED
from .feed import Feed
from .pipeline import Pipeline

log = logging.getLogger(__name__)


def run_command(
    pipeline: Pipeline, argv: Sequence[str] | None = None, name: str | None = None
) -> None:
    """Returns on success, because Databricks can take even `sys.exit(0)` for a failure."""
    options = _parse(pipeline, argv, name)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger(__name__.partition(".")[0]).setLevel(logging.INFO)
    try:
        log.info("Reading %s", options.input)
        Command(pipeline, options).run()
    except (InputError, PartialLoadError, SetupError) as error:
        sys.exit(str(error))


class Command:
    def __init__(self, pipeline: Pipeline, options: argparse.Namespace) -> None:
        self.pipeline, self.options, self.spark = pipeline, options, get_spark()
        prefix = f"{options.schema}." if options.schema else f"{options.output}/"
        self.has_loaded = False
        self.tables = {name: prefix + name for name in pipeline.table_names}

    def run(self) -> None:
        if self.options.checkpoint and not self.options.full_refresh:
            self._load_each_feed()
        else:
            self._load({feed.name: self._every_file(feed) for feed in self.pipeline.feeds})
        for table in self.pipeline.derived if self.options.parquet else ():
            rows = read_table(self.spark, self.tables[table.name])
            write_parquet(rows, f"{self.options.parquet}/{table.name}")

    def _load_each_feed(self) -> None:
        try:
            for feed in self.pipeline.feeds:
                self._load_new_files(feed)
        except InputError as error:
            if not self.has_loaded:
                raise
            raise PartialLoadError(
                f"{str(error).removesuffix(' Nothing was written.')}\n"
                "The feeds before it are loaded. Put that right, and run this again."
            ) from error
        if not all(table_exists(self.spark, self.tables[t.name]) for t in self.pipeline.derived):
            self.pipeline.derive(self.spark, self.tables)

    def _every_file(self, feed: Feed) -> DataFrame:
        folder = f"{self.options.input}/{feed.name}"
        return read_csv(
            self.spark,
            folder,
            feed.source_columns,
            encoding=self.options.encoding,
            optional=feed.later_columns,
        )

    def _load_new_files(self, feed: Feed) -> None:
        stored = find_table(self.spark, self.tables[feed.name])
        is_blank = stored is None or stored.isEmpty()  # Then the checkpoint may have outlived it.

        def load(rows: DataFrame) -> None:
            nonlocal is_blank
            nothing = {other.name: self._no_rows(other) for other in self.pipeline.feeds}
            self._load(nothing | {feed.name: self._every_file(feed) if is_blank else rows})
            is_blank = False

        for_new_csv(
            self.spark,
            f"{self.options.input}/{feed.name}",
            feed.source_columns,
            load,
            # By table, since a file loaded into one place is still new to another.
            checkpoint=f"{self.options.checkpoint}/{uuid5(NAMESPACE_URL, self.tables[feed.name])}",
            encoding=self.options.encoding,
            optional=feed.later_columns,
        )
        if is_blank:
            load(self._no_rows(feed))

    def _no_rows(self, feed: Feed) -> DataFrame:
        names = [*feed.source_columns, FILE, MALFORMED]
        return self.spark.createDataFrame(
            [], StructType([StructField(n, StringType()) for n in names])
        )

    def _load(self, rows: dict[str, DataFrame]) -> None:
        counts = self.pipeline.load(
            rows,
            self.tables,
            max_rejected=self.options.max_rejected,
            full_refresh=self.options.full_refresh,
            allow_loss=self.options.allow_loss,
        )
        self.has_loaded = True
        for name, outcomes in counts.items():
            print(
                f"{name}:", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
            )


def _parse(pipeline: Pipeline, argv: Sequence[str] | None, name: str | None) -> argparse.Namespace:
    folders = " and ".join(f"{feed.name}/" for feed in pipeline.feeds)
    parser = argparse.ArgumentParser(prog=name, description="Load CSV files into Delta tables.")
    add = parser.add_argument
    add("--input", required=True, type=_named, metavar="DIR", help=f"holds {folders}")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--output", type=_named, metavar="DIR", help="the folder for the tables")
    target.add_argument("--schema", type=_named, metavar="CATALOG.SCHEMA", help="or their schema")
    add("--parquet", metavar="DIR", help="also write the derived tables as Parquet")
    add("--checkpoint", metavar="DIR", help="remember files here, and read only new ones")
    add("--encoding", default="UTF-8", metavar="NAME", help="of the input files (default: UTF-8)")
    add(
        "--max-rejected",
        type=_fraction,
        default=0.5,
        metavar="FRACTION",
        help="stop before writing if more of one file's rows fail (default: 0.5)",
    )
    add("--full-refresh", action="store_true", help="rebuild every table, after a logic fix")
    add(
        "--allow-loss", action="store_true", help="let a full refresh drop or roll back stored rows"
    )
    options = parser.parse_args(argv)
    places = [os.path.abspath(place) for place in (options.parquet, options.output) if place]
    if len(set(places)) < len(places):
        parser.error("--parquet needs a folder other than --output")
    if options.allow_loss and not options.full_refresh:
        parser.error("--allow-loss goes with --full-refresh")
    return options


def _named(text: str) -> str:
    """An unset shell variable must not turn into the root folder."""
    if not text.strip():
        raise argparse.ArgumentTypeError("is empty")
    return text


def _fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be from 0 to 1")
    return float(text)
