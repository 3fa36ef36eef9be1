"""The engines that others may be using too: `sc://...` and `databricks`."""

import os
import socket
from contextlib import suppress
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from ..project import lakehouse
from .engine import Stored, in_sql


class RemoteEngine:
    """Tests get a scratch schema as their current one, and it is dropped afterwards."""

    delta_problem = ""

    def __init__(self, name: str, catalog: str | None) -> None:
        self.name, self.catalog = name, catalog
        self._scratch: list[tuple[str, str]] = []
        self.sees_local_files = urlsplit(name).hostname in ("localhost", "127.0.0.1", "::1")

    def session(self) -> SparkSession:
        try:
            if self.name != "databricks":
                url = urlsplit(self.name)  # The client would retry a wrong address for minutes.
                socket.create_connection((url.hostname, url.port or 15002), timeout=10).close()
                os.environ["SPARK_REMOTE"] = self.name
            self._spark = lakehouse.get_spark()
            if self.name != "databricks":
                self.catalog = self.catalog or self._spark.catalog.currentCatalog()
            self._use_scratch_schema()
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            problem = f"Cannot run tests on {self.name.partition(';')[0]}: {cause}"
            raise lakehouse.SetupError(problem) from error
        return self._spark

    def _use_scratch_schema(self) -> None:
        if self.catalog:
            schema = self.catalog, f"pytest_{uuid4().hex}"
            self._spark.sql(f"CREATE SCHEMA {in_sql(*schema)}")
            self._scratch.append(schema)
            self._spark.sql(f"USE {in_sql(*schema)}")
        else:
            with suppress(AnalysisException):  # Read-only, so that a stray saveAsTable fails too.
                self._spark.sql("USE system.information_schema")

    def own_schemas(self, spark: SparkSession) -> list[tuple[str, str]]:
        return self._scratch

    def drop(self, spark: SparkSession, stored: Stored) -> None:
        spark.sql(f"DROP {stored.kind} IF EXISTS {in_sql(*stored.name)}")

    def new_table(self) -> str:
        if not self._scratch:
            message = "This test writes. Name a catalog for tests with --test-catalog."
            pytest.fail(message, pytrace=False)
        return in_sql(*self._scratch[0], f"table_{uuid4().hex}")

    def stop(self, clean: bool) -> None:
        for schema in self._scratch:
            self._spark.sql(f"DROP SCHEMA IF EXISTS {in_sql(*schema)} CASCADE")
