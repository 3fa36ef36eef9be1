"""What a stored table is, apart from its rows."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from ..errors import InputError
from ..storage import Table, absolute, check_free_standing, find_table, is_path, sql_name, sql_part

# Keys of a column's metadata.
DEFAULT, DECLARED_TYPE = "CURRENT_DEFAULT", "__CHAR_VARCHAR_TYPE_STRING"


@dataclass(frozen=True)
class Definition:
    table: Table
    rows: DataFrame
    location: str
    comment: str | None
    partitions: list[str]
    clustering: list[str]
    properties: dict[str, str]
    features: list[str]

    @property
    def schema(self) -> StructType:
        return self.rows.schema

    @property
    def defaults(self) -> dict[str, str]:
        return {f.name: f.metadata[DEFAULT] for f in self.schema if DEFAULT in f.metadata}

    @cached_property
    def declared_types(self) -> dict[str, str]:
        """For each column with a CHAR or VARCHAR in it, by its name in lower case."""
        fields = [field for field in self.schema if DECLARED_TYPE in field.metadata]
        return {field.name.lower(): field.metadata[DECLARED_TYPE] for field in fields}

    def is_char(self, name: str) -> bool:
        return self.declared_types.get(name.lower(), "").startswith("char(")

    @cached_property
    def generated(self) -> list[str]:
        """The generated and identity columns."""
        if {"generatedColumns", "identityColumns"}.isdisjoint(self.features):
            return []
        # Delta hides which they are, but the plan of an insert shows what each would be given:
        #     `id` = id#12, `note` = null, `next` = (null + 1)
        # A plan says nothing about the column that the insert names, so it takes two.
        plans = (plan for plan in map(self._insert_plan, self.schema.names) if "actions: [" in plan)
        text = " ".join(islice(plans, 2))

        def is_computed(name: str) -> bool:
            return bool(re.search("`{0}` = (?!(null|{0}#\\w+)[],])".format(re.escape(name)), text))

        return [
            name for name in self.schema.names if is_computed(name) and name not in self.defaults
        ]

    def _insert_plan(self, name: str) -> str:
        table, given = sql_name(self.table), sql_part(name)
        insert = f"WHEN NOT MATCHED THEN INSERT ({given}) VALUES (s.{given})"
        explain = f"EXPLAIN EXTENDED MERGE INTO {table} t USING {table} s ON false {insert}"
        return str(self.rows.sparkSession.sql(explain).collect()[0][0])


def find_definition(spark: SparkSession, table: Table) -> Definition | None:
    if is_path(table) and "=" in os.path.basename(absolute(table)):
        check_free_standing(spark, absolute(table))  # Delta reads a partition's folder as a table.
    if (rows := find_table(spark, table)) is None:
        return None
    detail = spark.sql(f"DESCRIBE DETAIL {sql_name(table)}").collect()[0]
    if detail.format != "delta":
        raise InputError(f"its format is {detail.format}. Convert it to Delta, or name another.")
    return Definition(
        table,
        rows,
        detail.location,
        detail.description,
        detail.partitionColumns,
        detail.clusteringColumns,
        detail.properties,
        detail.tableFeatures,
    )
