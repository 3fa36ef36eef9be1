"""Starting Spark, with the Java and the JARs that it needs."""

from .jars import delta_jars
from .machine import SPARK_HOME, cache_entry, check_install, find_java, spark_environment
from .session import (
    DELTA_SETTINGS,
    JAVA_OPTIONS,
    LOCAL_SETTINGS,
    get_spark,
    materialize,
    on_databricks,
)

__all__ = [
    "DELTA_SETTINGS",
    "JAVA_OPTIONS",
    "LOCAL_SETTINGS",
    "SPARK_HOME",
    "cache_entry",
    "check_install",
    "delta_jars",
    "find_java",
    "get_spark",
    "materialize",
    "on_databricks",
    "spark_environment",
]
