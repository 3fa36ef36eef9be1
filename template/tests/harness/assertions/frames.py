"""Comparing DataFrames exactly."""

import math

from pyspark.sql import DataFrame

from ..internals import table_read_twice
from .contents import Contents
from .differences import difference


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
    for side, frame in {"actual": actual, "expected": expected}.items():
        if not hasattr(frame, "sparkSession"):  # Spark 3.5's two kinds of frame share no class.
            raise TypeError(
                f"{side} is a {type(frame).__name__}. Expected a DataFrame,"
                ' such as spark.createDataFrame(rows, "id int, name string").'
            )
    if not 0 <= float_tolerance < math.inf:
        raise ValueError(f"float_tolerance is {float_tolerance}. Expected a number from 0 up.")
    if table := table_read_twice(actual, expected):
        raise AssertionError(
            f"Both sides read the same table, {table}, so this proves nothing about a write.\n"
            "A frame is lazy: one that was read before a write shows the table after it.\n"
            "Copy the rows first: before = spark.createDataFrame(df.collect(), df.schema)"
        )
    found = difference(
        Contents.of(actual),
        Contents.of(expected),
        ordered=check_row_order,
        tolerance=float_tolerance,
    )
    if found:
        raise AssertionError(found)
