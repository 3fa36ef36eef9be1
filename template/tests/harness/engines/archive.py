"""An archive of Spark's classes, ready parsed, which halves the time that a JVM takes to start.

Run as a module, this makes one: it does a little of everything in a JVM that saves them on exit.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from pyspark.sql import functions as F

from ..internals import classic_session
from ..project import lakehouse
from ..settings import TUNED
from .launch import Launch, start_context, start_jvm


def find(launch: Launch) -> Path | None:
    """An archive is named for its size, because one that was cut short crashes the JVM."""
    archives = _folder(launch).glob("*.jsa")
    return next((file for file in archives if file.stem == str(file.stat().st_size)), None)


def _folder(launch: Launch) -> Path:
    return lakehouse.startup.cache_entry("archives", launch.key(), keep=5)


def make_in_background() -> None:
    subprocess.Popen(
        [sys.executable, "-m", __name__],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def make() -> None:
    launch = Launch(lakehouse.startup.find_java(), lakehouse.startup.delta_jars(), True)
    folder = _folder(launch)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if find(launch):
            return
        work = folder / "work"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        new = work / "new.jsa"
        process, gateway = start_jvm(launch.command(f"-XX:ArchiveClassesAtExit={new}"), work)
        with process:
            settings = lakehouse.startup.DELTA_SETTINGS | lakehouse.startup.LOCAL_SETTINGS | TUNED
            spark = classic_session(gateway, start_context(gateway, settings, work), True)
            rows = spark.createDataFrame([(1, "a", 1.5), (2, None, 2.5)], ["k", "v", "n"])
            totals = rows.groupBy("k").agg(F.sum(F.col("n").cast("decimal(9,2)")), F.count("v"))
            rows.join(totals, "k", "left").orderBy(F.lower(F.trim("v"))).collect()
            for batch in (rows, rows.withColumn("n", F.col("n") + 1)):
                lakehouse.upsert(batch, work / "table", keys="k", sequence_by="n")
            lakehouse.read_table(spark, work / "table").collect()
        if process.returncode == 0:
            new.replace(folder / f"{new.stat().st_size}.jsa")
        shutil.rmtree(work)


if __name__ == "__main__":
    os.nice(10)
    make()
