"""The tuned engines' `createDataFrame` gives stock Spark's schema, values and errors."""

import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pyspark.sql import SparkSession

ATOMS = {
    "boolean": st.booleans(),
    "tinyint": st.integers(-200, 200),
    "smallint": st.integers(-40_000, 40_000),
    "int": st.integers(-(2**31), 2**31),
    "bigint": st.integers(-(2**63), 2**63),
    "float": st.floats(),
    "double": st.floats(),
    "decimal(10,2)": st.decimals(-(10**9), 10**9, places=3),
    "string": st.text() | st.integers(),
    "binary": st.binary(),
    "date": st.dates(),
    "timestamp": st.datetimes(timezones=st.none() | st.timezones()),
    "timestamp_ntz": st.datetimes(),
    "interval day to second": st.timedeltas(),
    "void": st.none(),
}
SHAPES = {
    "{}": lambda value: value,
    "array<{}>": lambda value: st.lists(value, max_size=2),
    "map<string,{}>": lambda value: st.dictionaries(st.text(max_size=1), value, max_size=2),
    "struct<a:{}>": st.tuples,
}


def outcome(session, *arguments):
    try:
        df = session.createDataFrame(*arguments)
        return df.schema, repr(df.collect())
    except Exception as error:
        return type(error), re.sub(r"\b(o\d+|\d+)\b", "", str(error).splitlines()[0])


@pytest.mark.tuned
def test_every_type_and_shape_matches_stock(spark):
    stock = SparkSession(spark.sparkContext, spark._jsparkSession)
    assert type(stock)._createFromLocal is not type(spark)._createFromLocal

    for kind, value in ATOMS.items():

        @settings(max_examples=8, deadline=None, derandomize=True, phases=[Phase.generate])
        @given(shape=st.sampled_from(list(SHAPES)), inferred=st.booleans(), data=st.data())
        def check(kind, value, shape, inferred, data):
            cell = SHAPES[shape](value | st.none())
            rows = data.draw(st.lists(st.tuples(cell), min_size=1, max_size=3))
            schema = ["x"] if inferred else f"x {shape.format(kind)}"
            assert outcome(spark, rows, schema) == outcome(stock, rows, schema)

        check(kind, value)
    for arguments in ([[], "x int"], [[]], [[1, 2], "int"], [[("a",)], "x int"], [[{"x": 1}]]):
        assert outcome(spark, *arguments) == outcome(stock, *arguments)
