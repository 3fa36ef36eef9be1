"""Starting a JVM with Spark in it, and attaching to it."""

import hashlib
import os
import shlex
import struct
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.clientserver import ClientServer
from pyspark.java_gateway import launch_gateway

from .project import lakehouse

# Tests are short and small, so the quick compiler and the simplest collector win.
TUNED_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256m",
    "-XX:+UseSerialGC",
    "-Xmn256m",
    "-XX:MetaspaceSize=512m",
    "-XX:-UsePerfData",
]


@dataclass(frozen=True)
class Launch:
    """All that decides how a JVM behaves, apart from the environment."""

    java: Path
    jars: list[Path]
    tuned: bool

    def command(self, *options: str) -> list[str]:
        java = [*lakehouse.session.JAVA_OPTIONS, *(TUNED_OPTIONS if self.tuned else []), *options]
        return [
            str(lakehouse.machine.SPARK_HOME / "bin" / "spark-submit"),
            *["--driver-memory", os.environ.get("SPARK_DRIVER_MEMORY", "2g")],
            *["--driver-class-path", os.pathsep.join(map(str, self.jars))],
            *["--driver-java-options", shlex.join(java)],
            "pyspark-shell",
        ]

    def key(self, *more: object) -> str:
        files = [self.java, *self.jars, *sorted(lakehouse.machine.SPARK_HOME.glob("jars/*"))]
        stamps = [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
        return hashlib.sha256(repr([self.command(), stamps, more]).encode()).hexdigest()[:24]


def start(command: list[str], folder: Path) -> tuple[subprocess.Popen[bytes], ClientServer]:
    """The JVM writes its port and secret into the folder, and exits when its input is closed."""
    environment = os.environ | lakehouse.machine.spark_environment()
    environment["_PYSPARK_DRIVER_CONN_INFO_PATH"] = str(folder / "connection")
    with (folder / "jvm.log").open("w") as log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,  # Out of the reach of Ctrl-C.
        )
    while not (folder / "connection").exists():
        if process.poll() is not None:
            said = "\n".join((folder / "jvm.log").read_text(errors="replace").splitlines()[:5])
            raise lakehouse.SetupError(f"Java stopped before Spark started:\n{said}")
        time.sleep(0.01)
    return process, connect(folder)


def connect(folder: Path) -> ClientServer:
    details = (folder / "connection").read_bytes()
    port, secret = struct.unpack("!i", details[:4])[0], details[8:].decode()
    # Set for this call only: a job that a test starts must get a Spark of its own.
    os.environ.update(PYSPARK_GATEWAY_PORT=str(port), PYSPARK_GATEWAY_SECRET=secret)
    try:
        return launch_gateway()  # type: ignore[no-untyped-call]
    finally:
        del os.environ["PYSPARK_GATEWAY_PORT"], os.environ["PYSPARK_GATEWAY_SECRET"]


def warehouse(folder: Path) -> Path:
    return folder / "scratch" / "warehouse"


def start_context(gateway: ClientServer, settings: dict[str, str], folder: Path) -> Any:
    """A SparkContext on the JVM's side only, so pyspark knows nothing of it yet."""
    # pyspark's converters import pandas, and from this thread a test module could see half of it.
    client = gateway._gateway_client
    converters, client.converters = client.converters, []
    conf = gateway.jvm.org.apache.spark.SparkConf()
    places = {
        "spark.local.dir": str(folder / "scratch"),
        "spark.sql.warehouse.dir": str(warehouse(folder)),
        "spark.executorEnv.PYTHONPATH": os.pathsep.join(sys.path),
    }
    for key, value in (settings | places).items():
        conf.set(key, value)
    context = gateway.jvm.org.apache.spark.api.java.JavaSparkContext(conf)
    client.converters = converters
    return context
