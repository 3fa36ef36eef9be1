"""Structs are matched by name at any depth, inside arrays and maps too."""

from functools import partial

import pytest
from my_pipeline.lakehouse import InputError, UpsertResult, overwrite, read_table, sql_name, upsert

write = partial(upsert, keys="id", sequence_by="time")
NOTHING = UpsertResult(0, 0)


@pytest.fixture
def row(spark):
    """The same struct in four places."""

    def build(time, fields, id=1):
        place = f"named_struct({fields})"
        return spark.sql(
            f"SELECT {id} id, {time} time, {place} s, array({place}, null) a, map('k', {place}) m,"
            f" named_struct('in.side', {place}) t"
        )

    return build


@pytest.fixture
def places(spark):
    def read(table):
        found = read_table(spark, table).orderBy("id").collect()
        assert all(r.s == r.a[0] == r.m["k"] == r.t[0] and r.a[1] is None for r in found)
        return [r.s.asDict() for r in found]

    return read


def add_by_hand_on_delta_3(batch, table, fields):
    if batch.sparkSession.version.startswith("3."):
        with pytest.raises(InputError, match=r"(?s)to add s\..*Delta 3.*ALTER TABLE"):
            write(batch, table, evolve_schema=True)
        batch.sparkSession.sql(f"ALTER TABLE {sql_name(table)} ADD COLUMNS ({fields})")


def test_fields_in_another_order_or_case_keep_their_values(row, table, places):
    write(row(1, "'lat', 60L, 'lon', 10L"), table)
    assert write(row(1, "'LON', 10, 'lat', 60"), table) == NOTHING
    write(row(2, "'lon', 11, 'lat', 61"), table)
    assert places(table) == [{"lat": 61, "lon": 11}]
    overwrite(row(3, "'lon', 12, 'lat', 62"), table)
    assert places(table) == [{"lat": 62, "lon": 12}]


def test_a_field_of_another_type_is_named_with_a_remedy_that_swaps_nothing(row, table):
    write(row(1, "'lat', 60, 'lon', 10"), table)
    with pytest.raises(InputError, match=r"(?s)s\.lon is string .* int .*that field alone"):
        write(row(2, "'lon', '10', 'lat', 60"), table)
    with pytest.raises(InputError, match="more than one column named lat"):
        write(row(2, "'lat', 60, 'LAT', 61, 'lon', 10"), table)


def test_a_new_field_is_added_on_request_and_old_batches_still_replay(
    row, table, places, version_of
):
    evolve = partial(write, table=table, evolve_schema=True)
    old = row(1, "'lat', 60, 'lon', 10").union(row(1, "'lat', 1, 'lon', 2", id=2))
    new = row(2, "'alt', 5, 'lon', 10, 'lat', 60")
    write(old, table)
    with pytest.raises(InputError, match=r"adds the columns \[s\.alt, a\.alt, m\.alt, t\.in"):
        write(new, table)
    add_by_hand_on_delta_3(
        new, table, "s.alt int, a.element.alt int, m.value.alt int, t.`in.side`.alt int"
    )
    before = version_of(table)
    assert [evolve(new), evolve(new), evolve(old)] == [UpsertResult(0, 1), NOTHING, NOTHING]
    assert version_of(table) == before + 1

    with pytest.raises(InputError, match=r"lacks s\.alt, .* would erase"):
        evolve(row(3, "'lat', 60, 'lon', 10"))
    assert evolve(row(3, "'lon', 4, 'lat', 3", id=2)) == UpsertResult(0, 1)
    assert places(table) == [{"lat": 60, "lon": 10, "alt": 5}, {"lat": 3, "lon": 4, "alt": None}]


def test_a_null_struct_stays_null_when_its_column_gains_a_field(spark, table, rows_of):
    rows = partial(spark.createDataFrame, schema="id int, time int, s struct<a: int>")
    write(rows([(1, 1, None), (2, 1, (1,))]).coalesce(1), table)
    wider = rows([(2, 2, None), (3, 1, None)], schema="id int, time int, s struct<a: int, b: int>")
    add_by_hand_on_delta_3(wider, table, "s.b int")
    write(wider.selectExpr("*", "7 n"), table, evolve_schema=True)
    assert rows_of(table) == [(1, 1, None, None), (2, 2, None, 7), (3, 1, None, 7)]


def test_a_key_must_have_the_tables_fields(row, table):
    evolve = partial(write, table=table, keys="s", evolve_schema=True)
    evolve(row(1, "'lat', 60, 'lon', 10"))
    with pytest.raises(InputError, match=r"only one of the source and the table has s\.lon"):
        evolve(row(0, "'lat', 60"))


def test_overwrite_adds_and_drops_fields(row, table, places):
    overwrite(row(1, "'lat', 60, 'lon', 10"), table)
    overwrite(row(1, "'alt', 5, 'lon', 10, 'lat', 60"), table)
    assert places(table) == [{"lat": 60, "lon": 10, "alt": 5}]
    overwrite(row(1, "'alt', 'high', 'lat', 60"), table)
    assert places(table) == [{"lat": 60, "alt": "high"}]


@pytest.mark.spark_4
def test_a_variant_is_compared_by_content(spark, table):
    def row(time, json):
        return spark.sql(f"SELECT 1 id, {time} time, parse_json('{json}') v").selectExpr(
            "*", "array(v) deep"
        )

    overwrite(row(1, '{"a": 1, "b": [2]}'), table)
    assert write(row(1, '{"b": [2], "a": 1}'), table) == NOTHING
    with pytest.raises(InputError, match="differ in v, deep"):
        write(row(1, '{"a": 2}'), table)
    assert write(row(2, '{"a": 2}'), table) == UpsertResult(0, 1)
    overwrite(read_table(spark, table).drop("deep"), table)
    assert read_table(spark, table).selectExpr("to_json(v)").collect() == [('{"a":2}',)]
