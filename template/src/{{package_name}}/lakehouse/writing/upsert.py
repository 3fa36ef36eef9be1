"""`upsert`: a MERGE whose result does not depend on how rows were batched, ordered or repeated."""

import logging
import random
import re
import time
from dataclasses import dataclass
from typing import Literal

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ...transforms.versions import Names, as_list, check_order, column, key_text, sortable, type_of
from ..errors import InputError, refusals
from ..storage import Table, save, sql_name, sql_part
from .changes import Rule, find_changes, replaced_rows
from .columns import Match, check_names, check_typed, dotted
from .definition import Definition, find_definition
from .merge import UNSEEN_TIE, merge
from .places import check_new_table, check_stored_table
from .statements import is_delta_3
from .values import as_stored, reshape, reshaped

log = logging.getLogger(__name__)

ATTEMPTS = 8
# Matched as text, because the exception types differ between Spark, Connect and Databricks.
LOST_A_RACE = re.compile(
    r"\[(DELTA_CONCURRENT_|DELTA_(METADATA|PROTOCOL)_CHANGED|DELTA_PATH_EXISTS"
    r"|TABLE_OR_VIEW_ALREADY_EXISTS|DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION"
    rf"|DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS|{UNSEEN_TIE})"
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
    text_order: bool = False,
) -> UpsertResult:
    """Make the table hold, for each key, the row with the greatest sequence ever sent.

    The rule is `latest_per_key`, with the stored row as one more version. A call that changes no
    row commits nothing, a refused one raises InputError, and an absent table is created.

    `on_tie="replace"` lets the batch replace a stored row of the same sequence, for a backfill.
    `evolve_schema` adds new columns and fields, and lets the source lack some.
    `text_order` says that text in the sequence is meant to sort as text.
    """
    rule = Rule(as_list(keys), as_list(sequence_by), as_list(audit_columns), on_tie == "replace")
    with refusals(f"upsert into {table}"):
        if on_tie not in ("error", "replace"):
            raise InputError(f'on_tie is {on_tie!r}. Expected "error" or "replace".')
        if source.isStreaming:
            raise InputError("the source is a stream. Call upsert inside foreachBatch.")
        check_names(source, rule.keys + rule.sequence + rule.audit)
        for name in source.columns:
            sql_part(name)  # Refuses now what a later MERGE would.
        check_rule(source, rule.keys, rule.sequence, text_order)

        for attempt in range(ATTEMPTS - 1):
            try:
                return _write(source, table, rule, evolve_schema)
            except Exception as error:
                if not LOST_A_RACE.search(str(error)):
                    raise
                time.sleep(random.uniform(0.05, 0.1) * 2**attempt)
        return _write(source, table, rule, evolve_schema)


def check_rule(source: DataFrame, keys: list[str], sequence: list[str], text_order: bool) -> None:
    try:
        check_order(source, keys, sequence, text_order)
    except ValueError as error:
        raise InputError(error) from error


def _write(source: DataFrame, table: Table, rule: Rule, evolve_schema: bool) -> UpsertResult:
    stored = find_definition(source.sparkSession, table)
    if stored is None:
        return _create(source, table, rule)
    check_stored_table(stored)
    match = Match(source.schema, stored)
    _check_columns(match, stored, rule, evolve_schema)

    # Both sides take the source's columns, so what it lacks is not compared.
    sent, kept = (as_stored(reshape(df, match.shape), stored) for df in (source, stored.rows))
    changes = find_changes(sent, kept, rule)
    if changes is None:
        return UpsertResult(inserted=0, updated=0)
    if match.lacking:
        _check_nothing_is_erased(changes, stored, match, rule)
        changes = reshape(changes, match.widest)
    return UpsertResult(*merge(changes, stored, rule, adds_columns=bool(match.added)))


def _create(source: DataFrame, table: Table, rule: Rule) -> UpsertResult:
    spark = source.sparkSession
    for field in source.schema:
        check_typed((field.name,), field.dataType)
    check_new_table(spark, table)
    latest = rule.latest(source)
    latest.count()  # Any refusal comes now, before a file is written.
    save(latest.write.mode("error"), table)
    log.info("Created the table %s", table)
    created = spark.sql(f"SELECT count(*) FROM {sql_name(table)} VERSION AS OF 0")
    return UpsertResult(inserted=created.collect()[0][0], updated=0)


def _check_columns(match: Match, stored: Definition, rule: Rule, evolve_schema: bool) -> None:
    for misfit in match.misfits:
        what = "that field alone, as with withField" if misfit.path[1:] else "it first"
        raise InputError(
            f"{dotted([misfit.path])} is {misfit.sent.simpleString()} in the source"
            f" and {misfit.stored.simpleString()} in the table.\n"
            f"Cast {what}, deciding what happens to values that do not fit."
        )
    if set(match.shape.names).isdisjoint(stored.schema.names):
        raise InputError(f"the source has none of the table's columns, {stored.schema.names}.")
    if (match.added or match.lacking) and not evolve_schema:
        raise InputError(
            f"the source adds the columns [{dotted(match.added)}]"
            f" and lacks [{dotted(match.lacking)}].\n"
            "Select the table's columns, or pass evolve_schema=True."
        )
    new_fields = [path for path in match.added if path[1:]]
    if new_fields and is_delta_3(stored.rows.sparkSession):
        raise InputError(
            f"to add {dotted(new_fields)}, Delta 3 would fill the NULL structs of stored rows.\n"
            "Add it first, as in ALTER TABLE ... ADD COLUMNS (place.zip int, items.element.n int)."
        )
    deciding = {name.lower() for name in rule.keys + rule.sequence}
    if differing := [path for path in match.added + match.lacking if path[0].lower() in deciding]:
        raise InputError(
            f"only one of the source and the table has {dotted(differing)}.\n"
            "Both need all of keys and sequence_by, to tell which stored row a sent one replaces."
        )


def _check_nothing_is_erased(
    changes: DataFrame, stored: Definition, match: Match, rule: Rule
) -> None:
    """Refuse to replace a stored row that has a value where the source has no column or field."""

    def is_erased(name: str) -> Column:
        value, full = column(name), stored.schema[name].dataType
        if name not in changes.columns:
            return value.isNotNull()
        narrow = type_of(changes, name)
        left = reshaped(reshaped(value, full, narrow), narrow, full)
        return ~sortable(left, full).eqNullSafe(sortable(value, full))

    erased = F.coalesce(*[F.when(is_erased(path[0]), path[0]) for path in match.lacking])
    replaced = replaced_rows(changes, as_stored(stored.rows, stored), rule.keys)
    if found := replaced.where(erased.isNotNull()).select(key_text(rule.keys), erased).first():
        lacking = dotted([path for path in match.lacking if path[0] == found[1]])
        raise InputError(
            f"the source lacks {lacking}, so its row for {found[0]} would erase a stored value.\n"
            "Send the value. To clear it on purpose, send it as NULL, such as F.lit(None)."
        )
