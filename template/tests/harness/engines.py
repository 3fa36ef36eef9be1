"""Choosing the engine, and its one SparkSession."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import pyspark
import pytest
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from . import internals
from .isolation import Isolation

if TYPE_CHECKING:
    from .local import LocalEngine
    from .remote import RemoteEngine

LOCAL_ENGINES = ("local", "warm", "stock", "connect")
# The key under which one of xdist's workers hands over its reason for stopping.
PROBLEM = "spark_problem"


class Run:
    """One pytest process's use of Spark. Each part starts when it is first needed."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.name: str = config.known_args_namespace.spark
        self.is_local = self.name in LOCAL_ENGINES
        self._sharing = True
        self._test: ExitStack | None = None
        build = SparkSession.Builder.getOrCreate

        def get_or_create(builder: SparkSession.Builder) -> SparkSession:
            """A process has room for one Spark, so code that builds its own is given the run's."""
            if not self._sharing:
                return build(builder)
            if unmet := _configure(self.spark, internals.builder_options(builder)):
                warnings.warn(
                    f"The tests' Spark is running, and cannot take {unmet}.", stacklevel=2
                )
            return self.spark

        self._patch = pytest.MonkeyPatch()
        self._patch.setattr(SparkSession.Builder, "getOrCreate", get_or_create)

    def check_choice(self) -> None:
        """Stop the run with one message if this environment has no such engine."""
        from .project import lakehouse

        on_databricks = lakehouse.session.on_databricks()
        try:
            lakehouse.machine.check_install()
        except lakehouse.SetupError as error:
            raise pytest.UsageError(error) from error
        if not (self.is_local or self.name == "databricks" or self.name.startswith("sc://")):
            known = ", ".join(LOCAL_ENGINES)
            raise pytest.UsageError(
                f"--spark is {self.name}. Expected {known}, databricks or sc://"
            )
        if self.name == "connect" and pyspark.__version__.startswith("3."):
            raise pytest.UsageError("Spark 3.5 ships no Connect server: --spark connect needs 4.0.")
        if self.name == "databricks" and not on_databricks:
            raise pytest.UsageError("--spark databricks needs databricks-connect: see the README.")
        if self.is_local and on_databricks:
            raise pytest.UsageError("This environment has no local Spark: add --spark databricks.")

    @cached_property
    def engine(self) -> "LocalEngine | RemoteEngine":
        if self.is_local:  # Imported late, as Databricks Connect lacks the JVM's side of pyspark.
            from .local import LocalEngine

            return LocalEngine(self.name, self.config.rootpath)
        from .remote import RemoteEngine

        return RemoteEngine(self.name, self.config.known_args_namespace.test_catalog)

    @property
    def has_started(self) -> bool:
        return "engine" in vars(self)

    @contextmanager
    def starting(self) -> Iterator[None]:
        """If this machine cannot run Spark, say so once, and not for each test."""
        from .project import lakehouse

        try:
            yield
        except lakehouse.SetupError as error:
            getattr(self.config, "workeroutput", {})[PROBLEM] = str(error)
            give_up(str(error))

    @cached_property
    def spark(self) -> SparkSession:
        with self.starting(), self.not_sharing():
            users_own = SparkSession.getActiveSession() if self.is_local else None
            spark = users_own or self.engine.session()
        self._patch.setattr(spark, "stop", lambda: None)  # A job under test may end with this.
        owner = None if users_own else self.engine  # Their catalog may be a real one.
        self._isolation = Isolation(spark, owner, self.is_local, self._patch)
        if self._test:  # It asked by way of get_spark(), and not of the fixture.
            self._test.enter_context(self._isolation.undoing())
        return spark

    @contextmanager
    def isolating(self) -> Iterator[None]:
        """Undo what one test does, whether Spark starts before it or during it."""
        if not self.is_local:
            _ = self.spark  # No test may run outside the scratch schema.
        with ExitStack() as self._test:
            if "spark" in vars(self):
                self._test.enter_context(self._isolation.undoing())
            yield
        self._test = None

    @contextmanager
    def not_sharing(self) -> Iterator[None]:
        was, self._sharing = self._sharing, False
        try:
            yield
        finally:
            self._sharing = was

    def stop(self, clean: bool) -> None:
        self._patch.undo()
        if self.has_started:
            self.engine.stop(clean)


def give_up(problem: str) -> NoReturn:
    pytest.exit(problem, returncode=pytest.ExitCode.USAGE_ERROR)


def _configure(spark: SparkSession, options: dict[str, str]) -> str:
    """Set a builder's options as a new Spark would have them, and list those that it cannot."""
    unmet = []
    for key, value in options.items():
        if key in ("spark.master", "spark.app.name"):  # --spark chooses where tests run.
            continue
        try:
            if key.startswith("spark.hadoop."):
                internals.set_hadoop_option(spark, key.removeprefix("spark.hadoop."), value)
            if spark.conf.get(key, None) != value:
                spark.conf.set(key, value)
        except PySparkException:
            unmet.append(key)  # Not its value, which may be a secret.
    return ", ".join(unmet)


RUN = pytest.StashKey[Run]()
