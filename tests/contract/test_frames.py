from decimal import Decimal

import chispa
import pytest
from harness import assert_frames_equal
from my_pipeline.lakehouse import overwrite, read_table, sql_name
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


def test_a_wide_row_shows_what_differs_and_enough_to_find_it(spark):
    def rows(note):
        filler = [f"'the same in every row' filler_{n}" for n in range(21)]
        value = f"repeat('x', 200) || if(id = 1, '{note}', '') || repeat('y', 200) note"
        return spark.range(3).selectExpr(
            "'NO' country", *filler[:9], "id", *filler[9:], value, "1 n"
        )

    with pytest.raises(AssertionError) as failure:
        assert_frames_equal(rows("A"), rows("B"))
    lines = str(failure.value).splitlines()
    assert max(map(len, lines)) <= 100
    assert [[cell.strip() for cell in line.split("|")[2:-1]] for line in lines if "|" in line] == [
        ["country", "id", "note"],
        ["'NO'", "1", f">…{'x' * 12}A{'y' * 23}…<"],
        ["'NO'", "1", f">…{'x' * 12}B{'y' * 23}…<"],
    ]
    assert lines[-1] == "22 of 25 columns are not shown."


def test_what_is_no_frame_or_no_tolerance_is_named(frame):
    with pytest.raises(TypeError, match=r"expected is a list\. Expected a DataFrame"):
        assert_frames_equal(frame(), [(1, "a", 1)])
    for tolerance in (NAN, -1, float("inf")):
        with pytest.raises(ValueError, match="float_tolerance"):
            assert_frames_equal(frame(), frame(), float_tolerance=tolerance)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("timestamp'0001-01-01 00:00:00'", "timestamp'0001-01-01 00:00:00.000001'"),
        ("timestamp'9999-12-31 23:59:59'", "timestamp'+10000-01-01'"),
        ("timestamp'2026-10-25 00:30:00Z'", "timestamp'2026-10-25 01:30:00Z'"),
        ("timestamp_ntz'0000-01-01'", "timestamp_ntz'0001-01-01'"),
        ("date'0000-12-31'", "date'0001-01-01'"),
        ("interval 1 month", "interval 2 month"),
    ],
)
def test_times_that_python_cannot_hold_are_compared(spark, one, other):
    def both(time):
        return spark.sql(f"SELECT {time} t, array(named_struct('t', map({time}, {time}))) t")

    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    assert_frames_equal(both(one), both(one))
    with pytest.raises(AssertionError, match="differ in t, t"):
        assert_frames_equal(both(one), both(other))


def test_a_frame_read_before_a_write_is_no_record_of_what_was(spark, frame, anywhere):
    name = sql_name(anywhere)
    overwrite(frame((1, "a", 1), (2, "b", 1)), anywhere)
    before, by_sql = read_table(spark, anywhere), spark.sql(f"SELECT * FROM {name}")
    copy = spark.createDataFrame(before.collect(), before.schema)
    assert_frames_equal(before.where("id > 0"), before)
    overwrite(frame(), anywhere)

    after = read_table(spark, anywhere)
    pairs = [(after, before), (after, by_sql.where("id != 2")), (before.exceptAll(after), frame())]
    for pair in pairs:
        with pytest.raises(AssertionError, match="Both sides read the same table"):
            assert_frames_equal(*pair)
    for sound in (copy, spark.sql(f"SELECT * FROM {name} VERSION AS OF 0")):
        with pytest.raises(AssertionError, match="The rows differ"):
            assert_frames_equal(after, sound)


@pytest.mark.classic
def test_nor_is_it_beside_a_copy_or_from_a_parquet_table(spark, frame, table):
    overwrite(frame((1, "a", 1)), table)
    frame((1, "a", 1)).write.format("parquet").saveAsTable("plain")
    delta, plain = read_table(spark, table), spark.table("plain")
    assert_frames_equal(spark.table("plain"), spark.table("plain"))
    overwrite(frame(), table)
    spark.sql("TRUNCATE TABLE plain")
    assert_frames_equal(delta, frame())
    for pair in [(frame(), read_table(spark, table).union(delta)), (spark.table("plain"), plain)]:
        with pytest.raises(AssertionError, match="Both sides read the same table"):
            assert_frames_equal(*pair)
    with pytest.raises(AssertionError, match="Both sides read the same table"):
        assert_frames_equal(frame(), delta)


def test_other_libraries_assertions_work_unchanged(frame):
    one, two = frame((1, "a", 1)), frame((1, "b", 1))
    assertSchemaEqual(one.schema, two.schema)
    for compare in (chispa.assert_df_equality, assertDataFrameEqual):
        compare(one, frame((1, "a", 1)))
        with pytest.raises((AssertionError, chispa.DataFramesNotEqualError)):
            compare(one, two)
