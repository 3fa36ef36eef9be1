import pytest

from tests.projects import CHECKS, Project, copy_template, render

PACKAGE = "template/src/{{package_name}}"
EXAMPLE = "{%% if example %%}%s{%% endif %%}"
UPDATE = "copier update --defaults"


@pytest.fixture
def source(tmp_path):
    return copy_template(tmp_path / "source").commit()


@pytest.fixture
def project(source, tmp_path):
    return render(source, tmp_path / "my [project]").commit()


def is_users(name):
    templates = (
        "/lakehouse/",
        "versions.py",
        "/harness/",
        "/merge/",
        "test_purity",
        "test_feeds",
        ".gitignore",
    )
    users = ("src/", "tests/", "data/", "README.md", ".devcontainer/")
    return name.startswith(users) and not any(t in name for t in templates)


@pytest.mark.parametrize(
    ("scheme", "tagged"), [("", False), pytest.param("git+file://", True, marks=pytest.mark.slow)]
)
def test_an_update_brings_each_of_the_templates_files_and_none_of_the_users(
    source, tmp_path, scheme, tagged
):
    def copy(name):
        Project(tmp_path).run(f"copier copy --defaults {scheme}{source.path} {name}")
        return Project(tmp_path / name).commit()

    source.run("git tag v1.0.0" if tagged else "true")
    project = copy("old")
    before = project.files()
    for file in (source.path / "template").rglob("*"):
        if file.is_file():
            file.write_text(file.read_text(encoding="utf-8") + "\n# moved on\n", encoding="utf-8")
    source.write("template/tests/harness/new.py", "")
    source.commit().run("git tag v1.1.0" if tagged else "true")

    project.run(UPDATE)

    fresh = copy("fresh").files()
    assert all(fresh[name] != before[name] for name in before)
    assert project.commit().files() == {n: before[n] if is_users(n) else fresh[n] for n in fresh}


def test_both_sides_changes_survive(source, project):
    project.run("rm -r tests/integration tests/unit/test_properties.py")
    project.replace("src/my_pipeline/transforms/orders.py", "to revenue", "to our revenue")
    project.write(
        "tests/unit/test_mine.py", "def test_mine(spark):\n    assert spark.range(2).count() == 2\n"
    )
    project.replace("pyproject.toml", "with them.\n", 'with them.\n    "packaging",\n')
    project.replace("src/my_pipeline/lakehouse/writing/upsert.py", "ATTEMPTS = 8", "ATTEMPTS = 9")
    project.write("uv.lock", "")
    mine = {name: text for name, text in project.commit().files().items() if is_users(name)}

    source.replace("copier.yml", "pyspark: 4.2.0, delta: 4.4.1", "pyspark: 4.2.0.0, delta: 4.4.1.0")
    source.replace(f"{PACKAGE}/lakehouse/writing/upsert.py", "Created the table", "Made the table")
    source.replace(f"template/tests/unit/{EXAMPLE % 'test_properties.py'}.jinja", "Few", "Some")
    orders = source.path / PACKAGE / "transforms" / (EXAMPLE % "orders.py")
    orders.rename(orders.with_name("renamed.py"))
    source.commit()
    project.run(UPDATE)

    files = project.commit().files()
    assert {name: text for name, text in files.items() if is_users(name)} == mine
    assert all(text in files["pyproject.toml"] for text in ('"packaging"', "pyspark==4.2.0.0"))
    assert all(
        text in files["src/my_pipeline/lakehouse/writing/upsert.py"] for text in ("= 9", "Made the")
    )
    assert files["uv.lock"] == ""
    project.run(CHECKS[0])


@pytest.mark.parametrize("style", ["inline", pytest.param("rej", marks=pytest.mark.slow)])
def test_a_conflict_fails_the_generated_ci(source, project, style):
    project.replace("pyproject.toml", "line-length = 100", "line-length = 110")
    source.replace("template/pyproject.toml.jinja", "line-length = 100", "line-length = 120")
    source.commit()
    project.commit().run(CHECKS[0])
    project.run(f"{UPDATE} --conflict {style}")
    assert "pyproject.toml" in project.commit().run(CHECKS[0], fails=True)


def test_a_rename_is_refused_and_its_remedy_works(project):
    assert "git mv" in project.run(f"{UPDATE} -d package_name=shop", fails=True)
    assert project.run("git status --porcelain") == ""

    project.run("git mv src/my_pipeline src/shop")
    for name, text in project.files().items():
        project.write(name, text.replace("my_pipeline", "shop"))
    project.commit().run(UPDATE)
    assert project.run("ls src").split() == ["shop"]


def test_the_example_cannot_be_turned_on_and_stays_when_turned_off(project):
    mine = {name: text for name, text in project.files().items() if is_users(name)}
    project.run(f"{UPDATE} -d example=false")
    assert mine.items() <= project.commit().files().items()
    assert "fresh project" in project.run(f"{UPDATE} -d example=true", fails=True)


@pytest.mark.slow
def test_a_new_platform_and_ci_equal_a_fresh_copy_after_the_messages_command(
    source, project, tmp_path
):
    before = project.files()
    message = project.run(f"{UPDATE} -d platform=databricks -d ci=gitlab")
    [command] = [line for line in message.splitlines() if "copier recopy" in line]
    project.commit().run(command.replace("uvx ", ""))

    answers = {"platform": "databricks", "ci": "gitlab", "spark_version": "4.2"}
    fresh = render(source, tmp_path / "fresh", **answers).commit().files()
    assert project.commit().files() == fresh | {"README.md": before["README.md"]}
    project.run(f"{UPDATE} -d platform=spark -d ci=github")
    assert project.commit().files() == before | {
        "resources/orders.yml": fresh["resources/orders.yml"]
    }
