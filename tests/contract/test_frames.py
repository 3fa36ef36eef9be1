from decimal import Decimal

import chispa
import pytest
from harness import assert_frames_equal
from pyspark.testing import assertDataFrameEqual, assertSchemaEqual

NAN = float("nan")


@pytest.fixture
def values(spark):
    return lambda kind, *items: spark.createDataFrame([(item,) for item in items], f"`a.b` {kind}")


@pytest.mark.parametrize(
    ("kind", "actual", "expected"),
    [
        ("decimal(10,2)", [Decimal("100000.00")], [Decimal("100000.99")]),
        ("double", [NAN], [1.0]),
        ("double", [NAN], [None]),
        ("double", [1.0], [3.0]),
        ("string", ["x", "x", "y"], ["x", "y", "y"]),
        ("string", [""], [None]),
        ("string", ["x"], []),
        ("array<int>", [[1, 2]], [[2, 1]]),
        ("map<string,int>", [{"a": 1}], [{"a": 2}]),
    ],
)
@pytest.mark.parametrize("options", [{}, {"float_tolerance": 1}, {"check_row_order": True}])
def test_different_values_fail(values, kind, actual, expected, options):
    with pytest.raises(AssertionError, match="The rows differ"):
        assert_frames_equal(values(kind, *actual), values(kind, *expected), **options)


@pytest.mark.parametrize(
    ("kind", "items"),
    [
        ("map<string,array<double>>", [{"a": [NAN], "b": None}, {}, None]),
        ("struct<x:double,y:binary>", [(NAN, b"\0"), (None, None), None]),
    ],
)
def test_equal_values_pass_in_any_order(values, kind, items):
    assert_frames_equal(values(kind, *items), values(kind, *items[::-1]))


def test_map_order_and_nullability_are_ignored(spark, values):
    literal = spark.sql("SELECT map('b', 2, 'a', 1) `a.b`")
    assert_frames_equal(literal, values("map<string,int>", {"a": 1, "b": 2}))


@pytest.mark.parametrize(
    "other", ["b map<int,int>, a int", "A int, b map<int,int>", "a int, b map<int,long>", "a int"]
)
def test_column_order_case_and_types_count(spark, other):
    with pytest.raises(AssertionError, match="The columns differ"):
        assert_frames_equal(
            spark.createDataFrame([], "a int, b map<int,int>"), spark.createDataFrame([], other)
        )


def test_order_and_tolerance_on_request(values):
    with pytest.raises(AssertionError):
        assert_frames_equal(values("int", 1, 2), values("int", 2, 1), check_row_order=True)
    assert_frames_equal(
        values("double", 1.0, 1.1), values("double", 1.19, 1.09), float_tolerance=0.1
    )


def test_rows_within_tolerance_are_paired_whenever_they_can_be(values):
    actual = values("array<double>", [1.0, 1.05], [1.01, 0.95])
    expected = values("array<double>", [1.0, 1.0], [1.01, 1.12])
    assert_frames_equal(actual, expected, float_tolerance=0.1)
    with pytest.raises(AssertionError, match="The rows differ"):
        assert_frames_equal(actual, expected, float_tolerance=0.06)


def test_one_row_too_many_is_found_among_many_close_ones(values):
    with pytest.raises(AssertionError, match="actual has 1101, expected has 1100"):
        assert_frames_equal(
            values("double", *[1.0] * 1101), values("double", *[1.0] * 1100), float_tolerance=0.1
        )


def test_a_failure_shows_only_what_differs(frame):
    with pytest.raises(AssertionError) as failure:
        assert_frames_equal(frame((1, "a", 1), (2, "b", 2)), frame((2, None, 2), (1, "a", 1)))
    assert str(failure.value).splitlines() == [
        "The rows differ in status (actual has 2, expected has 2).",
        "+----------+----+--------+------+",
        "|          | id | status | time |",
        "+----------+----+--------+------+",
        "| actual   | 2  | >'b'<  | 2    |",
        "| expected | 2  | >NULL< | 2    |",
        "+----------+----+--------+------+",
    ]


def test_other_libraries_assertions_work_unchanged(frame):
    one, two = frame((1, "a", 1)), frame((1, "b", 1))
    assertSchemaEqual(one.schema, two.schema)
    for compare in (chispa.assert_df_equality, assertDataFrameEqual):
        compare(one, frame((1, "a", 1)))
        with pytest.raises((AssertionError, chispa.DataFramesNotEqualError)):
            compare(one, two)
