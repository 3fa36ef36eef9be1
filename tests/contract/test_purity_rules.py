"""A transform may run SQL over its arguments, and over nothing else."""

import pytest
from harness import impurities

GOOD = """-- FROM a_comment
WITH paid AS (SELECT *, extract(year FROM day) FROM {orders} WHERE note != 'JOIN text' AND n > :n)
SELECT * FROM paid JOIN {customers} c USING (id), VALUES (1) v(x), range(3), LATERAL explode(tags)
"""
WAYS = {
    "resources": """
from importlib.resources import files
def revenue(orders):
    query = files("shop.transforms").joinpath("revenue.sql").read_text(encoding="utf-8")
    return orders.sparkSession.sql(query, orders=orders)
""",
    "beside the module": """
from pathlib import Path
HERE = Path(__file__).parent
QUERY = (HERE / "sql" / "revenue.sql").read_text()
def revenue(orders):
    spark = orders.sparkSession
    return spark.sql(QUERY, orders=orders)
""",
    "by a helper": """
from importlib import resources
from pyspark.sql import SparkSession
def _query(name):
    return (resources.files(__package__) / f"{name}.sql").read_text()
def revenue(spark: SparkSession, orders):
    return spark.sql(_query("revenue"), orders=orders)
""",
}


@pytest.fixture
def check(tmp_path):
    def check(code, sql=GOOD):
        (tmp_path / "revenue.sql").write_text(sql)
        return " ".join(impurities(code, tmp_path))

    return check


@pytest.mark.parametrize("way", WAYS)
def test_a_packaged_file_passes_unless_it_names_a_table(check, way):
    assert check(WAYS[way]) == ""
    assert "revenue.sql names the table main.sales.t" in check(WAYS[way], "FROM main.sales.t")


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("SELECT * FROM {a} JOIN rates USING (id)", "table rates"),
        ("SELECT * FROM {a}, rates", "table rates"),
        ("SELECT (SELECT max(x) FROM rates) FROM {a}", "table rates"),
        ("SELECT * FROM {a} WHERE id IN (SELECT id FROM `my rates`)", "table `my rates`"),
        ("SELECT * FROM {a} LEFT ANTI JOIN rates USING (id)", "table rates"),
        ("WITH rates AS (SELECT * FROM rates) SELECT * FROM rates", "table rates"),
        ("SELECT * FROM delta.`/lake/t`", "table delta."),
        ("SELECT * FROM {catalog}.sales.t", "names the table"),
        ("SELECT * FROM IDENTIFIER(:name)", "names the table"),
        ("SELECT * FROM read_files('/x')", "names the table"),
        ("DELETE FROM {a}", "not a query"),
        ("SELECT (", "cannot be checked"),
    ],
)
def test_sql_that_reaches_further_fails_in_a_file_and_in_the_code(check, sql, why):
    assert why in check(WAYS["resources"], sql)
    assert why in check(f"df.sparkSession.sql({sql!r}, a=df)")


@pytest.mark.parametrize(
    "code",
    [
        "df.sparkSession.sql(f'SELECT * FROM {table}')",
        "df.where('id in (select id from prod.t)')",
        "run = df.sparkSession.sql",
        "query = 'SELECT 1'\ndef run(df, query):\n    return df.sparkSession.sql(query)",
        "from pathlib import Path\ndf.sparkSession.sql(Path('revenue.sql').read_text())",
        WAYS["beside the module"] + "RATES = (HERE / 'rates.csv').read_text()",
        WAYS["beside the module"] + "    spark.read.parquet(p)",
        WAYS["beside the module"] + "    other(spark)",
    ],
)
def test_running_sql_excuses_nothing_else(check, code):
    assert check(code)
