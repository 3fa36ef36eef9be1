"""Cheap checks on every combination of answers."""

import re
import tomllib
from itertools import combinations, product

import pytest
import yaml
from databricks.bundles.jobs import Job

from tests.projects import ROOT, Project, render

QUESTIONS = yaml.safe_load((ROOT / "copier.yml").read_text(encoding="utf-8"))
STACKS = QUESTIONS["stacks"]["default"]
CI_FILES = {
    "github": (".github/workflows/ci.yml", "github-workflows"),
    "gitlab": (".gitlab-ci.yml", "gitlab-ci"),
    "azure": ("azure-pipelines.yml", "azure-pipelines"),
}
PLATFORMS = [
    {"platform": "spark"},
    {"platform": "databricks", "databricks_compute": "serverless"},
    {"platform": "databricks", "databricks_compute": "classic"},
]
NAMES = ["a", "z" * 40, "my_pipeline", "on", "a__b"]
EVERY = list(product(PLATFORMS, STACKS, [*CI_FILES, "none"], [True, False]))
# Sixteen, in which any two answers meet.
PAIRS = [
    (PLATFORMS[(row + column) % 3], version, ci, (row + column // 2) % 2 == 0)
    for row, version in enumerate(STACKS)
    for column, ci in enumerate([*CI_FILES, "none"])
]


@pytest.fixture(scope="module", params=["pairs", pytest.param("every", marks=pytest.mark.slow)])
def rendered(template, tmp_path_factory, request):
    root, projects = tmp_path_factory.mktemp("all"), []
    choices = PAIRS if request.param == "pairs" else EVERY
    for index, (platform, version, ci, example) in enumerate(choices):
        answers = platform | {"spark_version": version, "ci": ci, "example": example}
        answers["package_name"] = NAMES[index % len(NAMES)]
        projects.append((answers, render(template, root / str(index), **answers)))
    return Project(root), projects


def test_the_quick_choices_hold_every_pair_of_answers():
    def pairs(choices):
        return {pair for choice in choices for pair in combinations(enumerate(map(str, choice)), 2)}

    assert pairs(PAIRS) == pairs(EVERY)


def test_all_pass_ruff_untouched(rendered):
    rendered[0].run("ruff check --no-cache && ruff format --no-cache --check")


def test_all_pin_the_tables_pair_and_keep_pyspark_out_of_a_databricks_wheel(rendered):
    for answers, project in rendered[1]:
        stack, toml = (
            STACKS[answers["spark_version"]],
            tomllib.loads(project.read("pyproject.toml")),
        )
        pins = [f"pyspark=={stack['pyspark']}", f"delta-spark=={stack['delta']}"]
        if answers["platform"] == "spark":
            assert toml["project"]["dependencies"] == pins
        else:
            assert toml["project"]["dependencies"] == []
            assert toml["dependency-groups"]["local"][:2] == pins


@pytest.mark.parametrize("ci", CI_FILES)
def test_each_ci_file_passes_its_schema_and_runs_the_same_commands(rendered, ci):
    name, schema = CI_FILES[ci]
    distinct = {}
    for answers, project in rendered[1]:
        assert (project.path / name).exists() == (answers["ci"] == ci)
        if answers["ci"] == ci:
            text = project.read(name)
            distinct[text] = str(project.path / name)
            commands = list(QUESTIONS["checks"]["default"])
            assert ("databricks bundle" in text) == (answers["platform"] == "databricks")
            if answers["platform"] == "databricks":
                commands += [c for cs in QUESTIONS["deployments"]["default"].values() for c in cs]
            places = [text.index(f" {command}\n") for command in commands]
            assert places == sorted(places)
    files = " ".join(distinct.values())
    rendered[0].run(f"check-jsonschema --builtin-schema vendor.{schema} {files}")
    if ci == "github":
        rendered[0].run(f"zizmor --offline {files}")


def test_the_pre_commit_configuration_is_valid(rendered):
    rendered[1][0][1].run("pre-commit validate-config .pre-commit-config.yaml")


def test_each_bundles_jobs_are_valid_and_refer_only_to_what_exists(rendered):
    for answers, project in rendered[1]:
        files = [*project.path.glob("databricks.yml"), *project.path.glob("resources/*.yml")]
        assert len(files) == (answers["platform"] == "databricks") * (1 + answers["example"])
        for file in files:
            bundle = yaml.safe_load(project.read("databricks.yml"))
            assert list(bundle["targets"]) == ["dev", "staging", "prod"]
            assert set(re.findall(r"\$\{var\.(\w+)", file.read_text())) <= set(bundle["variables"])
            [job] = yaml.safe_load(file.read_text())["resources"]["jobs"].values()
            for cluster in job.get("job_clusters", []):
                cluster["new_cluster"] = bundle["variables"]["cluster"]["default"]
            job = Job.from_dict(job)
            assert job.timeout_seconds
            assert job.email_notifications.on_failure

            [task] = job.tasks
            package = tomllib.loads(project.read("pyproject.toml"))["project"]
            assert task.python_wheel_task.entry_point in package["scripts"]
            assert task.python_wheel_task.package_name == package["name"].replace("-", "_")
            if answers["databricks_compute"] == "serverless":
                assert [task.environment_key] == [e.environment_key for e in job.environments]
            else:
                assert [task.job_cluster_key] == [c.job_cluster_key for c in job.job_clusters]
