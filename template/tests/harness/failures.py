"""A Spark failure reported as one line of cause and the user's own lines."""

import re
import traceback
from collections.abc import Generator
from pathlib import Path

import pytest

from .causes import cause_of, from_spark
from .engines import RUN

HARNESS = Path(__file__).parent
FIRST_WITHOUT_DELTA = pytest.StashKey[pytest.Item]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--java-stack", action="store_true", help="show Spark's errors in full")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    error = call.excinfo.value if call.excinfo else None
    if not error or not report.failed or item.config.getoption("java_stack"):
        return report
    run = item.config.stash[RUN]
    problem = run.engine.delta_problem if run.has_started else ""
    if problem and re.search("Delta is not|source: delta|delta.DefaultSource|`delta`", str(error)):
        is_first = item.config.stash.setdefault(FIRST_WITHOUT_DELTA, item) is item
        report.longrepr = problem if is_first else "No Delta: see above."
    elif from_spark(error) or type(error).__name__ == "InputError":
        lines = [
            f"{Path(frame.filename).relative_to(item.config.rootpath)}:{frame.lineno}: {frame.line}"
            for frame in traceback.extract_tb(error.__traceback__)
            if _is_users(Path(frame.filename), item.config.rootpath)
        ]
        lines = list(dict.fromkeys(lines))
        notes = getattr(error, "__notes__", [])  # Hypothesis puts its example here.
        # The cause comes first, as pytest's short summary shows only that line.
        report.longrepr = "\n".join([cause_of(error), *lines, *notes, "(--java-stack shows more)"])
    return report


def _is_users(file: Path, root: Path) -> bool:
    is_library = "site-packages" in file.parts or file.is_relative_to(HARNESS)
    return file.is_relative_to(root) and not is_library
