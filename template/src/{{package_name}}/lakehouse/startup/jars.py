"""Delta's JARs, which its Python package does not hold."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pyspark

from ..errors import SetupError
from .machine import SPARK_HOME, cache_entry, spark_environment

# Delta depends on these, but Spark has its own copies: leaving them out saves 70 MB of 87.
IN_SPARK = "org.apache.hadoop:hadoop-client-runtime,org.apache.parquet:parquet-hadoop"
# The Connect plugin needs a newer one than it asks for.
PROTOBUF = "com.google.protobuf:protobuf-java:3.25.1"


def delta_jars(connect: bool = False) -> list[Path]:
    """The JARs for the installed versions, from DELTA_JARS, the cache, or once from Maven."""
    module = "delta-connect-server" if connect else "delta-spark"
    line = ".".join(pyspark.__version__.split(".")[:2])
    artifact = f"{module}_2.12" if line == "3.5" else f"{module}_{line}_2.13"
    release = version("delta-spark")
    if folder := os.environ.get("DELTA_JARS"):
        if jars := _whole_set(Path(folder), artifact, release):
            return jars
        raise SetupError(
            f"Found no whole set of Delta's JARs in DELTA_JARS ({folder}).\n"
            f"It needs io.delta:{artifact}:{release} and its dependencies.\n"
            "Copy them there, or unset DELTA_JARS to fetch them from Maven."
        )

    import fcntl  # Here, so that the package still imports on Windows.

    cache = cache_entry("jars", f"{artifact}-{release}", keep=12)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if jars := _whole_set(cache / "jars", artifact, release):
            return jars
        _fetch(f"io.delta:{artifact}:{release}" + (f",{PROTOBUF}" if connect else ""), cache)
        return _whole_set(cache / "jars", artifact, release)


def _whole_set(folder: Path, artifact: str, release: str) -> list[Path]:
    """Only what Spark lacks: an older copy of one of its own JARs would break it."""
    patterns = [f"*delta-*-{release}.jar", "*unitycatalog-[ch]*.jar"]
    patterns += ["*protobuf-java-*.jar"] if "connect" in artifact else []
    jars = sorted(jar for pattern in patterns for jar in folder.glob(pattern))
    names = " ".join(jar.name for jar in jars)
    whole = artifact in names and "delta-storage" in names and all(map(zipfile.is_zipfile, jars))
    return [jar.absolute() for jar in jars] if whole else []


def _fetch(coordinate: str, cache: Path) -> None:
    """Have Spark's own resolver fetch the JARs, by submitting an empty program that needs them."""
    print(f"Fetching {coordinate} from Maven. This happens once.", file=sys.stderr)
    work = cache / "download"
    for leftover in (work, cache / "jars"):
        shutil.rmtree(leftover, ignore_errors=True)
    work.mkdir()
    (work / "empty.py").touch()
    submit = [f"{SPARK_HOME}/bin/spark-submit", "--conf", f"spark.jars.ivy={work}"]
    with (cache / "fetch.log").open("w") as output:
        fetch = subprocess.run(
            [*submit, "--packages", coordinate, "--exclude-packages", IN_SPARK, "empty.py"],
            cwd=work,
            env=os.environ | spark_environment(),
            stdout=output,
            stderr=output,
        )
    if fetch.returncode:
        raise SetupError(
            f"Could not fetch Delta's JARs ({coordinate}); see {output.name}.\n"
            f"That needs Maven once, and a Delta built for Spark {pyspark.__version__}.\n"
            "Name a mirror in DEFAULT_ARTIFACT_REPOSITORY, or a folder of the JARs in DELTA_JARS."
        )
    (work / "jars").rename(cache / "jars")
    shutil.rmtree(work)
