"""`pytest --mutate` on a user's own transform."""

import os
import signal

import pytest

TRANSFORM = "src/my_pipeline/transforms/usage.py"
MUTATE = f".venv/bin/pytest --mutate {TRANSFORM}"
CODE = '''
from pyspark.sql import functions as F

def usage(readings, *, limit: int | None = None):
    """Unlike F.min(), this counts every reading."""
    few = readings.limit(1000)  # pragma: no mutate
    known = few.where(F.col("wh").isNotNull())
    return known.groupBy("meter").agg(F.sum("wh"))

def tags(column):
    return F.filter(column, F.isnotnull)
'''
TEST = """
from my_pipeline.transforms.usage import usage

def test_usage(spark):
    readings = spark.createDataFrame({}, "meter int, wh int")
    assert usage(readings).collect() == [(1, 4)]
"""


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(example=False)
    project.env["SPARK_WARM_IDLE_SECONDS"] = "20"
    project.write(TRANSFORM, CODE)
    project.write("tests/weak.py", TEST.format([(1, 2), (1, 2)]))
    project.write("tests/strong.py", TEST.format([(1, 2), (1, 2), (2, None)]))
    project.write("tests/wrong.py", TEST.format([]))
    project.run("uv sync -q --group mutation")
    return project.commit()


def test_what_no_test_notices_is_listed_with_its_line(project):
    assert project.run(f"{MUTATE} tests/weak.py", fails=True).splitlines() == [
        "Trying 2 mutants.",
        f'{TRANSFORM}:7: unnoticed: known = few.where("true" or F.col("wh").isNotNull())',
        "1 of 2 mutants were noticed.",
    ]
    assert "2 of 2" in project.run(f"{MUTATE} tests/strong.py")


def test_tests_that_already_fail_are_shown_and_judge_nothing(project):
    output = project.run(f"{MUTATE} tests/wrong.py", fails=True)
    assert "FAILED tests/wrong.py::test_usage" in output
    assert "Trying" not in output


@pytest.mark.parametrize(
    "fault", ["raise pytest.UsageError('no such option')", "os.environ['JAVA_HOME'] = '/nowhere'"]
)
def test_a_run_that_breaks_is_an_error_and_notices_no_mutant(project, tmp_path, fault):
    project.write(
        "build/breaking/conftest.py",
        f"""import os, pathlib, pytest

def pytest_configure():
    if pathlib.Path("{tmp_path}/ran").exists():
        {fault}
    pathlib.Path("{tmp_path}/ran").touch()
""",
    )
    project.write("build/breaking/test_weak.py", project.read("tests/weak.py"))
    output = project.run(f"{MUTATE} build/breaking", fails=True)
    assert "Trying 2 mutants" in output
    assert "The tests now fail with no mutant" in output
    assert "were noticed" not in output


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_source_untouched(project, tmp_path, stop):
    project.env["TMPDIR"] = str(tmp_path)
    run = project.start(f"exec setsid {MUTATE} tests/weak.py")
    assert "Trying" in run.stdout.readline()
    assert "unnoticed" in run.stdout.readline()
    os.killpg(run.pid, stop)

    assert run.communicate()[0] == ""
    assert project.run("git status --porcelain") == ""
    assert stop == signal.SIGKILL or not list(tmp_path.glob("*/src"))
