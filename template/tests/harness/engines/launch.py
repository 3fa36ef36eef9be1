"""Starting a JVM with Spark in it, and attaching to it."""

import hashlib
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from .. import internals
from ..jvm import TUNED_OPTIONS
from ..project import lakehouse


@dataclass(frozen=True)
class Launch:
    """All that decides how a JVM behaves, apart from the environment."""

    java: Path
    jars: list[Path]
    tuned: bool

    def command(self, *options: str) -> list[str]:
        java = [*lakehouse.startup.JAVA_OPTIONS, *(TUNED_OPTIONS if self.tuned else []), *options]
        return [
            str(lakehouse.startup.SPARK_HOME / "bin" / "spark-submit"),
            *["--driver-memory", os.environ.get("SPARK_DRIVER_MEMORY", "2g")],
            *["--driver-class-path", os.pathsep.join(map(str, self.jars))],
            *["--driver-java-options", shlex.join(java)],
            "pyspark-shell",
        ]

    def key(self, *more: object) -> str:
        files = [self.java, *self.jars, *sorted(lakehouse.startup.SPARK_HOME.glob("jars/*"))]
        stamps = [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
        return hashlib.sha256(repr([self.command(), stamps, more]).encode()).hexdigest()[:24]


def start_jvm(command: list[str], folder: Path) -> tuple[subprocess.Popen[bytes], internals.Java]:
    """The JVM writes its port and secret into the folder, and exits when its input is closed."""
    environment = os.environ | lakehouse.startup.spark_environment()
    environment[internals.CONNECTION_FILE] = str(folder / "connection")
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


def connect(folder: Path) -> internals.Java:
    return internals.attach(folder / "connection")


def warehouse(folder: Path) -> Path:
    return folder / "scratch" / "warehouse"


def start_context(
    gateway: internals.Java, settings: dict[str, str], folder: Path
) -> internals.Java:
    places = {
        "spark.local.dir": str(folder / "scratch"),
        "spark.sql.warehouse.dir": str(warehouse(folder)),
        "spark.executorEnv.PYTHONPATH": os.pathsep.join(sys.path),
    }
    return internals.start_java_context(gateway, settings | places)
