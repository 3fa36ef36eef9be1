"""The tuned engines' settings give the answers and the errors of Spark's own."""

import re

import pytest
from harness.settings import STOCK, TUNED

# Those that a running session can change. The number of partitions is no matter of tuning.
SWITCHES = {
    key: value
    for key, value in TUNED.items()
    if key.startswith("spark.sql.") and key not in STOCK and not re.search("artifact|cache", key)
}
QUERIES = [
    "SELECT * FROM a JOIN (SELECT * FROM b WHERE 4 / b > 1) ON a = b",
    "SELECT * FROM a LEFT JOIN b ON a = b AND 4 / b > 1",
    "SELECT * FROM a WHERE a IN (SELECT b FROM b WHERE 4 / b > 1)",
    "SELECT * FROM a WHERE a != 0 AND 4 / a > 1",
    "SELECT * FROM a WHERE 4 / a > 1 AND a != 0",
    "SELECT * FROM a WHERE int(text) > 0 AND nothing > 0",
    "SELECT if(a = 0, 0, 4 / a), if(a = 0, 1, 4 / a + 4 / a) FROM a",
    "SELECT coalesce(a, 4 / a + 4 / a) FROM a",
    "SELECT nothing + 4 / a FROM a",
    "SELECT 4 / a + nothing FROM a",
    "SELECT int(text) / nothing, int(text) % nothing FROM a",
    "SELECT concat(string(nothing), 4 / a) FROM a",
    "SELECT nothing = 4 / a, nothing IN (4 / a, 1) FROM a",
    "SELECT * FROM (SELECT a, 4 / a ratio FROM a) JOIN b ON a = b",
    "SELECT * FROM (SELECT a, 4 / a ratio, rand(1) < 2 r FROM a) WHERE r AND a > 0",
    "SELECT * FROM (SELECT a, sum(4 / a) FROM a GROUP BY a) JOIN b ON a = b AND b > 9",
    "SELECT * FROM (SELECT 4 / a ratio FROM a) JOIN b ON ratio = b AND b > 9",
    "SELECT 2147483647 + a FROM a",
    "SELECT sum(9223372036854775807 - a) FROM a",
    "SELECT element_at(array(1), a) FROM a",
    "SELECT cast(a * 1000 AS decimal(3,1)) FROM a",
    "SELECT DISTINCT double(a) * -1 * 0, double('nan') = double('nan') FROM a",
    "SELECT (SELECT b FROM b) FROM a",
    "SELECT map(a * 0, 1, 0, 2) FROM a",
]


def outcome(spark, query):
    try:
        return sorted(map(repr, spark.sql(query).collect()))
    except Exception as error:
        return re.findall(r"\[[A-Z_]+", str(error))[0]


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_ends_the_same_with_and_without_the_tuning(spark, query):
    spark.conf.set("spark.sql.ansi.enabled", True)
    rows = [(0, "x", None), (2, "2", None)]
    spark.createDataFrame(rows, "a int, text string, nothing int").createTempView("a")
    spark.createDataFrame([(2,), (3,)], "b int").createTempView("b")
    for key, value in SWITCHES.items():
        spark.conf.set(key, value)
    tuned = outcome(spark, query)
    for key in SWITCHES:
        spark.conf.unset(key)
    assert tuned == outcome(spark, query)
