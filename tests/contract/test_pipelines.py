"""A feed that is not the example's."""

from dataclasses import replace

import pytest
from my_pipeline.jobs.orders import CUSTOMERS
from my_pipeline.lakehouse import (
    DerivedTable,
    Feed,
    InputError,
    PartialLoadError,
    Pipeline,
    table_exists,
    types,
)

STOCK = Feed(
    "stock",
    columns={
        "store": types.Whole(optional=True),
        "sku": types.Text(),
        "reason": types.Choice(["sale", "count"]),
        "time": types.Whole(),
    },
    keys=["store", "sku"],
    sequence_by="time",
)


@pytest.fixture
def tables(new_table):
    return {name: new_table() for name in ("stock", "customers", "rejects")}


@pytest.fixture
def load(spark, tables):
    def load(*rows, feed=STOCK, **options):
        raw = spark.createDataFrame(rows, ", ".join(f"{n} string" for n in feed.source_columns))
        return Pipeline([feed]).load({feed.name: raw}, tables, **options)[feed.name]

    return load


def test_a_two_column_key_and_a_column_named_reason(load, tables, rows_of, version_of):
    rows = [("1", "a", "count", "1"), ("1", "a", "sale", "2"), ("", "a", "sale", "1")]
    rows += [("1", "b", "theft", "1")]
    assert list(load(*rows).values()) == [4, 2, 1, 1, 2, 0]
    assert list(load(*rows).values()) == [4, 2, 1, 1, 0, 0]
    assert rows_of(tables["stock"]) == [(1, "a", "sale", 2), (None, "a", "sale", 1)]
    assert rows_of(tables["rejects"]) == [
        ("stock", "1,b,theft,1", "reason is not sale or count", 1)
    ]
    assert version_of(tables["stock"]) == version_of(tables["rejects"]) == 0


def test_a_full_refresh_loses_nothing_unless_told_to(load, tables, rows_of):
    old, new, other = ("1", "a", "count", "1"), ("1", "a", "sale", "2"), ("2", "a", "sale", "1")
    load(old, new, other)
    load(("x", "", "", ""), feed=CUSTOMERS, max_rejected=1)
    for rows, key in [([old, other], 1), ([new, ("2", "a", "typo", "1")], 2)]:
        with pytest.raises(
            InputError, match=f'(?s)key {{"store":{key},.*rolled back.*--allow-loss'
        ):
            load(*rows, full_refresh=True)
    assert rows_of(tables["stock"]) == [(1, "a", "sale", 2), (2, "a", "sale", 1)]

    load(old, full_refresh=True, allow_loss=True)
    assert rows_of(tables["stock"]) == [(1, "a", "count", 1)]
    assert [row[0] for row in rows_of(tables["rejects"])] == ["customers"]


def test_a_changed_declaration_is_refused_until_the_table_is_rebuilt(load, tables, rows_of):
    row = ("1", "a", "count", "1")
    load(row)
    wider = replace(STOCK, columns={**STOCK.columns, "later": types.Derived("time + 1")})
    with pytest.raises(InputError, match=r"(?s)differ in later.*--full-refresh"):
        load(row, feed=wider)
    retyped = replace(STOCK, columns={**STOCK.columns, "store": types.Text()})
    for feed, name in [(replace(wider, sequence_by="later"), "later"), (retyped, "store")]:
        with pytest.raises(InputError, match=f"(?s)no {name} of the feed's type.*--allow-loss"):
            load(row, feed=feed, full_refresh=True)
    load(row, feed=wider, full_refresh=True)
    assert rows_of(tables["stock"]) == [(1, "a", "count", 1, 2)]


def test_a_table_of_the_teams_own_replays_and_a_refusal_says_what_was_written(load, tables, create):
    columns = "store bigint NOT NULL, sku char(3), reason string, time bigint"
    create(tables["stock"], columns, "CLUSTER BY (store)")
    assert [load(("1", "a", "sale", "1"))["inserted"] for _ in "ab"] == [1, 0]
    assert load(("1", "a", "count", "1"))["rejected"] == 1
    with pytest.raises(InputError, match="1,a,count,1 in stock contradicted a row that no file"):
        load(("1", "a", "count", "1"), full_refresh=True)
    with pytest.raises(PartialLoadError, match=r"(?s)NOT NULL.*The tables before it are written"):
        load(("", "a", "sale", "1"))


def test_what_is_wrong_with_a_call_is_named_before_any_write(spark, load, tables):
    with pytest.raises(InputError, match="has text in reason"):
        load(feed=replace(STOCK, sequence_by="reason"))
    with pytest.raises(InputError, match="max_rejected is 5"):
        load(max_rejected=5)
    with pytest.raises(InputError, match=r"Expected \['stock'\]"):
        Pipeline([STOCK]).load({}, tables)
    with pytest.raises(InputError, match="a table of its own"):
        Pipeline([STOCK]).load({"stock": spark.range(0)}, tables | {"stock": tables["rejects"]})
    assert not table_exists(spark, tables["rejects"])

    with pytest.raises(ValueError, match="more than one table named stock"):
        Pipeline([STOCK, STOCK])
    with pytest.raises(ValueError, match="total is made of total"):
        Pipeline([STOCK], [DerivedTable("total", len, of="total")])
