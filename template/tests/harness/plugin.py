"""The options and the fixtures."""

import logging
import os
import re
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest
from pyspark.sql import SparkSession

from .engines import PROBLEM, RUN, Run, give_up

SPARK_TEST = re.compile(rb"def test\w*\([^)]*\bspark\b")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("spark").addoption
    add(
        "--spark",
        default="local",
        metavar="ENGINE",
        help="local (default), warm, stock, connect, databricks or an sc:// address",
    )
    add("--spark-stop", action="store_true", help="stop the warm engines and exit")
    add(
        "--test-catalog",
        default=os.environ.get("TEST_CATALOG"),
        help="the catalog in which a remote engine makes its scratch schema",
    )


@pytest.fixture(scope="session")
def spark(pytestconfig: pytest.Config) -> SparkSession:
    """One SparkSession for the run. What a test sets or creates does not reach the next."""
    return pytestconfig.stash[RUN].spark


@pytest.fixture(scope="session")
def new_table(spark: SparkSession, pytestconfig: pytest.Config) -> Callable[[], str | Path]:
    """Call it for the place of a table that does not exist yet, and will be cleaned up."""
    engine = pytestconfig.stash[RUN].engine
    if engine.delta_problem:
        raise RuntimeError("Delta is not available.")
    return engine.new_table


@pytest.fixture(autouse=True)
def _isolate(request: pytest.FixtureRequest) -> Iterator[None]:
    """Wider fixtures are set up before this one, so what they made stays."""
    with request.config.stash[RUN].isolating():
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    early_config.stash[RUN] = Run(early_config)
    # pyspark turns timestamps into Python's local time, and logs errors that it also raises.
    os.environ["TZ"] = "UTC"
    time.tzset()
    os.environ["PYARROW_IGNORE_TIMEZONE"] = "1"  # Or pyspark.testing warns, then sets it.
    for logger in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        logging.getLogger(logger).disabled = True


def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if config.getoption("spark_stop"):
        from .warm import stop_all

        print(f"Warm engines stopped: {stop_all()}")
        return 0
    return None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "local_files: Spark must see this machine's files")


def pytest_sessionstart(session: pytest.Session) -> None:
    session.config.stash[RUN].check_choice()


def pytest_collectstart(collector: pytest.Collector) -> None:
    """Where a test is sure to want Spark, let the JVM start while the tests' modules load."""
    from .project import lakehouse

    config, run = collector.config, collector.config.stash[RUN]
    filters = ("keyword", "markexpr", "deselect", "lf", "collectonly")
    is_filtered = any(config.getoption(name, None) for name in filters) or "::" in str(config.args)
    if isinstance(collector, pytest.Module) and not is_filtered and not run.has_started:
        with suppress(lakehouse.SetupError):  # It is reported once the tests are known.
            if SPARK_TEST.search(collector.path.read_bytes()):
                _ = run.engine


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    config, run = session.config, session.config.stash[RUN]
    wants_spark = any("spark" in getattr(item, "fixturenames", ()) for item in session.items)
    if wants_spark and not config.getoption("collectonly"):
        with run.starting():
            _ = run.engine


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if problem := getattr(node, "workeroutput", {}).get(PROBLEM):
        give_up(problem)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    is_workspace = collection_path == Path(__file__).parents[1] / "workspace"
    return True if is_workspace and config.stash[RUN].name != "databricks" else None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    run = config.stash[RUN]
    if not run.is_local and not run.engine.sees_local_files:
        local = [item for item in items if item.get_closest_marker("local_files")]
        config.hook.pytest_deselected(items=local)
        items[:] = [item for item in items if item not in local]


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> Generator[None, object, object]:
    is_users = fixturedef.argname == "spark" and fixturedef.func.__module__ != __name__
    if not is_users or "spark" in fixturedef.argnames:
        return (yield)
    message = f"The `spark` fixture in {fixturedef.func.__code__.co_filename} hides the harness's."
    warnings.warn(f"{message} Delete it to get Delta, --spark and the tuning.", stacklevel=1)
    with request.config.stash[RUN].not_sharing():
        return (yield)


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    # A failure to collect also counts as an interruption, but leaves Spark untouched.
    stopped_midway = exitstatus == pytest.ExitCode.INTERRUPTED and session.testscollected > 0
    session.config.stash[RUN].stop(clean=not stopped_midway)
