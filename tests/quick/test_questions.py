import json
import tomllib

import pytest
import yaml

from tests.projects import Project, render


@pytest.mark.parametrize(
    "text", ['Sales: "EU" \\ café #2 🎉', "\"\"\" ''' {{ x }} {% y %}", "null", "a\tb\x7f"]
)
def test_free_text_stays_text(template, tmp_path, text):
    project = render(template, tmp_path, project_name=text, description=text, package_name="shop")
    assert tomllib.loads(project.read("pyproject.toml"))["project"]["description"] == text
    assert json.loads(project.read(".devcontainer/devcontainer.json"))["name"] == text
    answers = yaml.safe_load(project.read(".copier-answers.yml"))
    assert answers["project_name"] == answers["description"] == text
    assert project.read("README.md").startswith(f"# {text}\n\n{text}\n")


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ({"package_name": "2fast"}, "Start with a letter"),
        ({"package_name": "my-shop"}, "letters, digits and _"),
        ({"package_name": "shop\n"}, "letters, digits and _"),
        ({"package_name": "x" * 41}, "at most 40"),
        ({"package_name": "class"}, "keyword"),
        ({"package_name": "json"}, "standard library"),
        ({"package_name": "delta"}, "shadow"),
        ({"package_name": "harness"}, "shadow"),
        ({"project_name": " "}, "Give a name"),
        ({"description": "a\nb"}, "one line"),
        ({"platform": "databricks", "spark_version": "3.4"}, "Invalid choice"),
    ],
)
def test_a_bad_answer_is_refused_with_the_reason(template, tmp_path, answers, reason):
    with pytest.raises(ValueError, match=reason):
        render(template, tmp_path, **answers)


@pytest.mark.parametrize(
    ("project_name", "package"),
    [
        ("Données 2027", "donnees_2027"),
        ("2fast", "pipeline_2fast"),
        ("Delta", "pipeline_delta"),
        ("東京", "pipeline"),
        ("abc " * 20, "abc_" * 9 + "abc"),
    ],
)
def test_any_project_name_gives_a_usable_package(template, tmp_path, project_name, package):
    render(template, tmp_path, project_name=project_name)
    assert [folder.name for folder in (tmp_path / "src").iterdir()] == [package]


def test_a_module_that_a_new_folder_would_hide_stops_the_copy(template, tmp_path):
    project = Project(tmp_path / "my [shop]")
    project.write("src/shop/transforms.py", "")
    with pytest.raises(ValueError, match=r"would hide transforms\.py in src/shop"):
        render(template, project.path, package_name="shop")
    assert [path.name for path in project.path.rglob("*")] == ["src", "shop", "transforms.py"]
