"""Every use of Spark's and Delta's private APIs. A new Spark is likeliest to break this."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.sql import DataFrame, SparkSession

# An object in the JVM, through Py4J.
Java = Any
TABLE_IN_SQL = re.compile(r"(?i)\b(?:FROM|JOIN)\s+(?!VALUES\b)((?:[\w.]|`[^`]*`)++)(?!\s*[()])")
TIME_TRAVEL = re.compile(r"(?i)(VERSION|TIMESTAMP)\s*AS\s*OF")


def is_connect(thing: SparkSession | DataFrame) -> bool:
    return ".connect." in type(thing).__module__


def builder_options(builder: SparkSession.Builder) -> dict[str, str]:
    return dict(builder._options)


def set_hadoop_option(spark: SparkSession, key: str, value: str) -> None:
    spark.conf.set(key, value)  # Readers and writers lay the session's settings over Hadoop's.
    if not is_connect(spark):
        spark._jsparkSession.sparkContext().hadoopConfiguration().set(key, value)


def table_read_twice(*frames: DataFrame) -> str | None:
    """A table that the frames read both before and after a write, though all will see it as it is.

    A Connect frame does not know when it was made, so there any two readings of a table count.
    """
    readings = defaultdict(set)
    for df in frames:
        if is_connect(df):
            found = _connect_readings(df._plan)  # type: ignore[arg-type, unused-ignore]
        else:
            found = _delta_readings(df._jdf.queryExecution().analyzed())
        for table, reading in found:
            readings[table].add(reading)
    return next((table for table, seen in readings.items() if len(seen) > 1), None)


def _delta_readings(plan: Java) -> Iterator[tuple[str, object]]:
    for part in [plan, *_items(plan.subqueriesAll())]:
        for leaf in _items(part.collectLeaves()):
            if leaf.nodeName() == "LogicalRelation" and _is(leaf.relation(), "DeltaLog"):
                index = leaf.relation().location()
                if _is(index, "TahoeLogFileIndex") and not index.isTimeTravelQuery():
                    snapshot = index.snapshotAtAnalysis()
                    yield index.path().toString(), (snapshot.metadata().id(), snapshot.version())


def _connect_readings(plan: Any) -> Iterator[tuple[str, object]]:
    parts = vars(plan)
    options = parts.get("options") or parts.get("_options") or {}
    tables = [parts.get("table_name"), *(parts.get("_paths") or ())]
    relation = parts.get("_relation")  # What spark.sql() gave.
    query = relation.sql.query if relation else ""
    if not TIME_TRAVEL.search(" ".join([query, *options])):
        for table in filter(None, tables + TABLE_IN_SQL.findall(query)):
            yield re.sub("^delta[.]|`", "", table), id(plan)
    for part in parts.values():
        if hasattr(type(part), "to_proto"):
            yield from _connect_readings(part)


def catalog_fingerprint(spark: SparkSession) -> object:
    """Equal while no setting, table, view, stored function, cache or stream has changed."""
    if is_connect(spark):
        return object()
    session = spark._jsparkSession
    state = session.sessionState()
    catalog = state.catalog()
    schemas = catalog.listDatabases()
    if schemas.size() > 1:
        return object()
    parts = [
        schemas,
        state.conf().getAllConfs(),
        state.catalogManager().currentCatalog(),
        catalog.listTables("default"),
        catalog.listTables("global_temp"),
        catalog.externalCatalog().listFunctions("default", "*"),
    ]
    is_cached = not session.sharedState().cacheManager().isEmpty()
    return [part.hashCode() for part in parts], is_cached, len(spark.streams.active)


@contextmanager
def restoring_definitions(spark: SparkSession) -> Iterator[None]:
    """Put back the functions, variables and Hadoop settings of a session in this machine's JVM."""
    session = spark._jsparkSession
    state = session.sessionState()
    registries = [state.functionRegistry(), state.tableFunctionRegistry()]
    maps = [registry.functionBuilders() for registry in registries]
    if not spark.version.startswith("3."):
        maps += [_field(state.catalogManager().tempVariableManager(), "variables")]
    copies = [live.clone() for live in maps]
    hadoop = session.sparkContext().hadoopConfiguration()
    settings = _field(hadoop, "overlay")  # What was set, as against read from Hadoop's own files.
    before = settings.clone()
    yield
    for live, copy in zip(maps, copies, strict=True):
        if not live.equals(copy):
            live.clear()
            getattr(live, "$plus$plus$eq")(copy)
    if not settings.equals(before):
        settings.clear()
        settings.putAll(before)
        hadoop.reloadConfiguration()


def disown_table(java_session: Java, schema: str, table: str) -> str | None:
    """Make a managed table external, so that dropping it deletes nothing. Gives its location."""
    catalog = java_session.sharedState().externalCatalog()
    entry = catalog.getTable(schema, table)
    if entry.tableType().name() != "MANAGED":
        return None
    parts = [entry.productElement(index) for index in range(entry.productArity())]
    external = entry.tableType().getClass().getMethod("EXTERNAL", None).invoke(None, None)
    catalog.alterTable(entry.copy(parts[0], external, *parts[2:]))
    return str(entry.location().toString())


def _items(sequence: Java) -> list[Java]:
    return [sequence.apply(index) for index in range(sequence.size())]


def _is(thing: Java, class_name: str) -> bool:
    return f".{class_name}" in thing.getClass().getName()


def _field(thing: Java, name: str) -> Java:
    field = thing.getClass().getDeclaredField(name)
    field.setAccessible(True)
    return field.get(thing)
