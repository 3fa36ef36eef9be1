"""`upsert`: a MERGE whose result does not depend on how rows were batched, ordered or repeated."""

import logging
import random
import re
import time
from dataclasses import dataclass
from typing import Literal
from uuid import uuid4

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from ..transforms.versions import Names, as_list, latest_per_key
from .changes import Rule, find_changes
from .columns import check_names, check_typed, fit, lacking_columns
from .errors import InputError, refusals
from .tables import Table, check_vacant, find_table, save, sql_name, sql_part

log = logging.getLogger(__name__)

ATTEMPTS = 8
# Matched as text, because the exception types differ between Spark, Connect and Databricks.
LOST_A_RACE = re.compile(
    r"\[(DELTA_CONCURRENT_|DELTA_(METADATA|PROTOCOL)_CHANGED|DELTA_PATH_EXISTS"
    r"|TABLE_OR_VIEW_ALREADY_EXISTS|DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION"
    r"|DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS)"
)


@dataclass(frozen=True)
class UpsertResult:
    inserted: int
    updated: int


def upsert(
    source: DataFrame,
    table: Table,
    *,
    keys: Names,
    sequence_by: Names,
    audit_columns: Names = (),
    on_tie: Literal["error", "replace"] = "error",
    evolve_schema: bool = False,
) -> UpsertResult:
    """Make the table hold, for each key, the row with the greatest sequence ever sent.

    The rule is `latest_per_key`, with the stored row as one more version. A call that changes no
    row commits nothing, a refused one raises InputError, and an absent table is created.

    `on_tie="replace"` lets the batch replace a stored row of the same sequence, for a backfill.
    `evolve_schema` adds new columns, and stores NULL in those that the source lacks.
    """
    rule = Rule(as_list(keys), as_list(sequence_by), as_list(audit_columns), on_tie == "replace")
    with refusals(f"upsert into {table}"):
        if on_tie not in ("error", "replace"):
            raise InputError(f'on_tie is {on_tie!r}. Expected "error" or "replace".')
        if not rule.keys or not rule.sequence:
            raise InputError("keys and sequence_by each need at least one column name.")
        if source.isStreaming:
            raise InputError("the source is a stream. Call upsert inside foreachBatch.")
        check_names(source, rule.keys + rule.sequence + rule.audit)

        for attempt in range(ATTEMPTS - 1):
            try:
                return _write(source, table, rule, evolve_schema)
            except Exception as error:
                if not LOST_A_RACE.search(str(error)):
                    raise
                time.sleep(random.uniform(0.05, 0.1) * 2**attempt)
        return _write(source, table, rule, evolve_schema)


def _write(source: DataFrame, table: Table, rule: Rule, evolve_schema: bool) -> UpsertResult:
    stored = find_table(source.sparkSession, table)
    if stored is None:
        return _create(source, table, rule)

    source = fit(source, stored)
    added = StructType([field for field in source.schema if field.name not in stored.columns])
    if set(source.columns).isdisjoint(stored.columns):
        raise InputError(f"the source has none of the table's columns, {stored.columns}.")
    lacking = lacking_columns(source, stored, table)
    if (added.names or lacking) and not evolve_schema:
        raise InputError(
            f"the source adds the columns {added.names} and lacks {lacking}.\n"
            "Select the table's columns, or pass evolve_schema=True."
        )
    check_typed(added)

    changes = find_changes(source, stored, rule)
    if changes is None:
        return UpsertResult(inserted=0, updated=0)
    if added.names:
        changes.count()  # Any refusal comes now, as the columns get a commit of their own.
        save(changes.limit(0).write.mode("append").option("mergeSchema", True), table)
    nulls = [F.lit(None).alias(name) for name in lacking]
    return _merge(changes.select("*", *nulls), table, rule)


def _create(source: DataFrame, table: Table, rule: Rule) -> UpsertResult:
    spark = source.sparkSession
    check_typed(source.schema)
    check_vacant(spark, table)
    latest = latest_per_key(source, rule.keys, rule.sequence, rule.audit)
    latest.count()  # Any refusal comes now, before a file is written.
    save(latest.write.mode("error"), table)
    log.info("Created the table %s", table)
    created = spark.sql(f"SELECT count(*) FROM {sql_name(table)} VERSION AS OF 0")
    return UpsertResult(inserted=created.collect()[0][0], updated=0)


def _merge(changes: DataFrame, table: Table, rule: Rule) -> UpsertResult:
    def listed(template: str, names: list[str], separator: str = ", ") -> str:
        return separator.join(template.format(sql_part(name)) for name in names)

    spark, view, columns = changes.sparkSession, f"upsert_{uuid4().hex}", changes.columns
    changes.createTempView(view)
    try:
        # The sequence is compared again in case the source gives other rows on each reading.
        counts = spark.sql(f"""
            MERGE INTO {sql_name(table)} t USING {view} s
            ON {listed("t.{0} <=> s.{0}", rule.keys, " AND ")}
            WHEN MATCHED AND struct({listed("s.{}", rule.sequence)})
                {">=" if rule.replace_ties else ">"} struct({listed("t.{}", rule.sequence)})
                THEN UPDATE SET {listed("t.{0} = s.{0}", columns)}
            WHEN NOT MATCHED
                THEN INSERT ({listed("{}", columns)}) VALUES ({listed("s.{}", columns)})
        """).collect()
    finally:
        spark.catalog.dropTempView(view)
    if not counts:
        raise InputError("Delta skipped it. Unset spark.databricks.delta.write.txnVersion.")
    return UpsertResult(counts[0].num_inserted_rows, counts[0].num_updated_rows)
