"""The one MERGE statement, given only rows that change the table."""

import re

from pyspark.sql import DataFrame

from ..errors import InputError
from ..startup import on_databricks
from ..storage import sql_name, sql_part
from .changes import Rule
from .definition import Definition
from .statements import SKIPPED, is_delta_3, temporary_settings, temporary_view

# The code of a tie that came up after the changes were found.
UNSEEN_TIE = "UPSERT_UNSEEN_TIE"
CHAR = re.compile(r"\bchar\((\d+)\)")


def merge(changes: DataFrame, stored: Definition, rule: Rule, adds_columns: bool) -> list[int]:
    """The numbers of rows inserted and updated. New columns come in the same commit."""
    spark, settings, evolution = changes.sparkSession, {}, ""
    if adds_columns and is_delta_3(spark):
        settings["spark.databricks.delta.schema.autoMerge.enabled"] = "true"
    elif adds_columns:
        evolution = "WITH SCHEMA EVOLUTION"
    if any(CHAR.search(kind) for kind in stored.declared_types.values()) and not on_databricks():
        settings["spark.sql.readSideCharPadding"] = "false"  # Delta's MERGE fails with it.

    for key in rule.keys:
        if "<" in (declared := stored.declared_types.get(key.lower(), "")) and CHAR.search(
            declared
        ):
            raise InputError(f"the key {key} has a CHAR inside, which a MERGE cannot match.")

    names = changes.columns
    same_key = " AND ".join(f"{_stored(key, stored)} <=> s.{sql_part(key)}" for key in rule.keys)
    with temporary_view(changes) as view, temporary_settings(spark, settings):
        counts = spark.sql(f"""
            MERGE {evolution} INTO {sql_name(stored.table)} t USING {view} s ON {same_key}
            WHEN MATCHED AND {_is_newer(names, stored, rule)}
                THEN UPDATE SET {_each("{0} = s.{0}", _updated(names, rule))}
            WHEN NOT MATCHED THEN INSERT ({_each("{}", names)}) VALUES ({_each("s.{}", names)})
        """).collect()
    if not counts:
        raise InputError(SKIPPED)
    return [counts[0].num_inserted_rows, counts[0].num_updated_rows]


def _is_newer(names: list[str], stored: Definition, rule: Rule) -> str:
    """Asked again, as another writer may have come between, or the source give other rows now."""
    sent, kept = (f"struct({_each(side + '.{}', rule.sequence)})" for side in "st")
    if rule.replace_ties:
        return f"{sent} >= {kept}"
    shared = [name for name in rule.compared(names) if name in stored.schema.names]
    sent_text = f"string(struct({_each('s.{}', shared)}))"  # Maps cannot be compared, but text can.
    kept_text = f"string(struct({', '.join(_stored(name, stored) for name in shared)}))"
    tie = f"[{UNSEEN_TIE}] A row ties with a stored one. Is the source the same on each reading?"
    return (
        f"if({sent} = {kept} AND {sent_text} != {kept_text}, raise_error('{tie}'), {sent} > {kept})"
    )


def _updated(names: list[str], rule: Rule) -> list[str]:
    """The keys are equal already, and Delta refuses to set one that is an identity column."""
    keys = {key.lower() for key in rule.keys}
    return [name for name in names if name.lower() not in keys] or rule.sequence


def _stored(name: str, stored: Definition) -> str:
    """The table's column, padded if it is CHAR: some writers store those without their spaces."""
    char = CHAR.fullmatch(stored.declared_types.get(name.lower(), ""))
    return f"rpad(t.{sql_part(name)}, {char[1]})" if char else f"t.{sql_part(name)}"


def _each(template: str, names: list[str]) -> str:
    return ", ".join(template.format(sql_part(name)) for name in names)
