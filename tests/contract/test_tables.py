from pathlib import Path

import pytest
from harness import assert_idempotent
from my_pipeline.lakehouse import InputError, overwrite, read_table, sql_name, upsert, write_parquet


@pytest.mark.parametrize("name", ["team data/q1 100%/t", "a%20b/[x]*{y}#`é", None])
def test_overwrite_replaces_rows_and_columns_in_one_commit(spark, frame, tmp_path, rows_of, name):
    table = tmp_path / name if name else "derived"
    upsert(frame((1, "a", 1), (2, "b", 1)), table, keys="id", sequence_by="time")
    overwrite(frame((3, 0.5), columns="id int, share double"), table)
    assert rows_of(table) == [(3, 0.5)]
    assert spark.sql(f"DESCRIBE HISTORY {sql_name(table)}").count() == 2


def test_overwrite_empties_other_partitions_and_keeps_the_partitioning(
    spark, frame, table, rows_of
):
    frame((1, "a", 1), (2, "b", 1)).write.format("delta").partitionBy("status").save(str(table))
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    assert_idempotent(lambda: overwrite(frame((3, "a", 1))["time", "id", "status"], table), table)
    assert rows_of(table) == [(3, "a", 1)]
    assert spark.sql(f"DESCRIBE DETAIL {sql_name(table)}").first().partitionColumns == ["status"]


def test_a_first_write_that_failed_does_not_block_the_next(spark, anywhere, rows_of):
    table = anywhere
    with pytest.raises(Exception, match="boom"):
        overwrite(spark.range(0, 9, 1, 9).where("if(id = 8, raise_error('boom'), true)"), table)
    overwrite(spark.range(1), table)
    assert rows_of(table) == [(0,)]


def test_no_write_lands_on_files_of_another_kind(spark, frame, tmp_path):
    write_parquet(frame((1, "a", 1)), tmp_path / "parquet")
    overwrite(frame((1, "a", 1)), tmp_path / "lake/delta")
    with pytest.raises(InputError, match="no Delta table"):
        overwrite(frame(), tmp_path / "parquet")
    with pytest.raises(InputError, match="no Delta table"):
        upsert(frame(), tmp_path / "parquet", keys="id", sequence_by="time")
    (tmp_path / "notes.txt").write_text("mine")
    for place, why in [
        ("lake/delta/inner", "partition path"),
        ("lake/delta/a=1", "inside the table"),
        ("notes.txt", "is a file"),
    ]:
        with pytest.raises(InputError, match=why):
            overwrite(frame(), tmp_path / place)
    frame((1, "a", 1)).write.format("parquet").saveAsTable("plain")
    with pytest.raises(InputError, match="its format is parquet"):
        overwrite(frame(), "plain")
    assert spark.table("plain").count() == 1


@pytest.mark.classic
def test_parameters_bind_in_sql(spark, frame, rows_of):
    overwrite(frame((1, "a", 1), (2, "b", 1)), "orders")
    assert spark.sql("SELECT :a", args={"a": 1}).collect() == [(1,)]
    assert spark.sql("SELECT ?, ?", args=[1, "it's"]).collect() == [(1, "it's")]
    assert spark.sql("SELECT * FROM IDENTIFIER(:t)", args={"t": "orders"}).count() == 2


@pytest.mark.parametrize("table", ["no/such/folder", "no_table", "no_schema.no_table"])
def test_an_absent_table_is_named(spark, table):
    with pytest.raises(InputError, match=f"Cannot read {table}: there is no such table"):
        read_table(spark, table)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("main.`a-b`.`c``.d`", "`main`.`a-b`.`c``.d`"),
        ("s3://bucket/t/", "delta.`s3://bucket/t`"),
        ("dbfs:/t", "delta.`dbfs:/t`"),
        ("run-10:15/t", "delta.`{here}/run-10:15/t`"),
    ],
)
def test_a_name_a_uri_and_a_path_are_told_apart(table, expected):
    assert sql_name(table) == expected.format(here=Path.cwd())
