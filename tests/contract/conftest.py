"""Exhaustive tests of the template's own code. They are copied into a rendered project to run."""

import pyspark
import pytest


@pytest.fixture(scope="session")
def spark(spark):
    """Delta reads its log in 50 tasks by default, which slows `stock` and changes no answer."""
    spark.conf.set("spark.databricks.delta.snapshotPartitions", "1")
    return spark


@pytest.fixture
def frame(spark):
    def build(*rows, columns="id int, status string, time int"):
        return spark.createDataFrame(list(rows), columns)

    return build


@pytest.fixture
def table(new_table):
    return new_table()


@pytest.fixture
def rows_of(spark):
    from my_pipeline.lakehouse import read_table

    return lambda table: sorted(map(tuple, read_table(spark, table).collect()), key=repr)


@pytest.fixture(params=["path", "name"])
def anywhere(request, new_table):
    return new_table() if request.param == "path" else "default.select"


@pytest.fixture
def create(spark):
    """Make a table from the end of its CREATE statement, and give its name in SQL."""
    from my_pipeline.lakehouse import sql_name

    def create(table, columns, rest=""):
        spark.sql(f"CREATE TABLE {sql_name(table)} ({columns}) USING delta {rest}")
        return sql_name(table)

    return create


@pytest.fixture
def version_of(spark):
    from my_pipeline.lakehouse import sql_name

    return lambda table: spark.sql(f"DESCRIBE HISTORY {sql_name(table)}").count() - 1


@pytest.fixture
def build_table(spark):
    """DeltaTable's builder, the only way to generated and identity columns on every Spark."""
    from delta.tables import DeltaTable
    from my_pipeline.lakehouse import sql_name

    def start(table):
        builder = DeltaTable.create(spark)
        return (
            builder.location(str(table))
            if "/" in str(table)
            else builder.tableName(sql_name(table))
        )

    return start


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: rarely broken, so only the matrix runs it")
    config.addinivalue_line("markers", "spark_4: it is about what Spark 3.5 does not have")
    config.addinivalue_line("markers", "classic: it is about what Spark Connect does not have")
    config.addinivalue_line("markers", "tuned: it is about the tuned engines alone")


def pytest_collection_modifyitems(config, items):
    engine = config.getoption("spark")
    applies = {
        "spark_4": not pyspark.__version__.startswith("3."),
        "classic": engine != "connect",
        "tuned": engine in ("local", "warm"),
    }
    beside = [i for i in items if not all(applies.get(m.name, True) for m in i.iter_markers())]
    config.hook.pytest_deselected(items=beside)
    items[:] = [item for item in items if item not in beside]
