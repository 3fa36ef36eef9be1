"""How Spark is set up for tests. None of this reaches a job."""

import os
import secrets
import socket
import sys
from typing import Any

from py4j.clientserver import ClientServer
from pyspark import SparkConf, SparkContext
from pyspark.serializers import AutoBatchedSerializer, CPickleSerializer
from pyspark.sql import SparkSession

# Several partitions, so that code which depends on the order of rows shows it.
STOCK = {
    "spark.master": "local[2]",
    "spark.sql.shuffle.partitions": "3",
    "spark.default.parallelism": "3",
}

# For a handful of rows, Spark's bookkeeping costs far more than it saves. The optimizer's rules and
# code generation stay on: they decide which rows an expression meets, and so whether it fails.
TUNED = {
    "spark.master": "local[2]",
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "5000",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "1000000",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.shuffle.compress": "false",
    "spark.broadcast.compress": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
}


def connect_server(with_delta: bool) -> tuple[str, dict[str, str]]:
    """The address and settings of a Connect server on loopback, behind a secret."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port, token = unused.getsockname()[1], secrets.token_hex()
    plugins = {
        f"spark.connect.extensions.{kind.lower()}.classes": (
            f"org.apache.spark.sql.connect.delta.Delta{kind}Plugin"
        )
        for kind in ("Relation", "Command")
    }
    server = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
        "spark.connect.authenticate.token": token,
    }
    return f"sc://localhost:{port}/;token={token}", server | (plugins if with_delta else {})


class QuickSession(SparkSession):
    """Saves `createDataFrame` a trip through a Python worker, and changes nothing else."""

    def _createFromLocal(self, data: Any, schema: Any) -> Any:
        rdd, struct = super()._createFromLocal(data, schema)
        # The rows are already pickled in batches. Unless told so, pyspark starts a worker
        # only to pickle them again in batches of another size.
        rdd._jrdd_deserializer = AutoBatchedSerializer(CPickleSerializer())  # type: ignore[no-untyped-call]
        return rdd, struct


def classic_session(gateway: ClientServer, java_context: Any, tuned: bool) -> SparkSession:
    SparkContext._gateway, SparkContext._jvm = gateway, gateway.jvm
    conf = SparkConf(_jconf=java_context.getConf())
    context = SparkContext(conf=conf, gateway=gateway, jsc=java_context)
    # UDFs see the environment as it is now, and not as it was when the JVM started.
    context.environment = os.environ | context.environment
    context.pythonExec = sys.executable
    # Its only error is that the JVM has gone, which is how every run ends.
    vars(context._accumulatorServer)["handle_error"] = lambda *_: None
    return QuickSession(context) if tuned else SparkSession(context)
