"""The SparkSession, wherever the code runs."""

import os
import sys
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession

from ..errors import SetupError, refusals
from .jars import delta_jars
from .machine import check_install, find_java, spark_environment

# From Spark 4.1 on, Delta's parser leaves :name and ? unbound without this.
PARAMETER_SETTINGS = {"spark.sql.legacy.parameterSubstitution.constantsOnly": "true"}
DELTA_SETTINGS = PARAMETER_SETTINGS | {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
LOCAL_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.javaCharsets": "true",  # For files in cp1252 and the like.
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
JAVA_OPTIONS = [
    "-Duser.timezone=UTC",
    f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}",
]


def get_spark() -> SparkSession:
    """The platform's or cluster's SparkSession where there is one, else a local one with Delta."""
    if active := SparkSession.getActiveSession():
        return active
    check_install()
    if on_databricks():
        connect = import_module("databricks.connect")
        session: SparkSession = connect.DatabricksSession.builder.getOrCreate()
        return session
    if {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"} & os.environ.keys():  # spark-submit, or Connect.
        session = SparkSession.builder.getOrCreate()
        for key, value in PARAMETER_SETTINGS.items():
            session.conf.set(key, session.conf.get(key, value) or value)
        return session

    find_java()
    os.environ.update(spark_environment())
    cores = str(os.cpu_count() or 1)
    one_machine = {
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", "2g"),
        "spark.driver.extraClassPath": os.pathsep.join(map(str, delta_jars())),
        "spark.driver.extraJavaOptions": " ".join(JAVA_OPTIONS),
        "spark.databricks.delta.snapshotPartitions": cores,  # The default of 50 suits a cluster.
        "spark.ui.showConsoleProgress": str(sys.stderr.isatty()),
    }
    settings = DELTA_SETTINGS | LOCAL_SETTINGS | one_machine
    try:
        return SparkSession.builder.master("local[*]").config(map=dict(settings)).getOrCreate()
    except PySparkRuntimeError as error:
        raise SetupError("Java stopped before Spark started. It says why above.") from error


def on_databricks() -> bool:
    return "DATABRICKS_RUNTIME_VERSION" in os.environ or any(
        distributions(name="databricks-connect")
    )


def materialize(df: DataFrame) -> DataFrame:
    """Compute a frame that is used several times just once, except over Spark Connect.

    This only saves time. Serverless compute forbids it, so no result may depend on it.
    """
    with refusals("keep the rows"):
        return df if ".connect." in type(df).__module__ else df.localCheckpoint()
