"""A JVM that is kept between runs. Each run gets a new SparkContext in it.

A checkout has one slot for each run going on at once, and a run holds its slot's lock. A JVM lives
as long as its folder in the slot. Only a run that ends cleanly leaves the file `idle` there, so
after any other ending, or any change to what the JVM started with, the next run starts a new one.
"""

import fcntl
import hashlib
import os
import re
import shutil
import sys
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from py4j.protocol import Py4JError  # type: ignore[import-untyped]

from .. import internals
from ..project import lakehouse
from .launch import Launch, connect, start_jvm, warehouse

# What differs from one command to the next, and means nothing to Spark.
VOLATILE = re.compile(r"_|OLDPWD|SHLVL|COLUMNS|LINES|PYTEST_.*|UV_RUN_RECURSION_DEPTH")


class WarmJvm:
    def __init__(self, launch: Launch, options: list[str], root: Path) -> None:
        slot, self._lock = _claim_slot(root)
        environment = sorted(item for item in os.environ.items() if not VOLATILE.fullmatch(item[0]))
        # The inode tells a checkout from one made again in the same place.
        self._key = launch.key(environment, sys.executable, os.getcwd(), os.stat(".").st_ino)
        if not self._reuse(slot):
            _empty(slot)
            self.folder = Path(tempfile.mkdtemp(prefix="jvm-", dir=slot))
            idle_seconds = os.environ.get("SPARK_WARM_IDLE_SECONDS", "1800")
            keeper = [sys.executable, "-I", str(Path(__file__).with_name("keeper.py"))]
            # Here the full compiler has time to pay.
            java = launch.command(*options, "-XX:TieredStopAtLevel=4")
            _, self.gateway = start_jvm(
                [*keeper, str(self.folder), idle_seconds, *java], self.folder
            )
        self._properties = self.gateway.jvm.java.lang.System.getProperties().clone()

    def _reuse(self, slot: Path) -> bool:
        for idle in slot.glob("jvm-*/idle"):
            key = idle.read_text()
            idle.unlink()
            if key == self._key:
                with suppress(Py4JError, OSError):  # It was killed.
                    self.folder, self.gateway = idle.parent, connect(idle.parent)
                    return True
        return False

    def release(self, context: Any | None) -> None:
        """Given the run's context, keep the JVM for the next run. Given None, let it end."""
        with suppress(Py4JError, OSError), self._lock:
            if context is not None:
                internals.reset_jvm(self.gateway, context, self._properties)
                shutil.rmtree(warehouse(self.folder), ignore_errors=True)
                (self.folder / "idle").write_text(self._key)


def stop_all() -> int:
    """Stop every warm JVM of this user, and say how many there were."""
    slots = lakehouse.startup.cache_entry("warm", "stop", keep=64).parent
    return sum(_empty(slot) for slot in slots.iterdir())


def _claim_slot(root: Path) -> tuple[Path, IO[str]]:
    checkout = hashlib.sha256(bytes(root)).hexdigest()[:16]
    for number in count():
        slot = lakehouse.startup.cache_entry("warm", f"{checkout}-{number}", keep=64)
        lock = (slot / "lock").open("w")
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        lock.close()
    return slot, lock


def _empty(slot: Path) -> int:
    folders = list(slot.glob("jvm-*"))
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    return len(folders)
