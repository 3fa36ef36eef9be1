"""A project's life, by the commands that its README and its CI give."""

import re
import shutil
from xml.etree import ElementTree

import pytest
import yaml

from tests.projects import Project, outcomes


@pytest.fixture(scope="module")
def project(new_project):
    return new_project()


@pytest.mark.parametrize("engine", ["local", pytest.param("stock", marks=pytest.mark.slow)])
def test_the_workflows_commands_pass_quietly_and_leave_the_checkout_clean(project, engine):
    steps = yaml.safe_load(project.read(".github/workflows/ci.yml"))["jobs"]["test"]["steps"]
    commands = [step["run"] for step in steps if "run" in step]
    chosen = [command for command in commands if ("stock" in command) == (engine == "stock")]
    output = "".join(map(project.run, chosen))

    assert not re.search("WARN|ERROR|Stage |warning|Setting default", output), output
    suite = ElementTree.parse(project.path / f"build/junit-{engine}.xml").getroot()[0]
    ran = {case.attrib["classname"].replace(".", "/") + ".py" for case in suite.iter("testcase")}
    assert ran == set(project.run("ls tests/*/test_*.py").split())
    assert suite.attrib["skipped"] == "0"
    assert project.run("git status --porcelain") == ""


def test_the_readmes_test_passes_and_a_planted_failure_turns_the_suite_red(project):
    test = re.search(r"```python\n(.*?)```", project.read("README.md"), re.DOTALL)[1]
    project.write("build/test_readme.py", test)
    project.write("build/test_planted.py", test.replace("[(1, 9)]", "[(1, 5)]").replace("_newer_", "_older_"))
    assert outcomes(project.run("uv run pytest -rA build", fails=True)) == {
        "test_the_newer_reading_is_kept": "PASSED",
        "test_the_older_reading_is_kept": "FAILED",
    }


def test_the_job_runs_from_its_wheel_outside_the_checkout(project, tmp_path):
    outside = Project(tmp_path / "team data" / "q1 100%")
    shutil.copytree(project.path / "data", outside.path / "data")
    project.run("uv build -q --wheel")
    job = f"uvx -q -p 3.12 --from {next(project.path.glob('dist/*.whl'))} orders-etl"

    output = outside.run(f"{job} --input data/sample --output build/lake", TZ="Pacific/Auckland")
    assert "Writing orders" in output
    assert "orders: 12 read, 6 accepted, 3 superseded, 3 rejected, 6 inserted" in output
    assert len(list(outside.path.glob("build/lake/*/_delta_log"))) == 5

    refusal = outside.run(f"{job} --input nowhere --output build/other", fails=True)
    assert "nowhere/orders" in refusal
    assert len(refusal.splitlines()) < 6
    assert not (outside.path / "build/other").exists()


@pytest.mark.parametrize("package", ["a", "z" * 40])
def test_mypy_passes_whatever_the_name(new_project, project, package):
    named = new_project(package_name=package, platform="databricks", spark_version="4.2")
    named.run(f"uv run mypy --cache-dir {project.path}/.mypy_cache")


def test_the_properties_hold_for_more_examples_and_coverage_is_of_the_users_code(project):
    command = "uv run --with pytest-cov pytest tests/unit/test_properties.py --cov"
    output = project.run(command, PROPERTY_EXAMPLES="12", COVERAGE_FILE="build/coverage")
    measured = re.findall(r"^src/my_pipeline/(\S+)", output, re.MULTILINE)
    assert {"jobs/orders.py", "transforms/orders.py"} <= set(measured)
    assert not re.search("lakehouse|versions|harness", " ".join(measured))
