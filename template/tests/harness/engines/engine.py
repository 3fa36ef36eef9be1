"""What the fixtures ask of an engine."""

from pathlib import Path
from typing import NamedTuple, Protocol

from pyspark.sql import SparkSession


class Stored(NamedTuple):
    """Something in a catalog. `kind` is its word in a DROP statement."""

    kind: str
    name: tuple[str, ...]


class Engine(Protocol):
    delta_problem: str
    sees_local_files: bool

    def session(self) -> SparkSession: ...

    def new_table(self) -> str | Path: ...

    def own_schemas(self, spark: SparkSession) -> list[tuple[str, str]]:
        """The catalog and name of each schema in which nobody but the tests writes."""

    def drop(self, spark: SparkSession, stored: Stored) -> None: ...

    def stop(self, clean: bool) -> None: ...


def in_sql(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)
