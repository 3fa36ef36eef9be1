"""Choosing the engine, and its one SparkSession."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import pyspark
import pytest
from pyspark.sql import SparkSession

if TYPE_CHECKING:
    from .local import LocalEngine
    from .remote import RemoteEngine

LOCAL_ENGINES = ("local", "warm", "stock", "connect")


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
            for key, value in builder._options.items():
                if self.spark.conf.isModifiable(key):
                    self.spark.conf.set(key, value)
            return self.spark

        self._patch = pytest.MonkeyPatch()
        self._patch.setattr(SparkSession.Builder, "getOrCreate", get_or_create)

    def check(self) -> None:
        """Stop the run with one message if this machine cannot start the engine."""
        from .project import lakehouse

        on_databricks = lakehouse.session.on_databricks()
        try:
            lakehouse.machine.check_install()
            if self.is_local and not on_databricks:
                lakehouse.machine.find_java()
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
        self.check()
        if self.is_local:  # Imported late, as Databricks Connect lacks the JVM's side of pyspark.
            from .local import LocalEngine

            return LocalEngine(self.name, self.config.rootpath)
        from .remote import RemoteEngine

        return RemoteEngine(self.name, self.config.known_args_namespace.test_catalog)

    @cached_property
    def spark(self) -> SparkSession:
        from .isolation import Isolation
        from .project import lakehouse

        try:
            with self.not_sharing():
                users_own = SparkSession.getActiveSession() if self.is_local else None
                spark = users_own or self.engine.session()
        except lakehouse.SetupError as error:  # Once, and not for each test.
            pytest.exit(str(error), returncode=pytest.ExitCode.USAGE_ERROR)
        self._patch.setattr(spark, "stop", lambda: None)  # A job under test may end with this.
        self._isolation = Isolation(spark, self.engine.own_schemas)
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
        if "engine" in vars(self):
            self.engine.stop(clean)


RUN = pytest.StashKey[Run]()
