"""The fixtures that ours is measured against. BENCH_PEER chooses one."""

import os

import pytest
from pyspark.sql import SparkSession

DELTAS_OWN_TEST_SETTINGS = {
    "spark.databricks.delta.snapshotPartitions": 2,
    "spark.databricks.delta.delta.log.cacheSize": 3,
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": 5,
    "spark.ui.showConsoleProgress": False,
}


@pytest.fixture(scope="session")
def spark():
    if os.environ["BENCH_PEER"] == "sail":
        from pysail.spark import SparkConnectServer

        server = SparkConnectServer(ip="127.0.0.1")
        server.start()
        builder = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}")
    else:
        builder = SparkSession.builder.master("local[2]")
        builder.config(map={"spark.sql.shuffle.partitions": 2, "spark.ui.enabled": False})
        if os.environ["BENCH_PEER"] == "tuned":
            builder.config(map=DELTAS_OWN_TEST_SETTINGS)
        if os.environ["BENCH_SUITE"] == "merges":
            from my_pipeline.lakehouse import startup

            # From the cache, which spares the peers the seconds that Spark's resolver takes.
            builder.config("spark.driver.extraClassPath", ":".join(map(str, startup.delta_jars())))
            builder.config(map=startup.DELTA_SETTINGS)
    spark = builder.getOrCreate()
    yield spark
    spark.stop()
