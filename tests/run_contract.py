"""Runs tests/contract in a fresh project. Takes a Spark line, an engine and pytest's arguments."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .projects import ROOT, copy_template, render


def main(line: str, engine: str, *arguments: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        template = copy_template(Path(scratch, "template"))
        project = render(template, Path(scratch, "project"), spark_version=line)
        shutil.copytree(ROOT / "tests/contract", project.path / "tests/contract")
        pytest = ["uv", "run", "pytest", "-o", "testpaths=tests/contract", f"--spark={engine}"]
        return subprocess.call(
            [*pytest, "-n2", "--dist=loadfile", *arguments],
            cwd=project.path,
            env=project.variables(),
        )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
