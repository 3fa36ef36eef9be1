import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from my_pipeline.lakehouse import (
    InputError,
    UpsertResult,
    overwrite,
    read_table,
    sql_name,
    table_exists,
    upsert,
)
from pyspark.sql import functions as F

write = partial(upsert, keys="id", sequence_by="time")
NOTHING = UpsertResult(inserted=0, updated=0)


def files(table):
    return sorted(table.rglob("*"))


def model(stored, batch):
    """The rule, for rows of (key, time, step, deleted). None means that the batch is refused."""
    result = {}
    for key in {row[0] for row in [*stored, *batch]}:
        versions = {row for row in [*stored, *batch] if row[0] == key}
        newest = max((row[1], row[2] is not None, row[2]) for row in versions)
        winners = [row for row in versions if (row[1], row[2] is not None, row[2]) == newest]
        if len(winners) > 1:
            return None
        result[key] = winners[0]
    return set(result.values())


ROW = st.tuples(
    st.sampled_from([1, 2, None]), st.integers(1, 3), st.sampled_from([None, 0]), st.booleans()
)


@settings(
    max_examples=10,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(rows=st.lists(ROW, min_size=4, max_size=8, unique=True), data=st.data())
def test_any_schedule_follows_the_rule(frame, new_table, rows_of, rows, data):
    table, stored = new_table(), set()
    batches = st.lists(st.sampled_from(rows), min_size=1, max_size=4)
    for batch in data.draw(st.lists(batches, min_size=3, max_size=4)):
        source = frame(*batch, columns="id int, time int, step int, deleted boolean")
        if (expected := model(stored, batch)) is None:
            with pytest.raises(InputError, match="differ in deleted"):
                write(source, table, sequence_by=["time", "step"])
            continue
        inserted = len(expected) - len(stored)
        result = write(source, table, sequence_by=["time", "step"])
        assert result == UpsertResult(inserted, len(expected - stored) - inserted)
        stored = expected
    assert not stored or rows_of(table) == sorted(stored, key=repr)


def test_null_keys_two_versions_and_edits_to_and_from_null(frame, anywhere, rows_of):
    rows = partial(frame, columns="id int, region string, note string, time int")
    merge = partial(upsert, table=anywhere, keys=["id", "region"], sequence_by="time")
    assert merge(rows((7, None, "a", 1), (7, None, None, 2))) == UpsertResult(1, 0)
    assert merge(rows((7, None, "a", 1), (7, None, None, 2))) == NOTHING
    assert merge(rows((7, None, "b", 3))) == UpsertResult(0, 1)
    assert merge(rows((7, None, None, 4), (7, "x", "c", 1))) == UpsertResult(1, 1)
    assert rows_of(anywhere) == [(7, "x", "c", 1), (7, None, None, 4)]


def test_a_call_that_changes_nothing_or_is_refused_writes_nothing(spark, frame, table):
    write(frame((1, "shipped", 9)), table)
    spark.sql(f"ALTER TABLE {sql_name(table)} SET TBLPROPERTIES (delta.enableChangeDataFeed=true)")
    before = files(table)
    for batch in ([(1, "shipped", 9)], [(1, "open", 3), (1, "a tie behind", 3)], []):
        assert write(frame(*batch), table) == NOTHING
    assert write(frame((1, "shipped", 9)), table, on_tie="replace") == NOTHING
    for on_tie in ("error", "replace"):
        with pytest.raises(InputError, match=r'key {"id":1} .* differ in status .*on_tie'):
            write(frame((2, "new", 1), (1, "shipped", 9), (1, "lost", 9)), table, on_tie=on_tie)
    with pytest.raises(InputError, match="NULL or NaN in time"):
        write(frame((1, "open", None)), table)
    assert files(table) == before


def test_a_refused_first_call_leaves_no_table(spark, frame, anywhere):
    with pytest.raises(InputError, match="differ in status"):
        write(frame((1, "a", 5), (1, "b", 5)), anywhere)
    assert not table_exists(spark, anywhere)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("together", [True, False])
def test_a_tie_breaker_gives_one_winner(frame, table, rows_of, order, together):
    rows = [(1, "a", 5), (1, "b", 5)][::order]
    for batch in [rows] if together else [rows[:1], rows[1:]]:
        write(frame(*batch), table, sequence_by=["time", "status"], text_order=True)
    assert rows_of(table) == [(1, "b", 5)]


@pytest.mark.parametrize(
    "time", ["'9:15'", "'31/01/2026'", "'v9'", "named_struct('v', 'v9')", "array('9')"]
)
def test_text_is_no_sequence_by_default_whatever_its_values(spark, table, time):
    for sequence in ("time", ["id", "TIME"]):
        with pytest.raises(InputError, match=r"(?is)has text in time.*text_order=True"):
            write(spark.sql(f"SELECT 1 id, {time} time"), table, sequence_by=sequence)
    assert not table_exists(spark, table)


def test_text_sorts_as_text_on_request(frame, table, rows_of):
    for time in ("0A", "9", "10"):
        write(frame((1, time), columns="id int, time string"), table, text_order=True)
    assert rows_of(table) == [(1, "9")]


def test_stored_numbers_as_text_are_mended_by_a_cast_and_a_replay(spark, frame, table, rows_of):
    write(
        frame((1, "old", "9"), columns="id int, status string, time string"), table, text_order=True
    )
    stored = read_table(spark, table)
    overwrite(stored.withColumn("time", F.expr("try_cast(time AS bigint)")), table)
    write(frame((1, "old", 9), (1, "new", 10)), table)
    assert rows_of(table) == [(1, "new", 10)]


def test_a_backfill_replaces_ties_and_otherwise_follows_the_rule(frame, table, rows_of):
    write(frame((1, "old", 5), (2, "old", 5), (3, "old", 5)), table)
    batch = frame((1, "new", 5), (1, "new", 4), (2, "new", 5), (2, "new", 6), (3, "new", 4))
    assert write(batch, table, on_tie="replace") == UpsertResult(0, 2)
    assert rows_of(table) == [(1, "new", 5), (2, "new", 6), (3, "old", 5)]


def test_audit_columns_are_stored_and_never_compared(frame, table, rows_of):
    write(frame((1, "b.csv", 5)), table, audit_columns="status")
    for on_tie in ("error", "replace"):
        assert (
            write(frame((1, "a.csv", 5)), table, audit_columns="STATUS", on_tie=on_tie) == NOTHING
        )
    assert rows_of(table) == [(1, "b.csv", 5)]


def test_a_random_source_never_duplicates_a_key_or_goes_back_in_time(spark, table, rows_of):
    coin = F.udf(lambda: __import__("random").random() < 0.5, "boolean").asNondeterministic()
    versions = spark.range(200).selectExpr("id % 50 id", "id time")
    seen = {}
    for _ in range(3):
        write(versions.where(coin()), table)
        rows = rows_of(table)
        assert len(rows) == len(dict(rows))
        assert all(dict(rows)[key] >= time for key, time in seen.items())
        seen = dict(rows)


def test_a_tie_that_another_writer_makes_meanwhile_is_refused(frame, table, rows_of, monkeypatch):
    write(frame((1, "open", 1)), table)
    module = sys.modules[upsert.__module__]
    find_changes = module.find_changes

    def overtaken(*arguments):
        changes = find_changes(*arguments).collect()
        monkeypatch.undo()
        write(frame((1, "theirs", 2)), table)
        return frame(*changes)

    monkeypatch.setattr(module, "find_changes", overtaken)
    with pytest.raises(InputError, match="differ in status"):
        write(frame((1, "ours", 2)), table)
    assert rows_of(table) == [(1, "theirs", 2)]


def test_threads_that_race_to_create_a_table_all_finish(frame, anywhere, rows_of):
    batches = [frame((1, f"v{time}", time), (time + 1, "own", 1)) for time in (1, 2, 3)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda batch: write(batch, anywhere), batches))
    assert rows_of(anywhere) == [(1, "v3", 3), (2, "own", 1), (3, "own", 1), (4, "own", 1)]
    assert sum(result.inserted for result in results) == 4


def test_a_transaction_version_left_in_the_session_is_not_a_silent_skip(spark, frame, table):
    spark.conf.set("spark.databricks.delta.write.txnAppId", "app")
    spark.conf.set("spark.databricks.delta.write.txnVersion", "1")
    write(frame((1, "a", 1)), table)
    with pytest.raises(InputError, match="txnVersion"):
        write(frame((1, "b", 2)), table)
    with pytest.raises(InputError, match="txnVersion"):
        overwrite(frame((1, "b", 2)), table)


def test_maps_nan_arrays_and_binary_are_compared_by_content(spark, table):
    def row(entries):
        return spark.sql(
            f"SELECT 1 id, 1 time, map({entries}) m, array(named_struct('m', map({entries}))) deep,"
            " double('nan') n, array(1, null) a, x'00ff' b"
        )

    write(row("'a', 1, 'b', 2"), table)
    assert write(row("'b', 2, 'a', 1"), table) == NOTHING
    with pytest.raises(InputError, match="differ in m, deep -"):
        write(row("'a', 1, 'b', 3"), table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"keys": []}, "at least one"),
        ({"keys": "nope"}, "has no nope"),
        ({"on_tie": "ignore"}, "on_tie is 'ignore'"),
        ({"table": "a; DROP TABLE b"}, "expected a path"),
        ({"table": None}, "expected a path"),
        ({"table": "no_schema.t"}, "no_schema"),
    ],
)
def test_bad_arguments_are_named(frame, table, arguments, message):
    with pytest.raises(InputError, match=message):
        write(frame((1, "a", 1)), **{"table": table} | arguments)
