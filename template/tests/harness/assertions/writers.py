"""Checks that any code which writes a table is safe to replay and to reorder."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import combinations, permutations
from pathlib import Path

from pyspark.sql import DataFrame

from .causes import cause_of
from .contents import Contents
from .differences import difference

Table = str | Path
# Each step is one call of the writer, given the batches at these positions joined together.
Schedule = list[tuple[int, ...]]

# What Delta's history counts when a write replaces or removes a stored row.
REPLACEMENTS = ("numTargetRowsUpdated", "numTargetRowsDeleted", "numUpdatedRows", "numDeletedRows")
DEDUPLICATE = "Keep one row for each key before the MERGE, as latest_per_key does."
NO_CONTEST = (
    "These batches prove nothing: no row of one competes with a row of another.\n"
    "Give two batches different versions of one key or, if the writer only inserts, the same row."
)


def assert_idempotent(write: Callable[[], object], *tables: Table, no_commit: bool = False) -> None:
    """Call `write` twice. The first call must change a row, and the second none.

    With `no_commit`, the second call must not add a version to any table either.
    """
    __tracebackhide__ = True
    if not tables:
        raise TypeError("assert_idempotent needs the tables that write() changes.")
    before = [_contents(table) for table in tables]
    write()
    once = [_contents(table) for table in tables]
    if all(Counter(a.rows) == Counter(b.rows) for a, b in zip(before, once, strict=True)):
        raise AssertionError(
            "The first call changed no row, so a second proves nothing.\n"
            "Give the writer rows that the table lacks, and check that it writes to this table."
        )
    if absent := [table for table, held in zip(tables, once, strict=True) if not held.columns]:
        raise AssertionError(f"After the first call there is still no table {absent[0]}.")
    versions = [_version(table) for table in tables] if no_commit else []
    try:
        write()
    except Exception as error:
        raise AssertionError(f"The second call failed: {_explain(error)}") from error

    for table, first in zip(tables, once, strict=True):
        second = _contents(table)
        if found := difference(first, second, ("once", "twice")):
            raise AssertionError(
                f"The second call changed {table}.\n{_hint(first, second)}\n{found}"
            )
    for table, version in zip(tables, versions, strict=False):
        if _version(table) != version:
            raise AssertionError(
                f"The second call changed no row of {table}, but committed a new version.\n"
                "MERGE rewrites the files of all matched rows, so drop unchanged rows before it."
            )


def assert_order_independent(
    write: Callable[[DataFrame, Table], object],
    batches: Sequence[DataFrame],
    new_table: Callable[[], Table],
    ignore_columns: Sequence[str] = (),
) -> None:
    """Call `write(batch, table)` with the batches reordered, repeated and joined.

    Every schedule must end in the same table. Up to three batches are tried in every order, and
    more in every rotation and in reverse.
    """
    __tracebackhide__ = True
    if len(batches) < 2:
        raise ValueError("assert_order_independent needs two or more batches.")
    ignored = [ignore_columns] if isinstance(ignore_columns, str) else ignore_columns

    alone: dict[tuple[int, ...], Contents] = {}  # What each batch makes of a new table.

    def apply(steps: Schedule, table: Table, is_new: bool = True) -> Contents:
        for position, step in enumerate(steps):
            write(reduce(_union, [batches[index] for index in step]), table)
            if is_new and position == 0 and len(step) == 1 and step not in alone:
                alone[step] = _contents(table, ignored)
        return _contents(table, ignored)

    def first_failure(chosen: tuple[int, ...]) -> str:
        plain: Schedule = [(index,) for index in chosen]
        table = new_table()
        reference = apply(plain, table)
        if not reference.rows and len(chosen) == len(batches):
            return f"The table is empty after {_describe(plain)}, so its order proves nothing."
        for schedule, hint in _variations(plain):
            is_replay = len(schedule) > len(plain)
            try:  # A replay goes on from the reference table, which it must leave as it is.
                result = (
                    apply(schedule[-1:], table, False)
                    if is_replay
                    else apply(schedule, new_table())
                )
            except Exception as error:
                return f"The writer failed on {_describe(schedule)}: {_explain(error)}"
            if found := difference(reference, result, ("A", "B")):
                return (
                    f"Two schedules end in different tables.\n  A: {_describe(plain)}\n"
                    f"  B: {_describe(schedule)}\n{hint or _hint(reference, result)}\n{found}"
                )
        if len(chosen) == len(batches) and not _compete(
            batches, [*alone.values()], reference, table
        ):
            return NO_CONTEST
        return ""

    everything = tuple(range(len(batches)))
    if failure := first_failure(everything):
        if failure == NO_CONTEST:
            raise AssertionError(failure)
        for fewer in (c for size in range(2, len(batches)) for c in combinations(everything, size)):
            try:
                smaller = first_failure(fewer)
            except Exception:  # The writer may rightly refuse these without the others.
                continue
            if smaller:
                raise AssertionError(smaller)
        raise AssertionError(failure)


def _compete(
    batches: Sequence[DataFrame], alone: list[Contents], together: Contents, table: Table
) -> bool:
    """Whether the writer ever had to choose, so that the batches' order could have mattered."""
    sent = [Counter(Contents.of(batch).rows) for batch in batches]
    if all(rows == sent[0] for rows in sent):
        return False
    apart = [row for contents in alone for row in _under(together.names, contents)]
    if set(apart) != set(together.rows):
        return True
    # Every row stayed as it was. That is all there is to see of a writer that only inserts.
    is_shared = len(apart) > len(together.rows)
    return is_shared and not _has_replaced_rows(table)


def _under(names: list[str], contents: Contents) -> Iterator[tuple[object, ...]]:
    """The rows as they would be in a table that has since gained columns."""
    for row in contents.rows:
        yield tuple(map(dict(zip(contents.names, row, strict=True)).get, names))


def _variations(plain: Schedule) -> Iterator[tuple[Schedule, str]]:
    stale = "Update only when the source row is newer, and keep a delete as a row with a flag."
    rotations = [plain[start:] + plain[:start] for start in range(1, len(plain))]
    orders = list(permutations(plain))[1:] if len(plain) <= 3 else [plain[::-1], *rotations]
    together = sum(plain, ())
    yield [*plain, plain[-1]], ""
    yield from ((list(order), f"The order of arrival decides. {stale}") for order in orders)
    yield from (([*plain, old], f"An old batch undid a newer one. {stale}") for old in plain[:-1])
    yield from (([step], DEDUPLICATE) for step in (together, together[::-1] + together))


def _describe(schedule: Schedule) -> str:
    return ", then ".join(" + ".join(f"batches[{index}]" for index in step) for step in schedule)


def _hint(first: Contents, again: Contents) -> str:
    added = Counter(again.rows) - Counter(first.rows)
    if len(again.rows) <= len(first.rows):
        return "A replay changed stored values. Set them from the source; do not add to them."
    if all(None in row for row in added):
        return "Rows with a NULL were inserted again. In a MERGE, match keys with <=> and not =."
    return "Rows were inserted again, as by an append. MERGE on a key instead."


def _explain(error: Exception) -> str:
    duplicates = "MULTIPLE_SOURCE_ROW_MATCHING" in str(error)
    return f"a batch has two rows for one key.\n{DEDUPLICATE}" if duplicates else cause_of(error)


def _union(first: DataFrame, second: DataFrame) -> DataFrame:
    return first.unionByName(second, allowMissingColumns=True)


def _contents(table: Table, ignored: Sequence[str] = ()) -> Contents:
    from ..project import lakehouse

    spark = lakehouse.get_spark()
    if not lakehouse.table_exists(spark, table):
        return Contents([], [])
    if not (kept := lakehouse.read_table(spark, table).drop(*ignored)).columns:
        raise ValueError("ignore_columns names every column, which leaves nothing to compare.")
    return Contents.of(kept)


def _history(table: Table) -> DataFrame:
    from ..project import lakehouse

    return lakehouse.get_spark().sql(f"DESCRIBE HISTORY {lakehouse.sql_name(table)}")


def _version(table: Table) -> int:
    return int(_history(table).collect()[0].version)


def _has_replaced_rows(table: Table) -> bool:
    commits = _history(table).collect()
    if any(commit.operationParameters.get("mode") == "Overwrite" for commit in commits[:-1]):
        return True
    counts = [commit.operationMetrics or {} for commit in commits]
    return any(int(metrics.get(name, 0)) for metrics in counts for name in REPLACEMENTS)
