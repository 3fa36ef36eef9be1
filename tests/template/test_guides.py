"""The guides in docs/, run as they are written."""

import re

import pytest

from tests.projects import CHECKS, GIT, ROOT, Project, copy_template

SHOP = {
    "pyproject.toml": """[project]
name = "shop"
version = "1"
requires-python = "==3.12.*"

[dependency-groups]
dev = ["chispa"]

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
""",
    "README.md": "Ours\n",
    "src/shop/__init__.py": "VERSION = 1\n",
    "tests/conftest.py": """import pytest


@pytest.fixture(scope="session")
def spark(spark):
    spark.conf.set("spark.sql.ansi.enabled", "false")
    return spark
""",
    "tests/test_old.py": """from chispa import assert_df_equality
from pyspark.sql import SparkSession

session = SparkSession.builder.master("local").appName("old").getOrCreate()


def test_old(spark):
    assert spark is session
    assert "Delta" in spark.conf.get("spark.sql.extensions")
    assert_df_equality(spark.sql("SELECT int('x') n"), spark.createDataFrame([(None,)], "n int"))
""",
}


@pytest.fixture
def source(tmp_path):
    return copy_template(tmp_path / "source").commit()


@pytest.fixture
def scripts(code_blocks, source):
    """A guide's blocks of commands, with every question left at its default."""

    def typed(script):
        script = script.replace("uvx copier copy", "copier copy -l").replace("uvx ", "")
        return script.replace("SOURCE", str(source.path)).replace("git commit", f"{GIT} commit")

    return lambda page: map(typed, code_blocks(page, "sh"))


def test_a_pipeline_of_ones_own(scripts, code_blocks, tmp_path):
    copy, run = scripts("docs/new-pipeline.md")
    Project(tmp_path).run(copy)
    project = Project(tmp_path / "meters")
    for block in code_blocks("docs/new-pipeline.md", "python"):
        project.write(re.match(r"# (\S+)", block)[1], block)

    output = project.run(run)

    assert all(name in output for name in ("test_readings.py", "test_load.py", "test_upsert.py"))
    assert not list(project.path.glob("src/**/orders*"))
    assert len(list(project.path.glob("build/lake/*/_delta_log"))) == 3
    assert re.search("prints `(.*)`", (ROOT / "docs/new-pipeline.md").read_text("utf-8"))[1] in output


def test_an_existing_repository_loses_nothing_and_its_tests_run_on_our_spark(
    scripts, source, tmp_path
):
    project = Project(tmp_path / "shop")
    for name, text in SHOP.items():
        project.write(name, text)
    copy, install, update = scripts("docs/existing-repository.md")
    project.commit().run(copy)

    output = project.run(install)

    assert "test_old.py ." in output
    assert "hides" not in output
    project.run("\n".join(check for check in CHECKS if "pytest" not in check))
    settings = project.read("pyproject.toml")
    assert 'version = "1"' in settings

    source.replace("template/pyproject.toml.jinja", "line-length = 100", "line-length = 120")
    source.replace("template/.gitignore.jinja", "/dist/", "/wheels/")
    source.replace("template/tests/harness/jvm.py", "Xmn256m", "Xmn255m")
    source.commit()
    project.run(update)

    assert "Xmn255m" in project.read("tests/harness/jvm.py")
    kept = SHOP | {"pyproject.toml": settings}
    assert {name: project.read(name) for name in kept} == kept
