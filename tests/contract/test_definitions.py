"""A write keeps the table's definition, or is refused by the name of what it would lose."""

from decimal import Decimal
from functools import partial

import pytest
from delta.tables import IdentityGenerator
from my_pipeline.lakehouse import InputError, UpsertResult, overwrite, read_table, sql_name, upsert
from pyspark.sql import functions as F

write = partial(upsert, keys="id", sequence_by="time")

COLUMNS = (
    "day string, id int COMMENT 'the key', time int, price decimal(10,2) COMMENT 'in euros',"
    " status string DEFAULT 'new', code char(3), note varchar(4),"
    " place struct<lat: int COMMENT 'north', lon: int>"
)
PLAIN = "delta.feature.allowColumnDefaults = 'supported', team = 'it\\'s \\u0024{ours}'"
MODERN = (
    f"{PLAIN}, delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name',"
    " delta.enableRowTracking = true"
)


@pytest.fixture
def definition(spark):
    def read(table):
        detail = spark.sql(f"DESCRIBE DETAIL {sql_name(table)}").first().asDict()
        ids = ("maxColumnId", "materialized")
        properties = {k: v for k, v in detail["properties"].items() if not any(i in k for i in ids)}
        kept = ["description", "location", "partitionColumns", "clusteringColumns"]
        fields = {f"column {f.name}": f.jsonValue() for f in read_table(spark, table).schema}
        for field in fields.values():
            field["metadata"] = {k: v for k, v in field["metadata"].items() if "EXISTS" not in k}
        return {key: detail[key] for key in kept} | properties | fields

    return read


@pytest.fixture
def row(spark):
    def build(time, **changes):
        values = {"day": "'mon'", "id": "1", "time": time, "price": "1.50", "code": "'a'"}
        values |= {"note": "'n'", "place": "named_struct('lon', 10, 'lat', 60)"} | changes
        return spark.sql(f"SELECT {', '.join(f'{v} {k}' for k, v in values.items() if v)}")

    return build


@pytest.mark.parametrize(
    "properties", [pytest.param(PLAIN, marks=pytest.mark.slow), MODERN], ids=["plain", "modern"]
)
@pytest.mark.parametrize("layout", ["PARTITIONED BY (day)", "CLUSTER BY (day, place.lat)"])
def test_every_write_keeps_all_but_the_columns_that_it_changes(
    spark, anywhere, create, definition, row, rows_of, version_of, layout, properties
):
    table = anywhere
    name = create(table, COLUMNS, f"{layout} COMMENT 'Sales' TBLPROPERTIES ({properties})")
    spark.sql(f"ALTER TABLE {name} ADD CONSTRAINT positive CHECK (id > 0)")
    before, version = definition(table), version_of(table)

    overwrite(row(1), table)
    assert [write(row(2), table).updated for _ in "ab"] == [1, 0]
    overwrite(row(3, price="null"), table)
    assert definition(table) == before

    write(row(4, first="1"), table, evolve_schema=True)
    overwrite(row(5, first="1", second="2"), table)
    assert definition(table).keys() - before.keys() == {"column first", "column second"}
    assert {key: value for key, value in definition(table).items() if key in before} == before

    wider = row(6, price="cast(123456789.5 as decimal(20,2))")
    for df in (wider, row(6)):
        with pytest.raises(InputError, match="positive"):
            overwrite(df.withColumn("id", F.lit(0)), table)
    overwrite(wider, table)
    before["column price"]["type"] = "decimal(20,2)"
    assert definition(table) == before
    assert version_of(table) == version + 6
    assert rows_of(table) == [("mon", 1, 6, Decimal("123456789.50"), "a  ", "n", (60, 10), "new")]

    for column, lost in [("day", "ing by day"), ("id", r"\bid\b")]:
        with pytest.raises(InputError, match=lost):
            overwrite(wider.drop(column), table)
    assert definition(table) == before


def test_not_null_stays_or_the_change_is_refused(spark, anywhere, create, definition, rows_of):
    table, sql = anywhere, spark.sql
    create(
        table, "id int NOT NULL, total decimal(10,2), s struct<a: int NOT NULL>", "CLUSTER BY (id)"
    )
    before = definition(table)
    overwrite(sql("SELECT 'x' added, 1 id, 2.5 total, named_struct('a', 1) s"), table)
    assert {k: v for k, v in definition(table).items() if k != "column added"} == before

    stored = read_table(spark, table)
    with pytest.raises(InputError, match="NOT NULL constraint violated for column: id"):
        overwrite(stored.withColumn("id", F.lit(None)), table)
    summed = stored.groupBy("id", "s", "added").agg(F.sum("total").alias("total"))
    lost = r"changing total from decimal\(10,2\) to decimal\(20,2\) .* on id, NOT NULL on s\.a"
    with pytest.raises(InputError, match=lost):
        overwrite(summed, table)
    with pytest.raises(InputError, match=r"dropping added .* NOT NULL on id"):
        overwrite(stored.drop("added"), table)
    assert rows_of(table) == [(1, Decimal("2.50"), (1,), "x")]


def test_generated_and_identity_columns_are_filled_as_usual(
    spark, frame, anywhere, build_table, rows_of
):
    table = anywhere
    builder = build_table(table).addColumn(
        "serial", "bigint", generatedAlwaysAs=IdentityGenerator()
    )
    builder.addColumn("next", "int", generatedAlwaysAs="time + 1").addColumns(frame().schema)
    builder.addColumn("fixed", "int", generatedAlwaysAs="7").partitionedBy("next").execute()

    overwrite(frame((1, "a", 1)), table)
    assert [write(frame((1, "a", 5)), table).updated for _ in "ab"] == [1, 0]
    assert rows_of(table) == [(1, 6, 1, "a", 5, 7)]
    with pytest.raises(InputError, match=r"lacks \[status\]"):
        write(frame((1, "a", 6)).drop("status"), table)
    with pytest.raises(InputError, match=r"column serial, .* column next, .* column fixed"):
        overwrite(frame((1, "a", 6)).drop("status"), table)
    for call in (write, overwrite):
        with pytest.raises(InputError, match="serial"):
            call(frame((2, "a", 6)).withColumn("serial", F.lit(9)), table)

    overwrite(frame((2, "b", 2)).selectExpr("'x' added", "*"), table)
    [(serial, *rest)] = rows_of(table)
    assert serial > 1
    assert rest == [3, 2, "b", 2, 7, "x"]


def test_an_identity_column_that_takes_values_can_be_the_key(frame, table, build_table, rows_of):
    builder = build_table(table).addColumn("id", "bigint", generatedByDefaultAs=IdentityGenerator())
    builder.addColumn("status", "string").addColumn("time", "int").execute()
    write(frame((7, "a", 1)), table)
    assert write(frame((7, "b", 2)), table) == UpsertResult(0, 1)
    assert rows_of(table) == [(7, "b", 2)]


def test_a_generated_column_is_found_among_many(spark, table, build_table):
    wide = spark.range(1).selectExpr("id", "1 time", *[f"{n} c{n}" for n in range(60)])
    builder = build_table(table).addColumns(wide.schema)
    builder.addColumn("last", "int", generatedAlwaysAs="c59 + 1").execute()
    write(wide, table)
    assert read_table(spark, table).first().last == 60


def test_an_append_only_table_takes_new_rows_and_refuses_the_rest(frame, table, create, rows_of):
    create(table, "id int, status string, time int", "TBLPROPERTIES (delta.appendOnly = true)")
    write(frame((1, "a", 1)), table)
    write(frame((1, "a", 1), (2, "a", 1)), table)
    for call in (write, overwrite):
        with pytest.raises(InputError, match="APPEND_ONLY"):
            call(frame((1, "b", 2)), table)
    assert rows_of(table) == [(1, "a", 1), (2, "a", 1)]


def test_mapped_columns_with_a_change_feed_can_only_be_added_to(frame, table, create, rows_of):
    properties = "delta.columnMapping.mode = 'name', delta.enableChangeDataFeed = true"
    create(table, "id int, time int", f"TBLPROPERTIES ({properties})")
    overwrite(frame((1, "a", 1)), table)
    with pytest.raises(InputError, match=r"dropping status .* the change feed"):
        overwrite(frame((2, "a", 1)).drop("status"), table)
    assert rows_of(table) == [(1, 1, "a")]


def test_a_new_column_needs_a_type_and_a_new_schema_follows_the_frames_order(spark, frame, table):
    untyped = frame((1, "a", 1)).withColumn("note", F.lit(None))
    for df in (
        frame((1, "a", 1)),
        frame((1, "a", 1)).selectExpr("'x' added", "time", "id", "status"),
    ):
        with pytest.raises(InputError, match="note has no type"):
            overwrite(untyped, table)
        overwrite(df, table)
        assert read_table(spark, table).columns == df.columns
