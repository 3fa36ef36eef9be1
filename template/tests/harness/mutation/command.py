"""`pytest --mutate`: changes a copy of the transforms, and lists what no unit test notices."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

# What a test reports when the JVM has gone.
LOST_JVM = re.compile("Py4JNetworkError|ConnectionRefusedError|Py4JError:|OutOfMemoryError")
BROKEN = "The tests now fail with no mutant, so they have judged none."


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
        from .changes import mutants
    except ModuleNotFoundError as error:
        raise pytest.UsageError("Run it as: uv run --group mutation pytest --mutate") from error

    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    started = time.monotonic()
    _check_tests_pass(tests, copy, "The tests must pass before they judge mutants.")
    limit = 60 + 5 * (time.monotonic() - started)
    changes = [(file, *mutant) for file in files for mutant in mutants(file.read_text("utf-8-sig"))]
    if not changes:
        raise pytest.UsageError("Found nothing to change, so there is nothing to notice.")
    print(f"Trying {len(changes)} mutants.", flush=True)
    survivors = 0
    for file, line, code in changes:
        if not _is_noticed(tests, copy, copy / file.relative_to(source), code, limit):
            survivors += 1
            changed = code.split("\n")[line - 1].strip()
            print(f"{os.path.relpath(file)}:{line}: unnoticed: {changed}", flush=True)
    _check_tests_pass(tests, copy, BROKEN)
    print(f"{len(changes) - survivors} of {len(changes)} mutants were noticed.")
    return 1 if survivors else 0


def _is_noticed(tests: list[str], copy: Path, target: Path, code: str, limit: float) -> bool:
    original = target.read_bytes()
    for _ in range(2):
        target.write_text(code, "utf-8")
        try:
            run = _run(tests, copy, limit)
            status, said = run.returncode, run.stdout
        except subprocess.TimeoutExpired:
            status, said = None, ""
        target.write_bytes(original)
        if status == pytest.ExitCode.OK:
            return False
        if status == pytest.ExitCode.TESTS_FAILED and not LOST_JVM.search(said):
            return True
        if status == pytest.ExitCode.INTERRUPTED and "during collection" in said:
            return True
        # A hang or a crash is the mutant's doing only if it comes with the mutant alone, and twice.
        _check_tests_pass(tests, copy, BROKEN)
    return True


def _check_tests_pass(tests: list[str], copy: Path, otherwise: str) -> None:
    if (unchanged := _run(tests, copy, seconds=None)).returncode:
        raise pytest.UsageError(f"{otherwise}\n{unchanged.stdout}")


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
