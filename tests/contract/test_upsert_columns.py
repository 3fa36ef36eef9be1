import logging
from datetime import date
from decimal import Decimal
from functools import partial

import pytest
from my_pipeline.lakehouse import InputError, UpsertResult, overwrite, read_table, sql_name, upsert
from pyspark.sql import functions as F

write = partial(upsert, keys="id", sequence_by="time")


def test_an_empty_source_creates_a_table_with_nullable_columns(spark, table, caplog):
    with caplog.at_level(logging.INFO, "my_pipeline"):
        assert write(spark.range(0).selectExpr("id", "1 time"), table) == UpsertResult(0, 0)
    assert [field.nullable for field in read_table(spark, table).schema] == [True, True]
    assert f"Created the table {table}" in caplog.text


def test_types_widen_only_without_loss(spark, table, rows_of):
    def row(time, **changes):
        values = {"n": "1L", "price": "cast(1 as decimal(10,2))", "day": "date'2026-01-01'"}
        values |= {"x": "1D", "s": "named_struct('a', 1L, 'b', 2L)"} | changes
        return spark.sql(
            f"SELECT 1 id, {time} time, {', '.join(f'{v} {k}' for k, v in values.items())}"
        )

    write(row(1), table)
    for column, value, types in [
        ("price", "cast(1 as decimal(10,3))", r"decimal\(10,3\) .* decimal\(10,2\)"),
        ("price", "1", r"int .* decimal\(10,2\)"),
        ("day", "'2026-01-01'", "string .* date"),
        ("x", "1L", "bigint .* double"),
        ("s", "1", "int .* struct<a"),
    ]:
        with pytest.raises(InputError, match=f"{column} is {types}"):
            write(row(2, **{column: value}), table)
    write(row(2, n="5", price="2.5", x="null", s="named_struct('A', 3, 'b', 4)"), table)
    assert rows_of(table) == [(1, 2, 5, Decimal("2.50"), date(2026, 1, 1), None, (3, 4))]


def test_evolution_adds_columns_and_an_old_batch_still_replays(spark, frame, table, rows_of):
    old = frame((1, "a", 1), (2, "a", 1))
    wide = partial(frame, columns="id int, status string, time int, note string")
    write(old, table)
    with pytest.raises(InputError, match="differ in"):
        write(wide((1, "b", 1, "x")), table, evolve_schema=True)
    assert write(wide((1, "stale", 0, "x")), table, evolve_schema=True) == UpsertResult(0, 0)
    assert read_table(spark, table).columns == old.columns

    write(wide((1, "a", 2, "x"), (3, "a", 1, "x")), table, evolve_schema=True)
    with pytest.raises(InputError, match=r"lacks \[note\]"):
        write(old, table)
    assert write(old.union(frame((3, "a", 1))), table, evolve_schema=True) == UpsertResult(0, 0)
    assert rows_of(table) == [(1, "a", 2, "x"), (2, "a", 1, None), (3, "a", 1, "x")]


def test_a_row_without_a_column_erases_no_value_unless_it_says_so(frame, table, rows_of):
    write(frame((1, "a@b.c", 1), (2, None, 1)), table)
    narrow = partial(frame, columns="id int, time int")
    for sent, on_tie in [([(2, 2), (1, 2)], "error"), ([(1, 2)], "replace")]:
        with pytest.raises(InputError, match=r'(?s)lacks status, .*{"id":1} would erase.*lit.None'):
            write(narrow(*sent), table, evolve_schema=True, on_tie=on_tie)

    assert write(narrow((1, 0), (2, 2), (3, 1)), table, evolve_schema=True) == UpsertResult(1, 1)
    assert write(narrow((1, 2)).withColumn("status", F.lit(None)), table) == UpsertResult(0, 1)
    assert rows_of(table) == [(1, None, 2), (2, None, 2), (3, None, 1)]


@pytest.mark.parametrize("rule", ["CHECK (id > 0)", "NOT NULL"])
def test_a_refused_batch_adds_no_column(spark, frame, table, create, version_of, rule):
    name = create(table, f"id int {rule * (rule == 'NOT NULL')}, time int")
    if rule != "NOT NULL":
        spark.sql(f"ALTER TABLE {name} ADD CONSTRAINT positive {rule}")
    before = version_of(table)
    for call in (partial(write, evolve_schema=True), overwrite):
        with pytest.raises(InputError, match="constraint"):
            call(frame((None, "new", 1))["id", "time", "status"], table)
    assert (read_table(spark, table).columns, version_of(table)) == (["id", "time"], before)
    assert not [key for key, _ in spark.sql("SET").collect() if "autoMerge" in key]

    write(frame((1, "new", 1)), table, evolve_schema=True)
    assert version_of(table) == before + 1


def test_a_lacking_column_gets_its_default_on_insert_only(frame, table, create, rows_of):
    create(
        table,
        "id int NOT NULL, status string DEFAULT 'new', time int",
        "TBLPROPERTIES (delta.feature.allowColumnDefaults = 'supported')",
    )
    write(frame((1, "paid", 1)), table)
    batch = frame((1, 2), (2, 1), columns="id int, time int")
    assert [write(batch, table), write(batch, table)] == [UpsertResult(1, 1), UpsertResult(0, 0)]
    assert rows_of(table) == [(1, "paid", 2), (2, "new", 1)]
    with pytest.raises(InputError, match="NOT NULL constraint violated for column: id"):
        write(frame((None, "a", 1)), table)


@pytest.mark.slow
def test_a_wide_table_replays_and_updates(spark, table):
    def row(time):
        return spark.range(1).selectExpr("id", f"{time} time", *[f"{n} c{n}" for n in range(500)])

    assert [write(row(time), table).updated for time in (1, 1, 2)] == [0, 0, 1]


def test_a_name_never_becomes_sql(spark, frame, table, rows_of):
    names = ["ship.city", "unit price", "a`b {0} '; --"]
    first = frame((1, "a", 1)).toDF(*names)
    merge = partial(upsert, table=table, keys=names[0], sequence_by=names[2])
    with pytest.raises(InputError, match="unit price"):
        merge(first)
    first.write.format("delta").option("delta.columnMapping.mode", "name").save(str(table))
    merge(frame((2, "b", 1)).toDF(*[name.upper() for name in names[::-1]]))
    assert rows_of(table) == [(1, "b", 2)]


@pytest.mark.parametrize(
    ("extra", "message"),
    [("1 ID", "more than one column named id"), ("null note", "note has no type")],
)
def test_columns_that_would_be_lost_are_refused(spark, table, extra, message):
    with pytest.raises(InputError, match=message):
        write(spark.sql(f"SELECT 1 id, 1 time, {extra}"), table)


def test_a_name_that_spark_would_expand_is_refused(frame, table):
    with pytest.raises(InputError, match="as a variable"):
        write(frame((1, "a", 1)).toDF("id", "${env:HOME}", "time"), table)
    with pytest.raises(InputError, match="as a variable"):
        sql_name("/lake/${env:HOME}")
