"""Undoing what a test did to the SparkSession."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import pytest
from pyspark.sql import SparkSession

from . import internals
from .journal import Journal


class Stored(NamedTuple):
    """Something in a catalog. `kind` is its word in a DROP statement."""

    kind: str
    name: tuple[str, ...]


class Owner(Protocol):
    """An engine, which knows what is the tests' own."""

    def own_schemas(self, spark: SparkSession) -> list[tuple[str, str]]: ...

    def drop(self, spark: SparkSession, stored: Stored) -> None: ...


@dataclass(frozen=True)
class State:
    settings: dict[str, str]
    schema: str
    streams: set[str]
    views: set[str]
    stored: list[Stored]  # In an order in which they can be dropped.


class Isolation:
    def __init__(
        self, spark: SparkSession, owner: Owner | None, is_alone: bool, patch: pytest.MonkeyPatch
    ) -> None:
        """With no owner, the catalog is left as it is. `is_alone` says that nobody shares Spark."""
        self.spark, self.owner, self.is_alone = spark, owner, is_alone
        self._last: tuple[object, State] | None = None
        self._restoring_definitions = (
            Journal(spark, patch).undoing
            if internals.is_connect(spark)
            else partial(internals.restoring_definitions, spark)
        )

    @contextmanager
    def undoing(self) -> Iterator[None]:
        before = self._state()
        views = {name: self.spark.table(name) for name in before.views}
        with self._restoring_definitions():
            yield
            after = self._state()
            if after is not before:
                self._restore(before, after)
        for name, view in views.items():  # The test may have replaced or dropped one.
            view.createOrReplaceTempView(name)

    def _restore(self, before: State, after: State) -> None:
        spark = self.spark
        for stream in spark.streams.active:
            if stream.id not in before.streams:
                stream.stop()
        for key in after.settings.keys() - before.settings.keys():
            spark.conf.unset(key)
        for key, value in before.settings.items() - after.settings.items():
            spark.conf.set(key, value)
        if after.schema != before.schema:
            spark.sql(f"USE {before.schema}")
        for name in after.views - before.views:
            spark.sql(f"DROP VIEW IF EXISTS {name}")
        for stored in after.stored:
            if self.owner and stored not in before.stored:
                self.owner.drop(spark, stored)
        if self.is_alone:
            spark.catalog.clearCache()

    def _state(self) -> State:
        """Most tests change nothing, and the fingerprint shows that far sooner than SQL does."""
        if self._last is None or self._last[0] != internals.catalog_fingerprint(self.spark):
            state = self._read_state()  # First, as reading sets up parts of the catalog.
            self._last = internals.catalog_fingerprint(self.spark), state
        return self._last[1]

    def _read_state(self) -> State:
        # SET hides values that look secret, but Spark 3.5 has nothing else.
        settings = getattr(self.spark.conf, "getAll", None) or {
            r[0]: r[1] for r in self._rows("SET")
        }
        return State(
            settings=settings,
            schema=in_sql(*self._rows("SELECT current_catalog(), current_schema()")[0]),
            streams={stream.id for stream in self.spark.streams.active},
            views={in_sql(row[1]) for row in self._rows("SHOW TABLES") if row[2]},
            stored=list(self._stored()),
        )

    def _stored(self) -> Iterator[Stored]:
        if self.is_alone:
            for row in self._rows("SHOW VIEWS IN spark_catalog.global_temp"):
                if row[0]:
                    yield Stored("VIEW", row[:2])
        for schema in self.owner.own_schemas(self.spark) if self.owner else ():
            place = f"IN {in_sql(*schema)}"
            views = [row[1] for row in self._rows(f"SHOW VIEWS {place}") if not row[2]]
            for row in self._rows(f"SHOW TABLES {place}"):
                if not row[2]:
                    yield Stored("VIEW" if row[1] in views else "TABLE", (*schema, row[1]))
            for [function] in self._rows(f"SHOW USER FUNCTIONS {place}"):
                if "." in function:
                    yield Stored("FUNCTION", (*schema, function.rpartition(".")[2]))
            yield Stored("SCHEMA", schema)

    def _rows(self, query: str) -> list[tuple[str, ...]]:
        return [tuple(row) for row in self.spark.sql(query).collect()]


def in_sql(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)
