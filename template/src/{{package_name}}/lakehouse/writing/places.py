"""Where a table may be written without harm to it or to anything else."""

from urllib.parse import urlsplit

from pyspark.sql import SparkSession

from ..errors import InputError
from ..startup import on_databricks
from ..storage import Table, absolute, check_free_standing, holds, is_path, name_parts, sql_part
from .definition import Definition

S3_SCHEMES = ("s3", "s3a", "s3n")


def check_new_table(spark: SparkSession, table: Table) -> None:
    if not is_path(table):
        _check_log_store(spark, _schema_location(spark, table))
        return
    path = absolute(table)
    _check_log_store(spark, path)
    check_free_standing(spark, path)
    # Delta would hide the other files, and VACUUM delete them.
    if holds(spark, path, "[^_.]*") and not holds(spark, path, "_delta_log"):
        raise InputError("the folder holds files but no Delta table. Choose an empty folder.")


def check_stored_table(stored: Definition) -> None:
    if "catalogManaged" not in stored.features:  # The catalog then orders the commits.
        _check_log_store(stored.rows.sparkSession, stored.location)


def _check_log_store(spark: SparkSession, location: str) -> None:
    """Delta's default store for S3 lets two drivers write the same version, and one is lost."""
    scheme = urlsplit(location).scheme
    if scheme not in S3_SCHEMES or on_databricks():
        return
    setting = f"spark.delta.logStore.{scheme}.impl"
    spellings = [setting, setting.replace("spark.", "spark.hadoop."), "spark.delta.logStore.class"]
    if not any(spark.conf.get(key, None) for key in spellings):
        raise InputError(
            "on S3, Delta's default log store loses a commit when two drivers write at once.\n"
            f"If only one ever writes, set {setting}=io.delta.storage.S3SingleDriverLogStore.\n"
            "Otherwise set it to a store for several writers, such as S3DynamoDBLogStore."
        )


def _schema_location(spark: SparkSession, table: Table) -> str:
    if on_databricks():
        return ""
    schema = ".".join(map(sql_part, name_parts(table)[:-1] or [spark.catalog.currentDatabase()]))
    details = spark.sql(f"DESCRIBE SCHEMA {schema}").collect()
    return next((value for name, value in details if name == "Location"), "")
