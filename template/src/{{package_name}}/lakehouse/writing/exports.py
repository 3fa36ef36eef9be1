"""`write_parquet`: a folder of plain Parquet files, for readers without Delta."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession

from ..errors import InputError, refusals
from ..storage import absolute, check_free_standing, escape_glob, holds, visible_files

PART = re.compile(r"part-\d+-.*\.parquet")
NEXT, SUCCESS = "_next_", "_SUCCESS"
# An export's hidden files: checksums, markers, and what a killed write left.
HIDDEN = re.compile(
    rf"\.?(_SUCCESS|{PART.pattern})\.crc|_temporary|{NEXT}[0-9a-f]{{32}}|_(started|committed)_\d+"
)
# How their names start. Finder's file does no harm either.
KNOWN_STARTS = [
    *(SUCCESS, NEXT, "_temporary", "_started_", "_committed_"),
    *(".part-", "._SUCCESS", ".DS_Store"),
]


def write_parquet(df: DataFrame, folder: str | Path) -> None:
    """Replace an export, once the new one is whole. `df` may read the old one."""
    spark, path = df.sparkSession, absolute(folder)
    with refusals(f"write Parquet to {folder}"):
        check_free_standing(spark, path)
        has_old_rows = bool(_own_files(spark, path))
        with _local_stage(spark, path) as stage:
            if stage:
                df.write.mode("overwrite").parquet(f"{path}/{stage.name}")
                _move_up(stage)
            elif has_old_rows:
                _copy_through_a_neighbour(df, path)
            else:
                df.write.mode("overwrite").parquet(path)


def _own_files(spark: SparkSession, path: str) -> list[str]:
    """The files of the export that is there now. Anything else in the folder is refused."""
    # Spark lists no hidden file, so a glob asks for every hidden name but the known ones.
    others = [*_names_besides(KNOWN_STARTS), f"{SUCCESS}?*", "_temporary?*", "[^_.]*/*"]
    if not holds(spark, path, "{" + ",".join(others) + "}"):
        files = visible_files(spark, path)
        if all(PART.fullmatch(file.rpartition("/")[2]) for file in files):
            return files
    raise InputError(
        "that would delete more than Parquet files of an earlier export, hidden ones included.\n"
        "Choose a folder of its own."
    )


def _names_besides(starts: list[str]) -> Iterator[str]:
    """Globs for the names that begin like these, then differ. For "_ab": _ _[^a]* _a _a[^b]*."""
    for stem in sorted({start[:end] for start in starts for end in range(1, len(start))}):
        following = {start[len(stem)] for start in starts if start.startswith(stem)}
        yield f"{stem}[^{''.join(sorted(following))}]*"
        if stem != ".":
            yield stem


@contextmanager
def _local_stage(spark: SparkSession, path: str) -> Iterator[Path | None]:
    """A hidden folder inside the export, if Spark and this process see the same files there."""
    folder = Path(re.sub(r"^file:/+", "/", path))
    if not folder.is_absolute() or not folder.is_dir():
        yield None
        return
    stage = folder / f"{NEXT}{uuid4().hex}"
    stage.mkdir()
    try:
        yield stage if holds(spark, path, stage.name) else None
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _move_up(stage: Path) -> None:
    """`_SUCCESS` is absent for the moment in which the folder holds both exports."""
    folder = stage.parent
    (folder / SUCCESS).unlink(missing_ok=True)
    old = [
        entry
        for entry in folder.iterdir()
        if entry != stage and (PART.fullmatch(entry.name) or HIDDEN.fullmatch(entry.name))
    ]
    new = {entry.name for entry in stage.iterdir()}
    for name in new - {SUCCESS}:
        os.replace(stage / name, folder / name)
    for entry in old:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name not in new:
            entry.unlink()
    (folder / SUCCESS).touch()


def _copy_through_a_neighbour(df: DataFrame, path: str) -> None:
    """Spark can neither move nor delete a folder, so the neighbour is emptied and stays."""
    spark = df.sparkSession
    parent, _, name = path.rpartition("/")
    stage = f"{parent}/{NEXT}{name}"
    _own_files(spark, stage)
    df.write.mode("overwrite").parquet(stage)
    try:
        spark.read.parquet(escape_glob(stage)).write.mode("overwrite").parquet(path)
    except Exception as error:  # Not an InputError, which says that nothing was changed.
        raise RuntimeError(
            f"The copy to {path} stopped. The whole export is in {stage}."
        ) from error
    df.limit(0).write.mode("overwrite").parquet(stage)
