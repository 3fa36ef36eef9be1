"""Every use of Spark's and Delta's private APIs. A new Spark is likeliest to break this."""

import os
import re
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

# An object in the JVM, through Py4J.
Java = Any
# The variable that tells the JVM where to write its port and secret.
CONNECTION_FILE = "_PYSPARK_DRIVER_CONN_INFO_PATH"
TABLE_IN_SQL = re.compile(r"(?i)\b(?:FROM|JOIN)\s+(?!VALUES\b)((?:[\w.]|`[^`]*`)++)(?!\s*[()])")
TIME_TRAVEL = re.compile(r"(?i)(VERSION|TIMESTAMP)\s*AS\s*OF")


def attach(connection_file: Path) -> Java:
    """The gateway to a JVM that has written its port and secret there."""
    details = connection_file.read_bytes()
    port, secret = struct.unpack("!i", details[:4])[0], details[8:].decode()
    # Set for this call only: a job that a test starts must get a Spark of its own.
    os.environ.update(PYSPARK_GATEWAY_PORT=str(port), PYSPARK_GATEWAY_SECRET=secret)
    try:
        return import_module("pyspark.java_gateway").launch_gateway()
    finally:
        del os.environ["PYSPARK_GATEWAY_PORT"], os.environ["PYSPARK_GATEWAY_SECRET"]


def start_java_context(gateway: Java, settings: dict[str, str]) -> Java:
    """A SparkContext on the JVM's side only, so pyspark knows nothing of it yet."""
    # pyspark's converters import pandas, and from this thread a test module could see half of it.
    client = gateway._gateway_client
    converters, client.converters = client.converters, []
    conf = gateway.jvm.org.apache.spark.SparkConf()
    for key, value in settings.items():
        conf.set(key, value)
    context = gateway.jvm.org.apache.spark.api.java.JavaSparkContext(conf)
    client.converters = converters
    return context


def java_session(gateway: Java) -> Java:
    return gateway.jvm.org.apache.spark.sql.SparkSession.builder().getOrCreate()


def classic_session(gateway: Java, java_context: Java, tuned: bool) -> SparkSession:
    classic = import_module("pyspark")  # Databricks Connect lacks this side of it.
    classic.SparkContext._gateway, classic.SparkContext._jvm = gateway, gateway.jvm
    conf = classic.SparkConf(_jconf=java_context.getConf())
    context = classic.SparkContext(conf=conf, gateway=gateway, jsc=java_context)
    # UDFs see the environment as it is now, and not as it was when the JVM started.
    context.environment = os.environ | context.environment
    context.pythonExec = sys.executable
    # Its only error is that the JVM has gone, which is how every run ends.
    context._accumulatorServer.handle_error = lambda *_: None
    return QuickSession(context) if tuned else SparkSession(context)


class QuickSession(SparkSession):
    """Saves `createDataFrame` a trip through a Python worker, and changes nothing else."""

    def _createFromLocal(self, data: Any, schema: Any) -> Any:
        rdd, kind = super()._createFromLocal(data, schema)
        # The rows are already pickled in batches. Unless told so, pyspark starts a worker
        # only to pickle them again in batches of another size.
        serializers = import_module("pyspark.serializers")
        rdd._jrdd_deserializer = serializers.AutoBatchedSerializer(serializers.CPickleSerializer())
        return rdd, kind


def reset_jvm(gateway: Java, context: Java, system_properties: Java) -> None:
    """Leave nothing of a run for the next one in the same JVM."""
    context.stop()
    gateway.jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    gateway.jvm.org.apache.hadoop.fs.FileSystem.closeAll()
    gateway.jvm.java.lang.System.setProperties(system_properties)
    # Py4J holds every object that Python has seen until Python lets go, which an exit does not.
    server = gateway.java_gateway_server
    server.getGateway().getBindings().keySet().retainAll(["GATEWAY_SERVER", "j"])


def is_connect(thing: SparkSession | DataFrame) -> bool:
    return ".connect." in type(thing).__module__


def builder_options(builder: SparkSession.Builder) -> dict[str, str]:
    return dict(builder._options)


def set_hadoop_option(spark: SparkSession, key: str, value: str) -> None:
    spark.conf.set(key, value)  # Readers and writers lay the session's settings over Hadoop's.
    if not is_connect(spark):
        spark._jsparkSession.sparkContext().hadoopConfiguration().set(key, value)


def table_read_twice(actual: DataFrame, expected: DataFrame) -> str | None:
    """A table that was read both before and after a write, though each frame will see it as it is.

    A Connect frame does not know when it was made, so there any two readings of a table count.
    """
    readings = defaultdict(set)
    for df in (actual, expected):
        if is_connect(df):
            found = _connect_readings(vars(df)["_plan"])
        else:
            found = _classic_readings(df, and_now=df is expected)
        for table, reading in found:
            readings[table].add(reading)
    return next((table for table, seen in readings.items() if len(seen) > 1), None)


def _classic_readings(df: DataFrame, and_now: bool) -> Iterator[tuple[str, object]]:
    """`and_now` adds each Delta table's present version, for a frame that should not lag it."""
    plan = df._jdf.queryExecution().analyzed()
    leaves = [
        leaf
        for part in [plan, *_items(plan.subqueriesAll())]
        for leaf in _items(part.collectLeaves())
    ]
    for leaf in (leaf for leaf in leaves if leaf.nodeName() == "LogicalRelation"):
        relation = leaf.relation()
        if _is(relation, "DeltaLog") and _is(index := relation.location(), "TahoeLogFileIndex"):
            if not index.isTimeTravelQuery():
                now = [index.deltaLog().unsafeVolatileSnapshot()] if and_now else []
                for snapshot in [index.snapshotAtAnalysis(), *now]:
                    yield index.path().toString(), (snapshot.metadata().id(), snapshot.version())
        elif _is(relation, "HadoopFsRelation") and leaf.catalogTable().isDefined():
            java: Java = df.sparkSession._jvm  # Spark lists such a table anew after each write.
            listing = java.java.lang.System.identityHashCode(relation.location())
            yield leaf.catalogTable().get().qualifiedName(), listing


def _connect_readings(plan: Any) -> Iterator[tuple[str, object]]:
    parts = vars(plan)
    options = parts.get("options") or parts.get("_options") or {}
    tables = [parts.get("table_name"), *(parts.get("_paths") or ())]
    query = parts["_plan"].sql.query if type(plan).__name__ == "CachedRelation" else ""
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


def disown_table(gateway: Java, schema: str, table: str) -> str | None:
    """Make a managed table external, so that dropping it deletes nothing. Gives its location."""
    catalog = java_session(gateway).sharedState().externalCatalog()
    entry = catalog.getTable(schema, table)
    kinds = gateway.jvm.org.apache.spark.sql.catalyst.catalog.CatalogTableType
    if not entry.tableType().equals(kinds.MANAGED()):
        return None
    name, _, *rest = _parts(entry)
    catalog.alterTable(entry.copy(name, kinds.EXTERNAL(), *rest))
    return str(entry.location().toString())


def move_schema(gateway: Java, schema: str, folder: Path) -> None:
    """Only in the catalog. Dropping the schema then deletes this folder, and no other."""
    catalog = java_session(gateway).sharedState().externalCatalog()
    entry = catalog.getDatabase(schema)
    name, comment, _, *rest = _parts(entry)
    location = gateway.jvm.java.io.File(str(folder)).toURI()
    catalog.alterDatabase(entry.copy(name, comment, location, *rest))


def _parts(case_class: Java) -> list[Java]:
    return [case_class.productElement(index) for index in range(case_class.productArity())]


def _items(sequence: Java) -> list[Java]:
    return [sequence.apply(index) for index in range(sequence.size())]


def _is(thing: Java, class_name: str) -> bool:
    return f".{class_name}" in thing.getClass().getName()


def _field(thing: Java, name: str) -> Java:
    field = thing.getClass().getDeclaredField(name)
    field.setAccessible(True)
    return field.get(thing)
