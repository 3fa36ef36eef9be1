"""The writer checks fail on each well-known bug, and pass on correct writers that are not ours."""

from functools import partial

import pytest
from harness import assert_idempotent, assert_order_independent
from my_pipeline.lakehouse import overwrite, read_table, sql_name, table_exists, upsert

NEWEST = "(SELECT id, max_by(status, time) status, max(time) time FROM batch GROUP BY id)"
GUARDED = "WHEN MATCHED AND s.time > t.time THEN UPDATE SET *"


def merging(source=NEWEST, on="t.id <=> s.id", matched=GUARDED, insert=""):
    def write(batch, table):
        spark, name = batch.sparkSession, sql_name(table)
        spark.sql(
            f"CREATE TABLE IF NOT EXISTS {name} (id int, status string, time int) USING delta"
        )
        batch.createOrReplaceTempView("batch")
        spark.sql(
            f"MERGE INTO {name} t USING {source} s ON {on} {matched}"
            f" WHEN NOT MATCHED {insert} THEN INSERT *"
        )

    return write


def append(batch, table):
    batch.write.format("delta").mode("append").save(str(table))


COUNTER = merging(matched="WHEN MATCHED THEN UPDATE SET time = t.time + s.time")
UNGUARDED = merging(matched="WHEN MATCHED THEN UPDATE SET *")
HARD_DELETE = merging(
    matched=f"WHEN MATCHED AND s.status = 'gone' THEN DELETE {GUARDED}",
    insert="AND s.status != 'gone'",
)


@pytest.mark.parametrize(
    ("write", "rows", "cause"),
    [
        (append, [(1, "a", 1)], "as by an append"),
        (merging(on="t.id = s.id"), [(None, "a", 1), (1, "a", 1)], "<=>"),
        (
            merging("batch", matched="WHEN MATCHED THEN UPDATE SET *"),
            [(1, "a", 1), (1, "b", 2)],
            "two rows for one key",
        ),
        (COUNTER, [(1, "a", 1)], "(?s)do not add to them.*differ in time"),
        (lambda batch, table: None, [(1, "a", 1)], "first call changed no row"),
        (merging(), [(1, "a", 1)], "committed a new version"),
    ],
)
def test_a_bad_replay_fails_with_its_cause(frame, table, write, rows, cause):
    with pytest.raises(AssertionError, match=cause):
        assert_idempotent(lambda: write(frame(*rows), table), table, no_commit=True)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (UNGUARDED, "only when the source row is newer"),
        (HARD_DELETE, "keep a delete as a row with a flag"),
        (merging("batch"), r"B: batches\[0\] \+ batches\[1\]\nKeep one row for each key"),
        (lambda batch, table: None, "table is empty"),
    ],
)
def test_a_bad_order_fails_with_its_cause(frame, new_table, write, cause):
    batches = [frame((1, "open", 1), (2, "open", 1)), frame((1, "gone", 2))]
    with pytest.raises(AssertionError, match=cause):
        assert_order_independent(write, batches, new_table)


@pytest.mark.slow
def test_the_smallest_schedule_is_shown(frame, new_table):
    batches = [frame((1, "a", 1)), frame((1, "b", 2)), frame((2, "c", 1))]
    with pytest.raises(AssertionError, match=r"B: batches\[1\], then batches\[0\]\n"):
        assert_order_independent(UNGUARDED, batches, new_table)


def test_a_table_that_is_never_written_fails(frame, table, new_table):
    with pytest.raises(AssertionError, match="still no table"):
        assert_idempotent(lambda: overwrite(frame((1, "a", 1)), table), table, new_table())


def test_correct_writers_pass(frame, new_table):
    batches = [frame((1, "a", 1), (None, "a", 1)), frame((1, "b", 2))]
    merged, replaced = new_table(), new_table()
    assert_idempotent(lambda: merging()(batches[0], merged), merged)
    assert_idempotent(lambda: overwrite(batches[0], replaced), replaced)
    assert_order_independent(merging(), batches, new_table)


def test_ignored_columns_may_differ_but_not_all_be_ignored(frame, new_table):
    batches = [frame((1, "first", 1)), frame((1, "second", 1))]
    assert_order_independent(merging(), batches, new_table, ignore_columns=["status"])
    with pytest.raises(ValueError, match="nothing to compare"):
        assert_order_independent(merging(), batches, new_table, batches[0].columns)


@pytest.mark.parametrize(
    "second",
    [[(2, "b", 2)], [(1, "a", 1)], [(1, "a", 1), (2, "b", 2)], []],
    ids=["other keys", "the same batch", "a copy of a row", "empty"],
)
def test_batches_on_which_the_last_write_may_win_prove_nothing(frame, new_table, second):
    with pytest.raises(AssertionError, match="These batches prove nothing"):
        assert_order_independent(UNGUARDED, [frame((1, "a", 1)), frame(*second)], new_table)


@pytest.mark.slow
def test_a_writer_that_overwrites_is_not_taken_for_one_that_only_inserts(spark, frame, new_table):
    def write(batch, table):
        stored = read_table(spark, table) if table_exists(spark, table) else batch
        overwrite(stored.join(batch, "id", "left_anti").union(batch.distinct()), table)

    batches = [frame((1, "a", 1), (3, "a", 1)), frame((2, "a", 1), (3, "a", 1))]
    with pytest.raises(AssertionError, match="These batches prove nothing"):
        assert_order_independent(write, batches, new_table)


def test_a_writer_that_only_inserts_is_proved_by_a_shared_row(frame, new_table):
    history = partial(upsert, keys=["id", "time"], sequence_by="time")
    batches = [frame((1, "a", 1)), frame((1, "a", 1), (1, "b", 2))]
    assert_order_independent(history, batches, new_table)


@pytest.mark.slow
def test_a_failure_is_reported_even_if_fewer_batches_are_refused(frame, new_table):
    batches = [frame((1, "new", 9)), frame((1, "a", 1)), frame((1, "b", 1))]
    with pytest.raises(AssertionError, match=r"writer failed on batches\[1\], then batches\[2\]"):
        assert_order_independent(partial(upsert, keys="id", sequence_by="time"), batches, new_table)
