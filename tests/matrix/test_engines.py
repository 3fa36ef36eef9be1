"""Every Spark line and every engine, really run."""

import re
from functools import cache

import pytest

from tests.projects import outcomes
from tests.servers import connect_server

pytestmark = pytest.mark.slow

RDD = """
def test_rdd(spark):
    spark.range(1).rdd

def test_context(spark):
    spark.sparkContext
"""
DELTA_API = """
from delta.tables import DeltaTable

def test_delta_api(spark, new_table):
    table = str(new_table())
    spark.range(3).write.format("delta").save(table)
    DeltaTable.forPath(spark, table).delete("id = 1")
    assert spark.read.format("delta").load(table).count() == 2
"""


@pytest.fixture(scope="module")
def project_for(new_project):
    return cache(lambda version: new_project(spark_version=version))


@pytest.mark.parametrize(
    ("version", "engine"),
    [(version, "local") for version in ("4.1", "4.0", "3.5")]
    + [(version, "connect") for version in ("4.2", "4.1", "4.0")]
    + [("4.2", "warm"), ("3.5", "warm")],
)
def test_the_generated_suite_passes(project_for, version, engine):
    project = project_for(version)
    has_delta_api = engine != "connect" or "CONNECT = True" in project.read(
        "tests/harness/project.py"
    )
    project.write("tests/merge/test_delta_api.py", DELTA_API if has_delta_api else "")
    project.write(
        "tests/unit/test_pyspark_testing.py",
        "from pyspark.testing import assertDataFrameEqual\n\n"
        "def test_it(spark):\n    assertDataFrameEqual(spark.range(1), spark.range(1))\n",
    )
    project.run(f"uv run pytest --spark {engine}", SPARK_WARM_IDLE_SECONDS="1")


@pytest.mark.parametrize("version", ["4.1", "4.0", "3.5"])
def test_mypy_passes(project_for, version):
    project_for(version).run("uv run mypy")


def test_connect_forbids_what_serverless_does(project_for):
    project = project_for("4.2")
    project.write("build/test_rdd.py", RDD)
    output = project.run("uv run pytest -rA build/test_rdd.py --spark connect", fails=True)
    assert outcomes(output) == {"test_rdd": "FAILED", "test_context": "FAILED"}
    assert re.search("(?s)NOT_IMPLEMENTED.*JVM_ATTRIBUTE_NOT_SUPPORTED", output)
    assert "needs 4.0" in project_for("3.5").run("uv run pytest --spark connect", fails=True)


def test_a_running_connect_server_can_be_named(project_for):
    project = project_for("4.2")
    with connect_server(project) as address:
        project.run(f"uv run pytest --spark {address} tests/merge/test_upsert.py")
    output = project.run(f"uv run pytest --spark {address}", fails=True)
    assert f"Cannot run tests on {address}" in output


def test_a_java_too_old_or_too_new_is_named_and_the_newest_listed_works(project_for, tmp_path):
    project = project_for("4.1")
    for java in (11, 25):
        project.run(f"micromamba create -qy -p {tmp_path}/{java} -c conda-forge openjdk={java}")
        for command in ("pytest", "orders-etl --input a --output b"):
            home = f"{tmp_path}/{java}/lib/jvm"
            output = project.run(f".venv/bin/{command}", fails=True, JAVA_HOME=home)
            assert re.search(f"Found Java {java} at .*\n.* needs Java 17 or 21", output)
    project_for("4.2").run("uv run pytest tests/merge -k twice", JAVA_HOME=home)


def test_the_warm_engines_memory_is_flat_over_50_runs(project_for):
    project = project_for("4.2")
    project.write(
        "build/test_memory.py",
        """
def test_memory(spark, new_table):
    for n in range(10):
        spark.createDataFrame([(n,)], "a int").groupBy("a").count().collect()
    spark.range(1).write.format("delta").save(str(new_table()))
    spark._jvm.System.gc()
    runtime = spark._jvm.Runtime.getRuntime()
    megabytes = (runtime.totalMemory() - runtime.freeMemory()) >> 20
    print("USED", megabytes, spark._jvm.Thread.activeCount())
""",
    )
    command = ".venv/bin/pytest -qs --spark warm build/test_memory.py"
    outputs = [project.run(command, SPARK_WARM_IDLE_SECONDS="10") for _ in range(50)]
    used = [tuple(map(int, re.search(r"USED (\d+) (\d+)", output).groups())) for output in outputs]
    print("Megabytes and threads:", used[::7])
    assert used[-1][0] < used[9][0] * 1.2
    assert used[-1][1] < used[9][1] * 1.2
