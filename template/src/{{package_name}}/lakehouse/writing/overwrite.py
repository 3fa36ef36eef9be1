"""`overwrite`: new rows, and new columns if need be, in a table that keeps its definition."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StructType

from ...transforms.versions import column
from ..errors import InputError, refusals
from ..startup import on_databricks
from ..storage import Table, is_path, latest_version, save, sql_name, sql_part, sql_text
from .columns import FieldPath, Match, check_typed, dotted
from .definition import DECLARED_TYPE, DEFAULT, Definition, find_definition
from .places import check_new_table, check_stored_table
from .statements import SKIPPED, TXN_VERSION, temporary_view
from .values import as_stored, reshape

# Delta keeps these for itself, and refuses a statement that names them.
MANAGED_PROPERTIES = re.compile(
    r"delta\.(columnMapping\.maxColumnId|rowTracking\.materialized|inCommitTimestampEnablement)"
)


def overwrite(df: DataFrame, table: Table) -> None:
    """Replace the table's rows, and its columns if they differ, in one commit.

    The rest of the table's definition stays. If some of it cannot, the call is refused.
    """
    spark = df.sparkSession
    with refusals(f"overwrite {table}"):
        if (stored := find_definition(spark, table)) is None:
            for field in df.schema:
                check_typed((field.name,), field.dataType)
            check_new_table(spark, table)
            save(df.write.mode("overwrite"), table)
            return
        check_stored_table(stored)
        before = latest_version(spark, table) if _may_be_skipped(spark) else None
        _replace(df, stored)
        if before is not None and latest_version(spark, table) == before:
            raise InputError(SKIPPED)


def _may_be_skipped(spark: SparkSession) -> bool:
    with suppress(AnalysisException):  # Serverless compute neither has nor shows the setting.
        return spark.conf.get(TXN_VERSION, None) is not None
    return False


def _replace(df: DataFrame, stored: Definition) -> None:
    match = Match(df.schema, stored)
    rows = as_stored(reshape(df, match.shape), stored)
    changes = [f"dropping {dotted([path])}" for path in match.lacking]
    changes += [
        f"changing {dotted([misfit.path])} from {misfit.stored.simpleString()}"
        f" to {misfit.sent.simpleString()}"
        for misfit in match.misfits
    ]
    losses = list(_lost_with_a_new_schema(stored, match)) if changes or match.added else []
    if changes and losses:
        raise InputError(
            f"{' and '.join(changes)} takes a new schema, which would lose {', '.join(losses)}.\n"
            "Give the frame the table's columns and types, or change the table first, as with"
            " ALTER TABLE or CREATE OR REPLACE TABLE."
        )
    # Only a new schema can put a new column before an old one. That is not worth a REPLACE TABLE.
    is_in_order = rows.columns[: len(stored.schema)] == stored.schema.names
    if changes or (match.added and not (is_in_order or losses or stored.clustering)):
        _write_with_a_new_schema(_described(rows, match, stored), stored)
    else:  # A plain overwrite would erase the clustering.
        options = {"replaceWhere": "true", "mergeSchema": str(bool(match.added))}
        writer = rows.write.options(partitionOverwriteMode="static", **options)
        save(writer.mode("overwrite"), _target(stored))


def _target(stored: Definition) -> Table:
    """By name, Spark 4.1 and later can fail after the commit to a partitioned table."""
    needs_the_name = on_databricks() or "catalogManaged" in stored.features
    is_safe = is_path(stored.table) or not stored.partitions
    return stored.table if is_safe or needs_the_name else stored.location


def _lost_with_a_new_schema(stored: Definition, match: Match) -> Iterator[str]:
    """Delta takes a new schema from the frame, which cannot carry these."""
    changed = [*match.lacking, *[misfit.path for misfit in match.misfits]]
    for path in _required(stored.schema, ()):
        if not any(path[: len(dropped)] == dropped for dropped in match.lacking):
            yield f"NOT NULL on {dotted([path])}"
    yield from (f"the generated column {name}" for name in stored.generated)
    yield from (
        f"the partitioning by {name}" for name in stored.partitions if (name,) in match.lacking
    )
    for name in stored.clustering:
        if any(f"{name}.".startswith(f"{dotted([path])}.") for path in match.lacking):
            yield f"the clustering by {name}"
    is_mapped = stored.properties.get("delta.columnMapping.mode", "none") != "none"
    if is_mapped and stored.properties.get("delta.enableChangeDataFeed", "").lower() == "true":
        yield "the change feed of its mapped columns"
    for field in stored.schema:
        is_changed = any(path[0] == field.name for path in changed + match.added)
        if is_changed and (field.name,) not in match.lacking and DEFAULT in field.metadata:
            yield f"the default of {field.name}"
        # Spark hides the NOT NULL and comments of the fields around one of these.
        is_nested = "<" in field.metadata.get(DECLARED_TYPE, "")
        if is_nested and (field.name,) not in match.lacking:
            yield f"the CHAR or VARCHAR inside {field.name}"


def _required(kind: DataType, path: FieldPath) -> Iterator[FieldPath]:
    match kind:
        case StructType():
            for field in kind:
                if not field.nullable:
                    yield (*path, field.name)
                yield from _required(field.dataType, (*path, field.name))
        case ArrayType(elementType=inner) | MapType(valueType=inner):
            yield from _required(inner, path)


def _described(rows: DataFrame, match: Match, stored: Definition) -> DataFrame:
    """The rows with the comments, defaults and widths of the table's columns."""
    retyped = {misfit.path[0] for misfit in match.misfits}
    kept = {field.name: field.metadata for field in stored.schema if field.name not in retyped}
    values = {field.name: (column(field.name), field) for field in match.shape}
    for name, default in stored.defaults.items():
        values.setdefault(name, (F.expr(default), stored.schema[name]))
    return rows.select(
        [
            value.cast(field.dataType).alias(name, metadata=field.metadata | kept.get(name, {}))
            for name, (value, field) in values.items()
        ]
    )


def _write_with_a_new_schema(rows: DataFrame, stored: Definition) -> None:
    if not stored.clustering:
        writer = rows.write.options(partitionOverwriteMode="static", overwriteSchema=True)
        save(writer.partitionBy(*stored.partitions).mode("overwrite"), _target(stored))
        return
    # Only REPLACE TABLE takes clustering with a new schema, and it keeps nothing unless told to.
    keys = [
        sql_part(name) if name in rows.columns else ".".join(map(sql_part, name.split(".")))
        for name in stored.clustering
    ]
    settings = [
        f"{sql_text(key)} = {sql_text(value)}"
        for key, value in stored.properties.items()
        if not MANAGED_PROPERTIES.match(key)
    ]
    with temporary_view(rows) as view:
        rows.sparkSession.sql(f"""
            REPLACE TABLE {sql_name(stored.table)} USING delta CLUSTER BY ({", ".join(keys)})
            {f"COMMENT {sql_text(stored.comment)}" if stored.comment else ""}
            {f"TBLPROPERTIES ({', '.join(settings)})" if settings else ""}
            AS SELECT * FROM {view}
        """)
