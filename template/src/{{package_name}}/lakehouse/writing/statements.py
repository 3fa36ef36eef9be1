"""What a statement needs of the session, for as long as it runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession

from ..startup import on_databricks

TXN_VERSION = "spark.databricks.delta.write.txnVersion"
SKIPPED = f"Delta skipped it. Unset {TXN_VERSION}."

_changing_settings = threading.RLock()


def is_delta_3(spark: SparkSession) -> bool:
    """The open-source Delta of Spark 3.5."""
    return spark.version.startswith("3.") and not on_databricks()


@contextmanager
def temporary_view(df: DataFrame) -> Iterator[str]:
    name = f"rows_{uuid4().hex}"
    df.createTempView(name)
    try:
        yield name
    finally:
        df.sparkSession.catalog.dropTempView(name)


@contextmanager
def temporary_settings(spark: SparkSession, settings: dict[str, str]) -> Iterator[None]:
    if not settings:
        yield
        return
    with _changing_settings:  # Or one thread could put back what another has only borrowed.
        before = {key: spark.conf.get(key, None) for key in settings}
        try:
            for key, value in settings.items():
                spark.conf.set(key, value)
            yield
        finally:
            for key, was in before.items():
                if was is None:
                    spark.conf.unset(key)
                else:
                    spark.conf.set(key, was)
