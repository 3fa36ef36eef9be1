"""How Spark is set up for tests. None of this reaches a job."""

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
