"""Rendering projects and running commands in them, for the tests and the benchmarks."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import copier
import yaml

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "2615bbf"
GIT = "git -c user.name=Test -c user.email=test@example.invalid"
# The commands of the generated CI.
CHECKS = yaml.safe_load((ROOT / "copier.yml").read_text(encoding="utf-8"))["checks"]["default"]
# Ours, and none of a rendered project's business.
NOT_INHERITED = (
    *("VIRTUAL_ENV", "UV_PYTHON=", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "PYTEST_", "GIT_"),
    *("DATABRICKS_", "SPARK_", "PYSPARK_", "TEST_CATALOG", "FORCE_COLOR", "PY_COLORS", "COLUMNS"),
)


@dataclass
class Project:
    path: Path
    # With CI set, a run leaves no process behind to make a class archive.
    env: dict[str, str | None] = field(default_factory=lambda: {"CI": "true"})

    def variables(self, **env: str | None) -> dict[str, str]:
        inherited = {k: v for k, v in os.environ.items() if not f"{k}=".startswith(NOT_INHERITED)}
        return {k: v for k, v in (inherited | self.env | env).items() if v is not None}

    def start(self, command: str, **env: str | None) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            ["/bin/bash", "-ec", command],
            cwd=self.path,
            env=self.variables(**env),
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def run(self, command: str, fails: bool = False, **env: str | None) -> str:
        """The command's output, once it has ended as expected."""
        process = self.start(command, **env)
        output = process.communicate()[0]
        if bool(process.returncode) != fails:
            raise AssertionError(f"`{command}` exited with {process.returncode}:\n{output}")
        return output

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def read(self, name: str) -> str:
        return (self.path / name).read_text(encoding="utf-8")

    def replace(self, name: str, old: str, new: str) -> None:
        if old not in self.read(name):
            raise AssertionError(f"{name} does not hold {old!r}")
        self.write(name, self.read(name).replace(old, new))

    def commit(self) -> "Project":
        self.run(f"git init -q && git add -A && {GIT} commit -q --allow-empty -m change")
        return self

    def files(self) -> dict[str, str]:
        names = self.run("git ls-files -z").split("\0")[:-1]
        return {name: self.read(name) for name in names}


def outcomes(output: str) -> dict[str, str]:
    """Each test's outcome by its name, from the output of `pytest -rA`."""
    found = re.findall(r"^(PASSED|FAILED|ERROR) \S+::(\S+)", output, re.MULTILINE)
    return {name: outcome for outcome, name in found}


def copy_template(folder: Path) -> Project:
    """The template as it is in the working tree, outside git, so that it can be moved on."""
    shutil.copytree(ROOT / "template", folder / "template")
    shutil.copytree(ROOT / "docs", folder / "docs", dirs_exist_ok=True)
    for name in ("copier.yml", "names.jinja", "subfolder.jinja", "CHANGELOG.md"):
        shutil.copy(ROOT / name, folder)
    return Project(folder)


def released_template(folder: Path) -> Project:
    """A clone of the first release, whose projects and stored data every later one must take."""
    Project(ROOT).run(f"git clone -q --no-checkout . {shlex.quote(str(folder))}")
    Project(folder).run(f"git checkout -q -B main {FIRST_RELEASE}")
    return Project(folder)


def move_on(template: Project) -> None:
    """Commit the working tree's template on top of an earlier one."""
    template.run("rm -r template")
    copy_template(template.path).commit()


def render(template: Project, folder: Path, **answers: Any) -> Project:
    copier.run_copy(str(template.path), folder, data=answers, defaults=True, quiet=True)
    return Project(folder)
