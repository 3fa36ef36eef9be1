"""The engines that run on this machine: `local`, `warm`, `stock` and `connect`."""

import atexit
import logging
import os
import secrets
import shutil
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import Popen
from typing import Any
from urllib.parse import unquote, urlsplit

from pyspark.sql import SparkSession

from .. import internals
from ..project import HAS_DELTA_CONNECT, lakehouse
from ..settings import STOCK, TUNED
from . import archive
from .engine import Stored, in_sql
from .launch import Launch, start_context, start_jvm, warehouse
from .warm import WarmJvm


class LocalEngine:
    """The JVM starts in the background, while pytest collects the tests."""

    sees_local_files = True

    def __init__(self, name: str, root: Path, java: Path) -> None:
        self.name, self.delta_problem = name, ""
        self._warm: WarmJvm | None = None
        self._process: Popen[bytes] | None = None
        self._tables = Path(tempfile.mkdtemp(prefix="spark-tests-"))
        # No sooner, as a Connect client's threads would retry a dead server for minutes.
        atexit.register(self._clean_up)

        settings = lakehouse.startup.LOCAL_SETTINGS | (STOCK if name == "stock" else TUNED)
        try:
            jars = lakehouse.startup.delta_jars(connect=name == "connect" and HAS_DELTA_CONNECT)
            settings |= lakehouse.startup.DELTA_SETTINGS
        except lakehouse.SetupError as error:  # Transform tests can still run.
            jars, self.delta_problem = [], str(error)
        if name == "connect":
            self._address, server = _connect_server(with_delta=bool(jars) and HAS_DELTA_CONNECT)
            settings |= server

        launch = Launch(java, jars, tuned=name != "stock")
        usable = jars and name in ("local", "warm")
        classes = archive.find(launch) if usable else None
        options = [f"-XX:SharedArchiveFile={classes}"] if classes else []
        # A CI machine is thrown away before an archive could pay off.
        self._needs_archive = usable and not classes and "CI" not in os.environ
        self._started = ThreadPoolExecutor(1).submit(self._start, launch, options, settings, root)

    def _start(
        self, launch: Launch, options: list[str], settings: dict[str, str], root: Path
    ) -> tuple[Any, Any]:
        if self.name == "warm":
            self._warm = WarmJvm(launch, options, root)
            folder, gateway = self._warm.folder, self._warm.gateway
        else:
            folder = self._tables
            self._process, gateway = start_jvm(launch.command(*options), folder)
        self._warehouse = warehouse(folder).resolve()
        return gateway, start_context(gateway, settings, folder)

    def session(self) -> SparkSession:
        gateway, context = self._started.result()
        if self.name != "connect":
            return internals.classic_session(gateway, context, tuned=self.name != "stock")
        internals.java_session(gateway)  # The server of Spark 4.0 expects one.
        return SparkSession.builder.remote(self._address).getOrCreate()

    def own_schemas(self, spark: SparkSession) -> list[tuple[str, str]]:
        names = spark.sql("SHOW SCHEMAS IN spark_catalog").collect()
        return [("spark_catalog", name.strip("`")) for [name] in names]

    def drop(self, spark: SparkSession, stored: Stored) -> None:
        """Spark would delete its files wherever they are. This does so only in the warehouse."""
        gateway, name, folder = self._started.result()[0], in_sql(*stored.name), None
        if stored.kind == "SCHEMA":
            internals.move_schema(gateway, stored.name[1], self._warehouse / f"{stored.name[1]}.db")
            name += " CASCADE"
        elif stored.kind == "TABLE":
            uri = internals.disown_table(gateway, *stored.name[1:])
            folder = Path(unquote(urlsplit(uri).path)) if uri else None
        spark.sql(f"DROP {stored.kind} IF EXISTS {name}")
        if folder and self._warehouse in folder.resolve().parents:
            shutil.rmtree(folder, ignore_errors=True)

    def new_table(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._tables), "table")

    def stop(self, clean: bool) -> None:
        # Once pytest's handlers are gone, Py4J's threads would print that the JVM has ended.
        logging.getLogger().addHandler(logging.NullHandler())
        started = self._started.exception() is None
        if self._warm:
            self._warm.release(self._started.result()[1] if started and clean else None)
        if self._needs_archive:
            archive.make_in_background()

    def _clean_up(self) -> None:
        if self._process:
            self._process.kill()  # It holds nothing that is worth an orderly shutdown.
            self._process.communicate()
        shutil.rmtree(self._tables, ignore_errors=True)


def _connect_server(with_delta: bool) -> tuple[str, dict[str, str]]:
    """The address and settings of a Connect server on loopback, behind a secret."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port, token = unused.getsockname()[1], secrets.token_hex()
    plugins = {
        f"spark.connect.extensions.{kind.lower()}.classes": (
            f"org.apache.spark.sql.connect.delta.Delta{kind}Plugin"
        )
        for kind in ("Relation", "Command")
    }
    server = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
        "spark.connect.authenticate.token": token,
    }
    return f"sc://localhost:{port}/;token={token}", server | (plugins if with_delta else {})
