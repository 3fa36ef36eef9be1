"""Comparing DataFrames exactly, and showing how they differ."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from prettytable import PrettyTable
from pyspark.sql import DataFrame

ROWS_SHOWN = 10
Values = tuple[Any, ...]


@dataclass(frozen=True)
class Contents:
    """A frame's columns and rows as plain values, which a later write cannot change."""

    columns: list[tuple[str, str]]
    rows: list[Values]

    @classmethod
    def of(cls, df: DataFrame) -> "Contents":
        return cls(df.dtypes, [_plain(row) for row in df.collect()])


def assert_frames_equal(
    actual: DataFrame,
    expected: DataFrame,
    *,
    check_row_order: bool = False,
    float_tolerance: float = 0.0,
) -> None:
    """Fail unless column names, order, types and all values are the same.

    Row order and nullability are ignored, duplicates count, and NaN equals only NaN.
    `float_tolerance` is absolute, and applies to floats and doubles but never to decimals.
    """
    __tracebackhide__ = True
    found = difference(
        Contents.of(actual),
        Contents.of(expected),
        ordered=check_row_order,
        tolerance=float_tolerance,
    )
    if found:
        raise AssertionError(found)


def difference(
    left: Contents,
    right: Contents,
    labels: tuple[str, str] = ("actual", "expected"),
    ordered: bool = False,
    tolerance: float = 0.0,
) -> str:
    """How the two differ, or "" if they do not."""
    if left.columns != right.columns:
        table = PrettyTable(["position", *labels], align="l")
        for position, pair in enumerate(zip_longest(left.columns, right.columns), start=1):
            if pair[0] != pair[1]:
                table.add_row([position, *[" ".join(column or "-") for column in pair]])
        return f"The columns differ.\n{table}"

    if ordered:
        pairs = [p for p in zip_longest(left.rows, right.rows) if not _close(*p, tolerance)]
        total = len(pairs)
    else:
        only_left, only_right = _unmatched(left.rows, right.rows, tolerance)
        total, pairs = max(len(only_left), len(only_right)), _pair_up(only_left, only_right)
    if not pairs:
        return ""

    names = [name for name, _ in left.columns]
    table, differing = PrettyTable(header=False, align="l"), set()
    table.add_row(["", *names], divider=True)
    for pair in pairs[:ROWS_SHOWN]:
        both = zip(*pair, strict=True) if None not in pair else ()
        marked = {index for index, cells in enumerate(both) if not _close(*cells, tolerance)}
        differing |= marked
        for label, row in zip(labels, pair, strict=True):
            if row is not None:
                cells = [f">{_show(v)}<" if i in marked else _show(v) for i, v in enumerate(row)]
                table.add_row([label, *cells])
        table.add_divider()
    where = " in " + ", ".join(names[index] for index in sorted(differing)) if differing else ""
    sizes = f"{labels[0]} has {len(left.rows)}, {labels[1]} has {len(right.rows)}"
    more = f"\n... and {total - ROWS_SHOWN} more" if total > ROWS_SHOWN else ""
    return f"The rows differ{where} ({sizes}).\n{table}{more}"


def _unmatched(
    left: list[Values], right: list[Values], tolerance: float
) -> tuple[list[Values], list[Values]]:
    ours, theirs = Counter(left), Counter(right)
    if not tolerance:
        return list((ours - theirs).elements()), list((theirs - ours).elements())
    others, partners = sorted(right, key=_order), {}
    free = dict.fromkeys(range(len(others)))

    def place(row: Values) -> bool:
        """Give the row a close one, if need be by moving a chain of earlier rows to others."""
        chains, seen = [(row, [])], set()
        for mover, steps in chains:
            for index in chain(free, partners):
                if index in seen or not _close(mover, others[index], tolerance):
                    continue
                if index in free:
                    del free[index]
                    for step in [*steps, index]:
                        row, partners[step] = partners.get(step), row
                    return True
                seen.add(index)
                chains.append((partners[index], [*steps, index]))
        return False

    only_left = [row for row in sorted(left, key=_order) if not place(row)]
    return only_left, [others[index] for index in free]


def _pair_up(left: list[Values], right: list[Values]) -> list[tuple[Values | None, Values | None]]:
    """Set each row beside the one on the other side that shares most values with it."""
    pairs: list[tuple[Values | None, Values | None]] = []
    for row in left[:ROWS_SHOWN]:
        shared = [sum(a == b for a, b in zip(row, other, strict=True)) for other in right]
        pairs.append((row, right.pop(shared.index(max(shared))) if right else None))
    return pairs + [(None, row) for row in right]


def _plain(value: Any) -> Any:
    """A hashable value that is equal exactly when Spark's values are."""
    if isinstance(value, float) and math.isnan(value):
        return math.nan  # One object, because tuples compare their items by identity first.
    if isinstance(value, dict):
        return tuple(sorted(map(_plain, value.items()), key=_order))
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if isinstance(value, bytearray):
        return bytes(value)
    return value.toJson() if hasattr(value, "toJson") else value


def _close(a: Any, b: Any, tolerance: float) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(_close(x, y, tolerance) for x, y in zip(a, b, strict=True))
    both_floats = isinstance(a, float) and isinstance(b, float)
    return a is b or a == b or (both_floats and abs(a - b) <= tolerance)


def _order(value: Any) -> Any:
    if isinstance(value, tuple):
        return 0, [_order(item) for item in value]
    return (1, value) if isinstance(value, float) and value is not math.nan else (2, repr(value))


def _show(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_show, value))}]"
    return "NULL" if value is None else repr(value) if isinstance(value, str) else str(value)
