import re
import signal

import pytest

from tests.projects import ROOT, copy_template, render

collect_ignore = ["contract"]  # These run inside a rendered project.

# A shell's background job starts with SIGINT ignored, and would hand that on to every command.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return copy_template(tmp_path_factory.mktemp("template"))


@pytest.fixture(scope="session")
def new_project(template, tmp_path_factory):
    """Render, install and commit a project."""

    def build(folder="project", **answers):
        project = render(template, tmp_path_factory.mktemp("render") / folder, **answers)
        project.run("uv sync -q")
        return project.commit()

    return build


@pytest.fixture(scope="session")
def code_blocks():
    """The fenced blocks of one language in one of this repository's pages."""
    return lambda page, language: re.findall(
        rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
