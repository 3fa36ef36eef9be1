"""A replay is safe wherever Delta stores a value differently from how it was sent."""

from functools import partial

import pytest
from my_pipeline.lakehouse import InputError, UpsertResult, overwrite, read_table, upsert

write = partial(upsert, keys="id", sequence_by="time")
NOTHING = UpsertResult(0, 0)


@pytest.mark.parametrize("keys", ["id", ["status", "id"]], ids=["value", "key"])
def test_an_empty_partition_value_is_null(frame, table, create, rows_of, keys):
    create(table, "id int, status string, time int", "PARTITIONED BY (status)")
    batch = frame((1, "", 1), (2, "__HIVE_DEFAULT_PARTITION__", 1), (3, " ", 1))
    assert [write(batch, table, keys=keys) for _ in "ab"] == [UpsertResult(3, 0), NOTHING]
    assert write(frame((1, "", 2)), table, keys=keys) == UpsertResult(0, 1)
    assert rows_of(table) == [(1, None, 2), (2, None, 1), (3, " ", 1)]


@pytest.mark.parametrize(
    ("kind", "kept", "changed"),
    [
        ("binary", "X'61'", "X'ff'"),
        ("timestamp", "timestamp'2026-01-25 00:30:00.123456Z'", None),
    ],
)
def test_a_partition_value_that_would_change_is_refused(spark, table, create, kind, kept, changed):
    spark.conf.set("spark.sql.session.timeZone", "Europe/London")
    # London's second 01:30 that night, or for Delta 3 any time that is not also UTC's.
    hour = 0 if spark.version.startswith("3.") else 1
    changed = changed or f"timestamp'2026-10-25 0{hour}:30:00Z'"
    create(table, f"id {kind}, time int", "PARTITIONED BY (id)")
    batch = spark.sql(f"SELECT {kept} id, 1 time")
    assert [write(batch, table) for _ in "ab"] == [UpsertResult(1, 0), NOTHING]
    for call in (write, overwrite):
        with pytest.raises(InputError, match="the partition column id cannot keep"):
            call(spark.sql(f"SELECT {changed} id, 1 time"), table)


def test_char_and_varchar_replay_and_update(spark, anywhere, create, rows_of):
    def row(time, code="ab", note="x     "):
        return spark.sql(
            f"SELECT 'k' id, {time} time, '{code}' code, '{note}' note,"
            f" named_struct('free', 'f', 'codes', array('{code}')) s, map('{code}', '{note}') m"
        )

    create(
        anywhere,
        "id char(3), time int, code char(5), note varchar(3),"
        " s struct<free: string, codes: array<char(3)>>, m map<char(3), varchar(2)>",
    )
    assert [write(row(1), anywhere) for _ in "ab"] == [UpsertResult(1, 0), NOTHING]
    assert write(read_table(spark, anywhere), anywhere) == NOTHING
    assert write(row(2, code="c"), anywhere) == UpsertResult(0, 1)
    for call in (write, overwrite):
        with pytest.raises(InputError, match=r"note is varchar\(3\), too short for long"):
            call(row(3, note="long"), anywhere)
        with pytest.raises(InputError, match=r"s\.codes is char\(3\), too short"):
            call(row(3, code="four"), anywhere)
    assert rows_of(anywhere) == [("k  ", 2, "c    ", "x  ", ("f", ["c  "]), {"c  ": "x "})]


def test_a_char_key_that_another_writer_left_unpadded_is_the_same_key(
    frame, table, new_table, create, rows_of
):
    rows = partial(frame, columns="id string, time int")
    create(table, "id char(3), time int")
    rows(("k", 1)).write.format("delta").mode("append").save(str(table))
    assert write(rows(("k", 2)), table) == UpsertResult(0, 1)

    copy, source = new_table(), read_table(rows().sparkSession, table)
    assert [write(source, copy) for _ in "ab"] == [UpsertResult(1, 0), NOTHING]
    assert [(id.rstrip(), time) for id, time in rows_of(copy)] == [("k", 2)]


def test_a_new_timestamp_ntz_column_is_refused_with_a_remedy_that_works(spark, frame, table):
    write(frame((1, "a", 1)), table)
    batch = frame((1, "a", 2)).selectExpr("*", "timestamp_ntz'2026-03-01 10:00' seen")
    for call in (overwrite, partial(write, evolve_schema=True)):
        with pytest.raises(InputError, match="seen is timestamp_ntz") as refusal:
            call(batch, table)
    spark.sql(str(refusal.value).partition("run: ")[2])
    assert write(batch, table, evolve_schema=True) == UpsertResult(0, 1)


def test_extreme_values_replay(spark, table):
    batch = spark.sql(
        "SELECT -0D id, timestamp'9999-12-31 23:59:59.999999' time, float(0.1) f, '' empty,"
        " named_struct('a', string(null)) s, array(array(int(null))) a, 1e-320 tiny"
    )
    assert [write(batch, table) for _ in "ab"] == [UpsertResult(1, 0), NOTHING]
