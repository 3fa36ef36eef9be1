"""`pytest --mutate`: changes a copy of the transforms, and lists what no unit test notices."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--mutate",
        nargs="?",
        const="",
        metavar="FILE",
        help="list changes to the transforms, or to one file, that no unit test notices",
    )


def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if (chosen := config.getoption("mutate")) is None:
        return None
    source = config.rootpath / "src"
    transforms = sorted(source.glob("*/transforms/**/*.py"))
    files = [Path(chosen).resolve()] if chosen else transforms
    if not all(file.is_file() and file.is_relative_to(source) for file in files):
        raise pytest.UsageError(f"--mutate is {chosen}. Expected a Python file under {source}.")
    tests = config.getoption("file_or_dir") or [str(config.rootpath / "tests" / "unit")]
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return _try_mutants(files, tests, source, Path(scratch, "src"))
    except KeyboardInterrupt:
        return pytest.ExitCode.INTERRUPTED


def _try_mutants(files: list[Path], tests: list[str], source: Path, copy: Path) -> int:
    try:
        from .mutants import mutants
    except ModuleNotFoundError as error:
        raise pytest.UsageError("Run it as: uv run --group mutation pytest --mutate") from error

    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    started = time.monotonic()
    if (unchanged := _run(tests, copy, seconds=None)).returncode:
        raise pytest.UsageError(
            f"The tests must pass before they judge mutants.\n{unchanged.stdout}"
        )
    limit = 60 + 5 * (time.monotonic() - started)
    changes = [(file, *mutant) for file in files for mutant in mutants(file.read_text("utf-8-sig"))]
    print(f"Trying {len(changes)} mutants.", flush=True)
    survivors = 0
    for file, line, code in changes:
        target = copy / file.relative_to(source)
        target.write_text(code, "utf-8")
        with suppress(subprocess.TimeoutExpired):  # An endless loop is noticed too.
            if _run(tests, copy, limit).returncode == 0:
                survivors += 1
                changed = code.split("\n")[line - 1].strip()
                print(f"{os.path.relpath(file)}:{line}: unnoticed: {changed}", flush=True)
        shutil.copy(file, target)
    print(f"{len(changes) - survivors} of {len(changes)} mutants were noticed.")
    return 1 if survivors else 0


def _run(tests: list[str], copy: Path, seconds: float | None) -> subprocess.CompletedProcess[str]:
    """The test that noticed the last mutant runs first, as it often notices the next."""
    options = ["--spark=warm", "-qx", "--ff", "-o", f"cache_dir={copy.parent}/cache"]
    return subprocess.run(
        [sys.executable, "-B", "-m", "pytest", *tests, *options],
        env=os.environ | {"PYTHONPATH": str(copy)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=seconds,
    )
