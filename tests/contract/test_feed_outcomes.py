"""What becomes of checked rows."""

import pytest
from my_pipeline.lakehouse.feeds import outcomes

CLASH = outcomes.CONTRADICTION
ROW = "id int, time int, value string"


@pytest.fixture
def checked(spark):
    """From rows of id, time, value, file and reason."""
    columns = f"row struct<{ROW}>, file string, text string, reasons array<string>"
    return lambda *rows: spark.createDataFrame(
        [(row[:3], row[3], row[2], [row[4]] if row[4] else []) for row in rows], columns
    )


def test_rows_that_disagree_with_each_other_or_the_table_are_rejected(spark, checked):
    stored = spark.createDataFrame([(2, 1, "a"), (3, 1, "a"), (None, 1, "a")], ROW)
    rows = [
        (1, 1, "a", "f", CLASH),
        (1, 1, None, "f", CLASH),
        (1, 1, "c", "f", "bad"),
        (1, 2, "c", "f", None),  # Another time.
        (2, 1, "b", "f", CLASH),
        (None, 1, "b", "f", CLASH),
        (3, 1, "a", "f", None),  # The stored row again.
        (3, 1, "b", "f", "bad"),  # An invalid row contradicts nothing.
    ]
    before = checked(*[(*row[:4], None if row[4] == CLASH else row[4]) for row in rows])
    after = outcomes.reject_contradictions(before, stored, ["id", "time"], [])
    assert sorted(after.collect(), key=str) == sorted(checked(*rows).collect(), key=str)
    assert outcomes.contradicted_rows(after).count() == 4
    audited = outcomes.reject_contradictions(before, stored, ["id", "time"], ["value"])
    assert outcomes.contradicted_rows(audited).count() == 0


def test_a_stored_row_is_set_back_unless_it_comes_again_or_newer(spark):
    stored = spark.createDataFrame([(id, 5, "a") for id in (1, 2, 3, 4, None)], ROW)
    rebuilt = spark.createDataFrame([(1, 4, "a"), (2, 5, "b"), (3, 6, "a"), (None, 5, "a")], ROW)
    assert sorted(
        row.id for row in outcomes.set_back(stored, rebuilt, ["id"], ["time"]).collect()
    ) == [1, 4]


def test_a_row_is_unopposed_once_what_it_contradicted_has_gone(checked):
    then = checked((1, 1, "a", "f", CLASH), (2, 1, "b", "f", "bad"), (3, 1, "c", "f", CLASH))
    now = checked((1, 1, "a", "f", None), (2, 1, "b", "f", None), (3, 1, "c", "f", CLASH))
    found = outcomes.unopposed(now, outcomes.rejected_rows(then))
    assert [row.text for row in found.collect()] == ["a"]


def test_identical_bad_rows_are_each_kept(checked):
    rows = checked((1, 1, "a", "f", "bad"), (1, 1, "a", "f", "bad"), (1, 1, "a", "g", "bad"))
    kept = outcomes.rejected_rows(rows).select("file", "copy").collect()
    assert sorted(kept) == [("f", 1), ("f", 2), ("g", 1)]


def test_every_row_has_one_outcome(checked):
    valid = [(1, time, "a", "f", None) for time in range(5)] + [(None, 1, "a", "f", None)]
    rows = checked(*valid, (None, 1, "a", "f", "bad"), (3, 1, "a", "f", "bad"))
    counts = outcomes.count_outcomes(rows, ["id"]).first().asDict()
    assert counts == {"read": 8, "accepted": 2, "superseded": 4, "rejected": 2}


def test_a_file_fails_only_past_the_limit_and_never_for_contradictions(checked):
    reasons = {
        "few": ["a", None, None],
        "half": ["a", None],
        "most": ["a", "a", "y", "z", None, None],
        "clashing": [CLASH],
    }
    rows = checked(*[(1, 1, "a", file, why) for file in reasons for why in reasons[file]])
    assert outcomes.failing_files(rows, 0.5).collect() == [("most", 6, 4, "a")]
