"""Loading feeds, and rebuilding the tables that are derived from them."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from ...transforms.versions import Names, as_list
from ..errors import InputError, PartialLoadError
from ..storage import Table, find_table, read_table
from ..writing import overwrite, upsert
from .batch import Batch
from .feed import Feed
from .outcomes import REJECT_KEYS

log = logging.getLogger(__name__)

REJECTS = "rejects"


@dataclass(frozen=True)
class DerivedTable:
    """A table that `transform` makes of the tables named in `of`, given in that order."""

    name: str
    transform: Callable[..., DataFrame]
    _: KW_ONLY
    of: Names


@dataclass(frozen=True)
class Pipeline:
    """Feeds, one table for all their rejects, and derived tables. It is safe to run again."""

    feeds: Sequence[Feed]
    derived: Sequence[DerivedTable] = ()

    def __post_init__(self) -> None:
        [(commonest, count)] = Counter(map(str.lower, self.table_names)).most_common(1)
        if count > 1:
            raise ValueError(f"The pipeline has more than one table named {commonest}.")
        for table in self.derived:
            earlier = self.table_names[: self.table_names.index(table.name)]
            if unknown := [name for name in as_list(table.of) if name not in earlier]:
                raise ValueError(
                    f"{table.name} is made of {unknown[0]}. Expected any of {earlier}."
                )

    @property
    def table_names(self) -> list[str]:
        return [*[feed.name for feed in self.feeds], REJECTS, *[t.name for t in self.derived]]

    def load(
        self,
        rows: Mapping[str, DataFrame],
        tables: Mapping[str, Table],
        *,
        max_rejected: float = 0.5,
        full_refresh: bool = False,
        allow_loss: bool = False,
    ) -> dict[str, dict[str, int]]:
        """Load each feed's rows into the tables, both given by name, and return each feed's counts.

        Nothing is written if more than `max_rejected` of one file's rows fail. `full_refresh`
        rebuilds every table from these rows alone. It stops if a stored row would be lost or
        rolled back, unless `allow_loss` says that this is meant.
        """
        self._check_arguments(rows, tables, max_rejected)
        batches = []
        for feed in self.feeds:
            log.info("Checking %s", feed.name)
            batches.append(batch := Batch(feed, rows[feed.name], tables[feed.name], full_refresh))
            batch.check_share_of_rejects(max_rejected)
            if full_refresh and not allow_loss:
                batch.check_nothing_is_lost(find_table(batch.rejects.sparkSession, tables[REJECTS]))

        # Rejects go first: once a stored row is replaced, what contradicted it no longer shows.
        rejects = reduce(lambda a, b: a.union(b), [batch.rejects for batch in batches])
        self._write_rejects(rejects, tables[REJECTS], full_refresh)
        try:
            counts = {}
            for batch in batches:
                log.info("Writing %s", batch.feed.name)
                counts[batch.feed.name] = batch.write()
            self.derive(rejects.sparkSession, tables)
        except InputError as error:
            raise PartialLoadError(
                f"{error}\nThe tables before it are written. Put that right, and run this again."
            ) from error
        return counts

    def _check_arguments(
        self, rows: Mapping[str, DataFrame], tables: Mapping[str, Table], max_rejected: float
    ) -> None:
        names = {feed.name for feed in self.feeds}
        if not rows or set(rows) != names:
            raise InputError(
                f"Got rows for {sorted(rows)}. Expected {sorted(names)}, even if empty."
            )
        places = {str(tables[name]) for name in self.table_names if name in tables}
        if len(places) < len(self.table_names):
            raise InputError(f"Expected a table of its own for each of {self.table_names}.")
        if not 0 <= max_rejected <= 1:
            raise InputError(f"max_rejected is {max_rejected}. Expected a share from 0 to 1.")

    def _write_rejects(self, rejects: DataFrame, table: Table, full_refresh: bool) -> None:
        log.info("Writing %s", REJECTS)
        if not full_refresh:
            upsert(rejects, table, keys=REJECT_KEYS, sequence_by="copy", audit_columns="reason")
            return
        if (stored := find_table(rejects.sparkSession, table)) is not None:
            is_ours = F.substring_index("file", "/", 1).isin([feed.name for feed in self.feeds])
            rejects = rejects.unionByName(stored.where(~is_ours))  # Pipelines may share the table.
        overwrite(rejects, table)

    def derive(self, spark: SparkSession, tables: Mapping[str, Table]) -> None:
        """Always from the whole tables, so that late rows and a killed run are covered."""
        for table in self.derived:
            log.info("Writing %s", table.name)
            sources = [read_table(spark, tables[name]) for name in as_list(table.of)]
            overwrite(table.transform(*sources), tables[table.name])
