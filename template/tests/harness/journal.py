"""Undoing functions and variables over Spark Connect, which cannot list or copy them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pytest
from pyspark.sql import SparkSession

LEADING_COMMENTS = r"(?is)(?:\s|--[^\n]*|/\*.*?\*/)*+"
DEFINES = re.compile(
    rf"{LEADING_COMMENTS}(DECLARE|SET\s+VAR|(CREATE|DROP)\s+(OR\s+REPLACE\s+)?TEMP\w*\s+(FUNC|VAR))"
)
DECLARES = re.compile(
    rf"{LEADING_COMMENTS}DECLARE\s+(?:OR\s+REPLACE\s+)?(?:VAR(?:IABLE)?\s+)?([\w.`]+(?:\s*,\s*[\w.`]+)*)"
)


class Journal:
    """Keeps each call that defines one. After a test that made any, it repeats the earlier ones."""

    def __init__(self, spark: SparkSession, patch: pytest.MonkeyPatch) -> None:
        self._sql = spark.sql
        self._calls: list[Callable[[], object]] = []
        self._variables: set[str] = set()
        patch.setattr(spark, "sql", self._run_and_keep)
        for registration in (type(spark.udf), type(spark.udtf)):
            patch.setattr(registration, "register", self._keeping(registration.register))

    @contextmanager
    def undoing(self) -> Iterator[None]:
        kept = len(self._calls)
        yield
        if len(self._calls) == kept:
            return
        del self._calls[kept:]
        for name in self._variables:
            self._sql(f"DROP TEMPORARY VARIABLE IF EXISTS {name}")
        for [name] in self._sql("SHOW USER FUNCTIONS").collect():
            if "." not in name:
                self._sql(f"DROP TEMPORARY FUNCTION `{name}`")
        for call in self._calls:
            call()

    def _run_and_keep(self, sqlQuery: str, *args: Any, **kwargs: Any) -> Any:
        run = self._keeping(self._sql) if DEFINES.match(sqlQuery) else self._sql
        result = run(sqlQuery, *args, **kwargs)
        if declared := DECLARES.match(sqlQuery):
            self._variables.update(declared[1].split(","))
        return result

    def _keeping(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            self._calls.append(partial(function, *args, **kwargs))
            return result

        return call
