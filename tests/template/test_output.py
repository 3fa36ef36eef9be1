import re

import pytest

from tests.projects import outcomes

TESTS = """
from pyspark.sql import functions as F

def test_column(spark):
    spark.range(1).select("nope")

def test_division(spark):
    spark.range(1).selectExpr("1 / id").collect()

def test_udf(spark):
    spark.range(1).select(F.udf(lambda id: {}[id])("id")).collect()

def test_file(spark, tmp_path):
    (tmp_path / "x.parquet").write_text("not parquet at all")
    spark.read.schema("a int").parquet(str(tmp_path)).collect()
"""


@pytest.fixture(scope="module")
def project(new_project):
    return new_project(example=False)


def test_a_failure_is_the_users_line_and_one_cause(project):
    project.write("build/test_fail.py", TESTS)
    output = project.run(".venv/bin/pytest build/test_fail.py", fails=True)
    output, _, summary = output.partition("short test summary info")
    assert re.search(r'_\nAnalysisException: \[UNRESOLVED.*\nbuild/test_fail.py:5: spark.range', output)
    for test, cause in [("division", "DIVIDE_BY_ZERO"), ("udf", "KeyError: 0"), ("file", "x.parquet")]:
        assert cause in output
        assert re.search(f"::test_{test} - .*{cause}", summary)
    assert "at org.apache" not in output
    assert len(output.splitlines()) < 35

    full = project.run(".venv/bin/pytest build/test_fail.py -k file --java-stack", fails=True)
    assert "at org.apache" in full


def test_a_fixture_that_hides_ours_is_reported(project):
    project.write(
        "build/test_own.py",
        """
import pytest
from pyspark.sql import SparkSession

@pytest.fixture(scope="session")
def spark():
    return SparkSession.builder.appName("mine").getOrCreate()

def test_mine(spark):
    assert spark.sparkContext.appName == "mine"
""",
    )
    assert "test_own.py hides the harness's" in project.run(".venv/bin/pytest build/test_own.py")


def test_a_first_test_that_skips_the_fixture_is_undone_too(project):
    project.write(
        "build/test_direct.py",
        """
from my_pipeline.lakehouse import get_spark

def test_first():
    get_spark().range(1).createTempView("mess")

def test_second():
    assert not get_spark().catalog.tableExists("mess")
""",
    )
    output = project.run(".venv/bin/pytest -rA build/test_direct.py")
    assert outcomes(output) == {"test_first": "PASSED", "test_second": "PASSED"}


def test_a_session_that_a_conftest_builds_is_in_utc_too(project):
    project.write(
        "build/early/conftest.py",
        "from pyspark.sql import SparkSession\nSparkSession.builder.getOrCreate()\n",
    )
    project.write(
        "build/early/test_zone.py",
        """
from pyspark.sql import functions as F

def test_zone(spark):
    hour = F.udf(lambda time: time.hour, "int")(F.expr("timestamp'2026-03-01 09:00'"))
    assert spark.range(1).select(hour).first()[0] == 9
""",
    )
    project.run(".venv/bin/pytest build/early", TZ="Asia/Tokyo")


def test_the_plugin_loads_none_of_the_project_before_coverage_can_start(project):
    load = "import sys, harness; [__import__(p) for p in harness.pytest_plugins]; print(*sys.modules)"
    modules = project.run(f".venv/bin/python -c '{load}'", PYTHONPATH="tests").split()
    assert "harness.fixtures.plugin" in modules
    assert "my_pipeline" not in modules


def test_test_tuning_does_not_reach_a_job_that_a_test_starts(project):
    project.write(
        "build/test_job.py",
        '''
import subprocess, sys

JOB = """
from my_pipeline.lakehouse import get_spark
spark = get_spark()
assert spark.conf.get("spark.sql.shuffle.partitions") == "200"
assert "Tiered" not in spark.conf.get("spark.driver.extraJavaOptions")
"""

def test_job(spark):
    subprocess.run([sys.executable, "-c", JOB], check=True)
''',
    )
    project.run(".venv/bin/pytest build/test_job.py")


def test_the_thread_that_starts_spark_imports_nothing_under_a_test_modules_feet(project):
    project.write(
        "build/spy/conftest.py",
        """
import sys, threading

def spy(event, arguments):
    if event == "import" and threading.current_thread().name.startswith("ThreadPool"):
        print("IMPORTED", arguments[0])

sys.addaudithook(spy)
""",
    )
    project.write("build/spy/test_start.py", "def test_start(spark):\n    assert spark.version\n")
    assert "IMPORTED" not in project.run(".venv/bin/pytest -s build/spy")


def test_tests_of_plain_python_neither_need_nor_start_java(project, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/java").write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    (tmp_path / "bin/java").chmod(0o755)
    project.write("build/test_mixed.py", "def test_plain():\n    assert 1 < 0\n\ndef test_frames(spark):\n    assert spark\n")
    for tests in ("-k plain", "-k plain -n 2", "build/test_mixed.py::test_plain"):
        command = f".venv/bin/pytest -rA -o testpaths=build/test_mixed.py {tests}"
        assert outcomes(project.run(command, True, JAVA_HOME=str(tmp_path))) == {"test_plain": "FAILED"}
    project.run(".venv/bin/pytest tests/unit/test_purity.py", JAVA_HOME=str(tmp_path))
    assert not (tmp_path / "started").exists()


def test_an_unknown_engine_is_one_line(project):
    assert "Expected local, warm" in project.run(".venv/bin/pytest --spark fast", fails=True)
