"""Each type reads what has one reading, exactly, and says why it rejects the rest."""

from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from my_pipeline.lakehouse import Feed, InputError, split_valid, types
from pyspark.sql import functions as F

MISSING, NOT, DOUBT = "is missing", "is not", "has two"
MARCH_4 = date(2026, 3, 4)


def feed(**columns):
    return Feed("feed", columns={"n": types.Whole(), **columns}, keys="n", sequence_by="n")


@pytest.fixture
def read(spark):
    def read(kind, values, sent_as="string"):
        rows = spark.createDataFrame(enumerate(values), f"n int, x {sent_as}")
        checked = feed(x=kind).check(rows).select("row.x", "reasons").collect()
        return [" ".join(why[0].split()[1:3]) if why else value for value, why in checked]

    return read


def at(*parts):
    return datetime(2026, *parts)


CASES = {
    "text": (types.Text(), {"\u00a0a b ": "a b", " ": MISSING, None: MISSING, "A": "A"}),
    "optional": (types.Whole(optional=True), {"": None, None: None, "x": NOT}),
    "choice": (types.Choice(["It's", "${b}"]), {"IT'S ": "It's", "${B}": "${b}", "c": NOT}),
    "boolean": (types.Boolean(), {"Yes": True, "0": False, "FALSE": False, "2": NOT}),
    "whole": (
        types.Whole("smallint", least=-5, most=2000),
        {"-5": -5, "-6": NOT, "2000": 2000, "2001": NOT, "+07,00": 7, "1 250": 1250}
        | {"1.5": NOT, "1.000": DOUBT, "1,000.0": 1000, "1e3": NOT, "9" * 50: NOT, "-": NOT},
    ),
    "decimal": (
        types.Decimal(9, 2),
        {"1,234,567": 1234567, "1.234.567,5": Decimal("1234567.5"), "1'250.5": Decimal("1250.5")}
        | {"12,50,000": 1250000, ".5": Decimal("0.5"), "-0,500": Decimal("-0.5"), "5.": NOT}
        | {"1,250": DOUBT, "1,25,0": NOT, "1,250 000": NOT, "1234.567": NOT, "12345678": NOT}
        | {"1.25.000": NOT, "$5": NOT, "NaN": NOT, "٣": NOT},
    ),
    "decimal mark": (
        types.Decimal(9, 3, decimal_mark=","),
        {"1,250": Decimal("1.25"), "1.250": 1250, "1.25": NOT},
    ),
    "date": (
        types.Date(),
        dict.fromkeys(["2026/3/4", "4 Mar 2026", "04-MAR-2026", "March 4, 2026"], MARCH_4)
        | {"2026-03-04 00:00:00": MARCH_4, "2026-03-04 00:01": NOT, "2026-02-30": NOT}
        | {"13/04/2026": date(2026, 4, 13), "04/13/2026": date(2026, 4, 13), "2026": NOT}
        | {"03.3.2026": date(2026, 3, 3), "03/04/2026": DOUBT, "14/03/26": DOUBT}
        | {"4 Marvel 2026": NOT, "1 Sept 2026": date(2026, 9, 1), "2026-03-04|0|0": NOT},
    ),
    "month first": (
        types.Date("M/d/yy"),
        {"03/04/26": MARCH_4, "13/04/26": NOT, "2026-03-04": NOT},
    ),
    "compact": (types.Date("yyyyMMdd"), {"20260304": MARCH_4, "2026034": NOT}),
    "instant": (
        types.Instant(),
        {"4 Mar 2026 12:05 AM": at(3, 4, 0, 5), "Mar 4, 2026, 12:05:09pm": at(3, 4, 12, 5, 9)}
        | {"2026-03-04 1:05 PM": at(3, 4, 13, 5), "2026-03-04 13:05 PM": NOT, "10:15": NOT}
        | {"2026-03-04T10:15:30.123456000+0130": at(3, 4, 8, 45, 30, 123456)}
        | {"2026-03-04T10:15:30.1234567Z": NOT, "2026-03-04 10:15:300": NOT}
        | {"2026-03-04 10:15 EST": NOT, "03/04/2026 10:15": DOUBT},
    ),
    "zone": (
        types.Instant("dd.MM.yyyy HH:mm", zone="Europe/Berlin"),
        {"04.03.2026 10:00": at(3, 4, 9), "25.10.2026 03:00": at(10, 25, 2)}
        | {"29.03.2026 02:30": NOT, "25.10.2026 02:30": NOT}
        | {"25.10.2026 02:30+01": at(10, 25, 1, 30), "25.10.2026 01:59": at(10, 24, 23, 59)},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_text_is_read_the_same_in_any_session(spark, read, case):
    kind, expected = CASES[case]
    for ansi, zone in [(True, "Asia/Tokyo"), (False, "UTC")]:
        spark.conf.set("spark.sql.ansi.enabled", ansi)
        spark.conf.set("spark.sql.session.timeZone", zone)
        assert dict(zip(expected, read(kind, expected), strict=True)) == expected


@pytest.mark.parametrize(
    ("kind", "sent_as", "expected"),
    [
        (types.Whole("int"), "double", {1e7: 10**7, 1.5: NOT, 1e10: NOT, float("inf"): NOT}),
        (types.Decimal(6, 3), "double", {1.25: Decimal("1.25"), 0.1 + 0.2: NOT, None: MISSING}),
        (types.Decimal(6, 2), "float", {9.99: Decimal("9.99")}),
        (types.Decimal(6, 2), "decimal(9,3)", {Decimal("1.250"): 1.25, Decimal("1.255"): NOT}),
        (types.Text(), "bigint", {7: "7"}),
        (types.Boolean(), "boolean", {False: False}),
        (types.Date("dd/MM/yyyy"), "date", {MARCH_4: MARCH_4}),
        (types.Instant(zone="Asia/Tokyo"), "timestamp", {at(3, 4, 9): at(3, 4, 9)}),
        (types.Instant(zone="Asia/Tokyo"), "timestamp_ntz", {at(3, 4, 9): at(3, 4, 0)}),
        (types.Instant(), "bigint", {1772582400: NOT}),
    ],
)
def test_a_value_that_is_typed_already_is_never_rounded(read, kind, sent_as, expected):
    assert read(kind, expected, sent_as) == list(expected.values())


@settings(
    max_examples=3,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(amounts=st.lists(st.decimals(-(10**9), 10**9, places=3), min_size=40, max_size=40))
def test_a_number_in_any_notation_is_read_as_itself_or_doubted(read, amounts):
    notations = [str.maketrans(",.", marks) for marks in (",.", ".,", " ,", "'.")]
    texts = {f"{amount:,}".translate(marks): amount for amount in amounts for marks in notations}
    for (text, amount), found in zip(texts.items(), read(types.Decimal(13, 3), texts), strict=True):
        assert found == (DOUBT if 1 <= abs(amount) < 1000 else amount), text


def test_a_column_is_renamed_nested_or_derived(spark):
    rows = spark.sql(
        "SELECT n, named_struct('id', '7') after, 2 `Unit.Price`, 0L ms"
        " FROM VALUES '1', '0', 'x' t(n)"
    )
    declared = feed(
        id=types.Whole(source="after.id"),
        price=types.Whole(source="unit.price"),
        seen=types.Instant(source=F.timestamp_millis("ms")),
        share=types.Derived(F.try_divide("price", "n")),
        nothing=types.Derived("int(null)", optional=True),
    )
    valid, rejects = declared.split(rows)
    assert valid.collect() == [(1, 7, 2, datetime(1970, 1, 1), 2.0, None)]
    assert sorted(row.reason[:16] for row in rejects.collect()) == [
        "n is not a whole",
        "share is missing",
    ]
    assert declared.source_columns == ["n", "after.id", "unit.price"]
    with pytest.raises(InputError, match="Cannot check feed: The rows have no other"):
        feed(other=types.Text()).split(rows)
    with pytest.raises(InputError, match="after is struct"):
        feed(after=types.Text()).split(rows)


def test_a_rule_guards_a_derived_column_and_another_judges_it(spark):
    spark.conf.set("spark.sql.ansi.enabled", True)
    rules = {"n is zero": "n != 0", "too large": F.col("share") < 2}
    declared = replace(
        feed(share=types.Derived("2 / n"), x=types.Text(added_later=True, optional=True)),
        rules=rules,
    )
    valid, rejects = declared.split(spark.range(3).toDF("n"))
    assert valid.collect() == [(2, 1.0, None)]
    assert sorted(row.reason for row in rejects.collect()) == ["n is zero", "too large"]
    assert (declared.source_columns, declared.later_columns) == (["n"], ["x"])


def test_no_name_collides_with_bookkeeping(spark):
    names = [
        "reason",
        "reasons",
        "text",
        "file",
        "row",
        "copy",
        "_reasons",
        "raw0",
        "value1",
        "a.`b",
    ]
    rows = spark.createDataFrame([("1", *names, "f.csv")], ["n", *names, "_file"])
    valid, _ = feed(**dict.fromkeys([*names, "_file"], types.Text())).split(rows)
    assert (valid.columns, valid.collect()) == (rows.columns, [(1, *names, "f.csv")])
    with pytest.raises(InputError, match="_reasons already"):
        split_valid(rows, {})
    assert split_valid(rows.drop("_reasons"), {})[0].count() == 1


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: types.Date("dd/MM"), "Expected a day, month and year"),
        (lambda: types.Date("DD/MM/YYYY"), "Expected a day, month and year"),
        (lambda: types.Choice("open"), "a list of different words"),
        (lambda: types.Choice(["a", "A"]), "a list of different words"),
        (lambda: types.Choice([]), "a list of different words"),
        (lambda: types.Whole("long"), "size is 'long'"),
        (lambda: types.Whole(decimal_mark=" "), "decimal_mark is ' '"),
        (lambda: types.Text(case="title"), "case is 'title'"),
        (lambda: types.Instant(zone="Oslo"), "zone is 'Oslo'"),
        (lambda: feed(x=types.Text), "Expected a type"),
        (lambda: feed(N=types.Text()), "more than one column named n"),
        (lambda: feed(n=types.Whole(optional=True)), "cannot be optional"),
        (lambda: Feed("a/b", columns={}, keys="n", sequence_by="n"), "letters, digits and _"),
        (lambda: Feed("a", columns={}, keys="n", sequence_by="n"), "has no column n"),
        (lambda: Feed("a", columns={}, keys=[], sequence_by="n"), "at least one"),
    ],
)
def test_a_wrong_declaration_fails_where_it_is_written(declare, message):
    with pytest.raises(ValueError, match=message):
        declare()
