"""Real servers on loopback, for as long as a test needs them."""

import socket
import time
from contextlib import contextmanager


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.2)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(project, command, port):
    """Run a server on loopback until the block ends."""
    process = project.start(
        f"exec {command} >>../server-{port}.log 2>&1", SPARK_LOCAL_IP="127.0.0.1"
    )
    try:
        wait_until(lambda: is_listening(port) or process.poll() is not None)
        assert process.poll() is None, project.read(f"../server-{port}.log")
        yield
    finally:
        process.terminate()
        process.communicate()


def delta_jars(project):
    code = "from my_pipeline.lakehouse.startup import delta_jars; print(*delta_jars())"
    return project.run(f".venv/bin/python -c '{code}' 2>/dev/null").split()


@contextmanager
def connect_server(project):
    """A Spark Connect server with Delta that is not the harness's own. Gives its address."""
    port = free_port()
    settings = [
        "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.connect.grpc.binding.address=127.0.0.1",
        f"spark.connect.grpc.binding.port={port}",
        f"spark.sql.warehouse.dir={project.path.parent}/warehouse",
        "spark.databricks.delta.snapshotPartitions=1",
        "spark.sql.shuffle.partitions=1",
        "spark.sql.codegen.wholeStage=false",
        "spark.ui.enabled=false",
        # Databricks' client cannot parse the unit in the open-source default.
        "spark.sql.session.localRelationSizeLimit=3221225472",
    ]
    command = (
        "env PATH=$PWD/.venv/bin:$PATH spark-submit --master local[2] --driver-memory 2g"
        f" --driver-class-path {':'.join(delta_jars(project))} --conf {' --conf '.join(settings)}"
        " --driver-java-options -XX:TieredStopAtLevel=1"
        " --class org.apache.spark.sql.connect.service.SparkConnectServer spark-internal"
    )
    with serving(project, command, port):
        yield f"sc://127.0.0.1:{port}"
