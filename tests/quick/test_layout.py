"""The rooms of a project, and its manual."""

import ast
import re
from importlib.util import resolve_name

import pytest

from tests.projects import ROOT, render

# Each part, with the parts that it may import.
BELOW = ["lakehouse.errors", "transforms.versions"]
STORAGE = [*BELOW, "lakehouse.startup", "lakehouse.storage"]
ROOMS = [*STORAGE, "lakehouse.reading", "lakehouse.writing"]
TUNING = ["harness.settings", "harness.jvm", "harness.internals", "harness.project"]
MAY_IMPORT = {
    "transforms": [],
    "jobs": ["lakehouse", "transforms.*"],
    "lakehouse": [*ROOMS, "lakehouse.feeds"],
    "lakehouse.errors": ["transforms.versions"],
    "lakehouse.dbutils": BELOW,
    "lakehouse.pytest_job": [],
    "lakehouse.startup": BELOW,
    "lakehouse.storage": BELOW,
    "lakehouse.reading": STORAGE,
    "lakehouse.writing": STORAGE,
    "lakehouse.feeds": ROOMS,
    "harness": ["harness.assertions"],
    "harness.project": ["lakehouse"],
    "harness.assertions": ["harness.internals", "harness.project"],
    "harness.engines": TUNING,
    "harness.fixtures": [*TUNING, "harness.assertions", "harness.engines"],
    "harness.mutation": ["harness.mutants"],
    **{f"harness.{name}": [] for name in ("settings", "jvm", "mutants", "internals")},
}


@pytest.fixture(scope="module")
def project(template, tmp_path_factory):
    return render(template, tmp_path_factory.mktemp("layout"), platform="databricks").commit()


@pytest.fixture(scope="module")
def modules(project):
    """Each module's syntax tree by its name, which for a package ends in __init__."""
    tops = {project.path / "src/my_pipeline": "**/*.py", project.path / "tests": "harness/**/*.py"}
    return {
        ".".join(file.relative_to(top).with_suffix("").parts): ast.parse(file.read_text("utf-8"))
        for top, pattern in tops.items()
        for file in top.glob(pattern)
    }


def imports(name, modules):
    for node in ast.walk(modules[name]):
        if isinstance(node, ast.ImportFrom):
            given = "." * node.level + (node.module or "")
            package = resolve_name(given, f"my_pipeline.{name}".rpartition(".")[0])
            for target in (f"{package}.{alias.name}" for alias in node.names):
                inner = target.removeprefix("my_pipeline.")
                is_module = inner in modules or f"{inner}.__init__" in modules
                if target != inner:
                    yield (
                        inner
                        if (is_module and not node.module) or "." not in inner
                        else inner.rpartition(".")[0]
                    )


def test_imports_run_one_way_and_through_each_parts_door(modules):
    def part_of(name):
        return max((part for part in MAY_IMPORT if f"{name}.".startswith(f"{part}.")), key=len)

    crossings = {
        (part_of(name), target)
        for name in modules.keys() - {"__init__"}
        for target in imports(name, modules)
        if part_of(target) != part_of(name)
    }
    assert ("lakehouse.feeds", "lakehouse.writing") in crossings
    for part, target in crossings:
        assert any(re.fullmatch(allowed, target) for allowed in MAY_IMPORT[part]), (part, target)


def attributes(tree):
    return {(ast.unparse(n.value), n.attr) for n in ast.walk(tree) if isinstance(n, ast.Attribute)}


def test_the_harness_uses_only_lakehouses_door_and_its_start_up_room(modules):
    door = ast.literal_eval(modules["lakehouse.__init__"].body[-1].value)
    harness = [tree for name, tree in modules.items() if name.startswith("harness")]
    used = {name for tree in harness for owner, name in attributes(tree) if owner == "lakehouse"}
    assert used - set(door) == {"startup", "__name__"}


def test_one_module_holds_every_private_api(modules):
    def is_private(owner, name):
        return re.fullmatch(r"_[a-z]\w*|org", name) and owner not in ("self", "super()")

    users = [
        name for name, tree in modules.items() if any(is_private(*a) for a in attributes(tree))
    ]
    assert users == ["harness.internals"]


def test_the_templates_files_fold_away_and_the_users_do_not(project):
    marks = project.run("git ls-files | git check-attr --stdin linguist-generated").splitlines()
    shown = {line.split(":")[0] for line in marks if not line.endswith(": set")}
    assert not [name for name in shown if re.search("lakehouse/|harness/|manual/|versions", name)]
    assert {"src/my_pipeline/jobs/orders.py", "tests/conftest.py", "pyproject.toml"} <= shown


def test_the_manual_is_the_repositorys_own_pages_and_no_link_leads_nowhere(project):
    page = (ROOT / "docs/reference.md").read_text("utf-8").replace("<package>", "my_pipeline")
    assert project.read("manual/reference.md") == page.replace("../CHANGELOG", "changelog")
    pages = [
        *project.path.glob("*.md"),
        *project.path.glob("manual/*"),
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/*"),
    ]
    for page in pages:
        for file, anchor in re.findall(
            r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            text = (page.parent / file if file else page).read_text("utf-8")
            headings = re.findall("^#+ (.*)", text.lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (page, file, anchor)
