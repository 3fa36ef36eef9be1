"""Undoing what a test did to the SparkSession."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import SparkSession

from .project import lakehouse


@dataclass(frozen=True)
class State:
    settings: dict[str, str]
    schema: str
    streams: set[str]
    views: set[str]
    objects: list[str]  # Each as the end of its DROP statement.


class Isolation:
    def __init__(self, spark: SparkSession, own_schemas: list[str] | None) -> None:
        """Only `own_schemas` are cleaned. None means all, for a Spark that nobody else uses."""
        self.spark, self.own_schemas = spark, own_schemas
        self._last: tuple[object, State] | None = None

    @contextmanager
    def undoing(self) -> Iterator[None]:
        before = self._state()
        views = {name: self.spark.table(name) for name in before.views}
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
        for created in after.objects:
            if created not in before.objects:
                spark.sql(f"DROP {created}")
        if self.own_schemas is None:
            spark.catalog.clearCache()

    def _state(self) -> State:
        if self._last is None or self._last[0] != self._fingerprint():
            state = self._look()  # First, as looking sets up parts of the catalog.
            self._last = self._fingerprint(), state
        return self._last[1]

    def _fingerprint(self) -> object:
        """A quick sign of change, since most tests change nothing. Connect has none."""
        if not isinstance(self.spark, SparkSession):
            return object()
        state = self.spark._jsparkSession.sessionState()
        catalog = state.catalog()
        parts = [
            state.conf().getAllConfs(),
            state.catalogManager().currentCatalog(),
            catalog.listDatabases(),
            catalog.listTables("default"),
            catalog.listTables("global_temp"),
            state.functionRegistry().listFunction(),
        ]
        if parts[2].size() > 1:
            return object()
        is_cached = not self.spark._jsparkSession.sharedState().cacheManager().isEmpty()
        return [part.hashCode() for part in parts], is_cached, len(self.spark.streams.active)

    def _look(self) -> State:
        def rows(query: str) -> list[tuple[str, ...]]:
            return [tuple(row) for row in self.spark.sql(query).collect()]

        def name(*parts: str) -> str:
            return ".".join(map(lakehouse.tables.quoted, parts))

        schemas, objects = self.own_schemas, []
        if schemas is None:
            schemas = [name("spark_catalog", *row) for row in rows("SHOW SCHEMAS IN spark_catalog")]
            globals_ = rows("SHOW VIEWS IN spark_catalog.global_temp")
            objects += [f"VIEW IF EXISTS {name(*row[:2])}" for row in globals_ if row[0]]
        for schema in schemas:
            views = [row[1] for row in rows(f"SHOW VIEWS IN {schema}") if not row[2]]
            tables = [row[1] for row in rows(f"SHOW TABLES IN {schema}") if not row[2]]
            for table in tables:
                objects += [f"{'VIEW' if table in views else 'TABLE'} {schema}.{name(table)}"]
            objects += [f"SCHEMA {schema} CASCADE"]
        functions = [row[0] for row in rows("SHOW USER FUNCTIONS") if "." not in row[0]]
        # SET hides values that look secret, but Spark 3.5 has nothing else.
        settings = getattr(self.spark.conf, "getAll", None) or {r[0]: r[1] for r in rows("SET")}
        return State(
            settings=settings,
            schema=name(*rows("SELECT current_catalog(), current_schema()")[0]),
            streams={stream.id for stream in self.spark.streams.active},
            views={name(row[1]) for row in rows("SHOW TABLES") if row[2]},
            objects=objects + [f"TEMPORARY FUNCTION {name(function)}" for function in functions],
        )
