"""A project made from the first release loses no work in an update, however it is kept."""

import re
import shutil
import tomllib

import pytest
import yaml

from tests.projects import FIRST_RELEASE, Project, move_on, released_template

UPDATE = "copier update --defaults"
LAKEHOUSE = "src/my_pipeline/lakehouse"
# What `uv run pytest` does first, without the wait for an install.
LAYOUT = (
    "python -c \"import runpy; runpy.run_path('tests/harness/fixtures/layout.py')"
    "['pytest_load_initial_conftests']()\""
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    move_on(source := released_template(tmp_path_factory.mktemp("released") / "source"))
    return source


@pytest.fixture(scope="module")
def made(source, tmp_path_factory):
    folder = Project(tmp_path_factory.mktemp("made"))
    for name, ref in {"released": FIRST_RELEASE, "fresh": "HEAD"}.items():
        folder.run(f"copier copy -l -r {ref} -d platform=databricks {source.path} {name}")
    return folder.path


@pytest.fixture
def copy(made, tmp_path):
    def copy(age, folder="project"):
        return Project(shutil.copytree(made / age, tmp_path / folder))

    return copy


@pytest.fixture
def git_settings(tmp_path):
    """The user's own settings, as the variable that points git to them."""

    def write(text):
        (tmp_path / "gitconfig").write_text(text)
        return {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}

    return write


def conflicts(project):
    return project.run("git grep -l '^<<<<<<< ' || true").split()


def test_an_unedited_project_ends_as_a_fresh_one_but_for_the_users_files(copy):
    project, fresh = copy("released").commit(), copy("fresh", "fresh").commit().files()
    before = project.files()
    assert not [name for name, text in fresh.items() if text.startswith("# Moved")]

    message = project.run(UPDATE)
    project.run(LAYOUT)
    project.run(re.search("git grep .*", message)[0])

    def templates(files):
        users = r"README|\.devc|resou|src/\w+/(jobs|transforms/[^v])|tests/(c|i|unit/test_(c|pr|r))"
        return {name: text for name, text in files.items() if not re.match(users, name)}

    after = project.commit().files()
    assert templates(after) == templates(fresh)
    assert all(after[name] == before[name] for name in before.keys() - templates(before).keys())


@pytest.mark.parametrize("style", ["inline", pytest.param("rej", marks=pytest.mark.slow)])
def test_an_edit_to_a_file_that_moved_is_kept_and_stops_the_tests(copy, style):
    project = copy("released")
    edited = [f"{LAKEHOUSE}/merge.py", "tests/harness/engines.py"]
    for name in edited:
        project.write(name, project.read(name) + "OURS = 1\n")
    project.replace("tests/harness/jvm.py", "Xmn256m", "Xmn512m")
    project.write(f"{LAKEHOUSE}/storage.py", "MINE = 1\n")
    project.commit().run(f"{UPDATE} --conflict {style}")

    output = project.commit().run(LAYOUT, fails=True)
    for name in (f"{name}.rej" if style == "rej" else name for name in edited):
        assert "OURS = 1" in project.read(name)
        assert f"{name} holds edits" in output
    assert f"{LAKEHOUSE}/storage/ hides the module {LAKEHOUSE}/storage.py" in output
    assert "Xmn512m" in project.run("cat tests/harness/jvm.py*")


@pytest.mark.parametrize("age", ["released", pytest.param("fresh", marks=pytest.mark.slow)])
def test_line_ends_and_whitespace_rules_cause_no_conflict(copy, git_settings, tmp_path, age):
    origin = copy(age, "origin")
    (origin.path / "data/windows.csv").write_bytes(b"a,b \r\n1,2\r\n")
    (origin.path / "notes.txt").write_bytes(b"a note \r\n")
    settings = git_settings("[core]\nautocrlf = true\n[apply]\nwhitespace = error\n")
    origin.commit().run("git clone -q . ../clone", **settings)
    project = Project(tmp_path / "clone", settings)
    project.run("uv add -q --frozen packaging")
    project.commit().run(f"{UPDATE} -d spark_version=4.0")

    assert conflicts(project) == []
    settings = tomllib.loads(project.read("pyproject.toml"))
    assert settings["project"]["dependencies"] == ["packaging"]
    assert "pyspark==4.0.5" in settings["dependency-groups"]["local"]
    project.commit().run("git clone -q . ../again")
    for name in ("data/windows.csv", "data/sample/orders/2026-03-01.csv"):
        assert (tmp_path / "again" / name).read_bytes() == (origin.path / name).read_bytes()


@pytest.mark.parametrize("age", ["released", pytest.param("fresh", marks=pytest.mark.slow)])
def test_what_a_wider_rule_ignores_is_tracked_and_kept(copy, git_settings, tmp_path, age):
    (tmp_path / "ignore").write_text(".devcontainer/\n")
    project = copy(age)
    project.env |= git_settings(f"[core]\nexcludesFile = {tmp_path}/ignore\n")
    project.write(".gitignore", project.read(".gitignore") + "lakehouse/\n")
    project.replace(".devcontainer/devcontainer.json", "bookworm", "trixie")
    project.write("README.md", "Ours\n")
    project.commit().run(f"{UPDATE} -d spark_version=3.5")

    assert conflicts(project) == []
    files, fresh = project.commit().files(), copy("fresh", "fresh").commit().files()
    assert "trixie" in files[".devcontainer/devcontainer.json"]
    assert files["README.md"] == "Ours\n"
    assert "| 3.5.10 |" in files["manual/README.md"]
    assert {name for name in fresh if name.startswith(LAKEHOUSE)} <= files.keys()


def test_the_clients_pin_moves_past_packages_added_beside_it(copy):
    project = copy("fresh")
    project.run("uv add -q --frozen --group databricks azure-identity zstandard")
    project.commit().run(f"{UPDATE} -d spark_version=4.2")
    group = tomllib.loads(project.read("pyproject.toml"))["dependency-groups"]["databricks"]
    assert sorted(group) == ["azure-identity", "databricks-connect==19.3.*", "zstandard"]


def test_a_project_in_a_sub_folder_is_told_how_to_reach_its_ci(source, copy, tmp_path):
    folder = "teams/R&D's data"
    project, repository = copy("released", f"repository/{folder}"), Project(tmp_path / "repository")
    repository.commit()
    project.run(re.search("mkdir .*", project.run(UPDATE))[0])

    workflow = yaml.safe_load(repository.read(".github/workflows/my_pipeline.yml"))
    assert workflow["env"] == {"PROJECT_DIR": folder}
    for job in workflow["jobs"].values():
        assert job["defaults"]["run"]["working-directory"] == "${{ env.PROJECT_DIR }}"
    project.run(next(step["run"] for step in workflow["jobs"]["test"]["steps"] if "run" in step))

    for ci, advice in {
        "gitlab": '"new/gitlab/.gitlab-ci.yml"',
        "azure": 'DIR: "new/azure"',
    }.items():
        assert advice in repository.run(f"copier copy -l -d ci={ci} {source.path} new/{ci}")
    assert "CI service" not in Project(tmp_path).run(f"copier copy -l {source.path} alone")
