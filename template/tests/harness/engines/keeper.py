"""Runs the warm JVM, and ends it once it is idle, abandoned or told to stop. See warm.py."""

import fcntl
import shutil
import subprocess
import sys
import time
from pathlib import Path


def is_wanted(folder: Path, idle_seconds: float) -> bool:
    try:
        if time.time() - (folder / "idle").stat().st_mtime < idle_seconds:
            return True
    except FileNotFoundError:
        if not folder.exists():
            return False
    with (folder.parent / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True  # A run is using it.
        shutil.rmtree(folder, ignore_errors=True)
        return False


def keep(folder: Path, idle_seconds: float, command: list[str]) -> None:
    jvm = subprocess.Popen(command, stdin=subprocess.PIPE)
    try:
        while jvm.poll() is None and is_wanted(folder, idle_seconds):
            time.sleep(0.5)
    finally:
        jvm.kill()


if __name__ == "__main__":
    keep(Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
