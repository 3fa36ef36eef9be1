"""The real Databricks Connect client, against an open-source Connect server. No workspace."""

import re
import sys

import pytest

from tests.servers import connect_server, free_port, serving

NEEDS_A_WORKSPACE = "-k 'not taxi and not volume'"


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(platform="databricks")
    project.env["DATABRICKS_CONFIG_FILE"] = str(project.path / "build/databrickscfg")
    project.write("build/databrickscfg", "")
    return project


@pytest.fixture(scope="module")
def pytest_command(project):
    return re.search(r"uv run --isolated .* --spark databricks", project.read("README.md"))[0]


@pytest.fixture(scope="module")
def address(project):
    with connect_server(project) as address:
        yield address


def test_plain_pytest_is_green_with_no_account(project):
    assert "workspace" not in project.run("uv run pytest")


@pytest.mark.slow
def test_the_suite_runs_through_the_client_and_drops_its_schema(project, pytest_command, address):
    command = f"{pytest_command} --test-catalog spark_catalog {NEEDS_A_WORKSPACE}"
    assert "test_workspace.py ." in project.run(command, SPARK_REMOTE=address)
    assert not list(project.path.glob("../warehouse/pytest_*"))
    assert "databricks" not in project.run("uv pip freeze -q")


def test_with_no_test_catalog_tests_refuse_to_write(project, pytest_command, address):
    output = project.run(f"{pytest_command} tests/merge -x", fails=True, SPARK_REMOTE=address)
    assert "Name a catalog for tests" in output


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({}, "cannot configure default credentials"),
        ({"DATABRICKS_CONFIG_PROFILE": "other"}, "other"),
        ({"DATABRICKS_CONFIG_PROFILE": "no_compute"}, "(?i)cluster.id or serverless"),
    ],
)
def test_missing_credentials_or_compute_are_a_short_message(project, pytest_command, tmp_path, env, cause):
    port = free_port()
    project.write("build/databrickscfg", f"[no_compute]\nhost = http://127.0.0.1:{port}\ntoken = x\n")
    with serving(project, f"{sys.executable} -m http.server -b 127.0.0.1 -d {tmp_path} {port}", port):
        output = project.run(f"{pytest_command} -q", fails=True, UV_NO_PROGRESS="1", **env)
    assert re.search(cause, output)
    assert len(output.splitlines()) < 10


def test_both_jobs_run_from_the_wheel(project, address):
    project.run("uv build -q --wheel --clear")
    wheel = next(project.path.glob("dist/*.whl"))
    packages = re.findall(r"^ +- ([a-z]+>=.*)", project.read("databricks.yml"), re.MULTILINE)
    packages.append(re.search(r"databricks-connect==[\d.*]+", project.read("pyproject.toml"))[0])
    run = f"cd .. && uvx -q -p 3.12 --from {wheel} " + " ".join(f"--with '{p}'" for p in packages)

    etl = f"{run} orders-etl --input {project.path}/data/sample --schema spark_catalog.default"
    assert "orders: 12 read, 6 accepted" in project.run(etl, SPARK_REMOTE=address)

    tests = f"{run} pytest-job {project.path} --test-catalog=spark_catalog"
    project.run(f"{tests} tests/unit/test_revenue.py", SPARK_REMOTE=address)
    assert "TESTS_FAILED" in project.run(f"{tests} -k taxi", fails=True, SPARK_REMOTE=address)


def test_both_clients_in_one_environment_are_refused_with_the_remedy(new_project):
    project = new_project(platform="databricks")
    assert "conflict" in project.run("uv sync --group databricks", fails=True)
    project.run("uv pip install -q --link-mode copy 'databricks-connect==18.3.*'")
    for command in ("pytest", "orders-etl --input a --output b"):
        output = project.run(f".venv/bin/{command}", fails=True)
        assert "Delete .venv" in output
        assert "Traceback" not in output
