"""Each mess must show while its test runs, and be gone after it."""

import warnings

import pytest
from harness.fixtures.run import RUN
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F


@pytest.fixture
def a_test(pytestconfig):
    """What the harness puts around each test."""
    return pytestconfig.stash[RUN].isolating


@pytest.fixture(scope="module")
def wider(spark):
    spark.conf.set("my.secret.url", "kept")
    spark.conf.set("my.team", "kept")
    spark.range(3).createOrReplaceTempView("wider_view")
    spark.range(3).write.saveAsTable("wider_table")
    spark.udf.register("wider_udf", lambda: "kept")
    yield
    spark.sql("DROP TABLE wider_table")
    spark.sql("DROP VIEW wider_view")
    spark.sql("DROP TEMPORARY FUNCTION wider_udf")


def sql(*statements):
    return lambda spark: [spark.sql(statement).collect() for statement in statements]


def setting(key):
    return lambda spark: spark.conf.get(key, None)


def table_function(spark):
    class Mess:
        def eval(self):
            yield (1,)

    spark.udtf.register("mess", F.udtf(Mess, returnType="a int"))


def outcome(look, spark):
    try:
        return look(spark)
    except PySparkException as error:
        return type(error)


READ_MESS, CALL_MESS = sql("SELECT * FROM mess"), sql("SELECT mess()")
# How to make each, and how to see it.
MESSES = {
    "setting": (sql("SET TIME ZONE 'Asia/Tokyo'"), setting("spark.sql.session.timeZone")),
    "wider setting": (lambda spark: spark.conf.unset("my.team"), setting("my.team")),
    "new secret": (sql("SET my.token = x"), lambda spark: spark.sql("SET").count()),
    "builder": (
        lambda _: SparkSession.builder.config("app.env", "x").getOrCreate(),
        setting("app.env"),
    ),
    "view": (lambda spark: spark.range(1).createTempView("mess"), READ_MESS),
    "wider view": (
        lambda spark: spark.range(1).createOrReplaceTempView("wider_view"),
        sql("SELECT * FROM wider_view"),
    ),
    "global view": (
        lambda spark: spark.range(1).createGlobalTempView("mess"),
        sql("SELECT * FROM global_temp.mess"),
    ),
    "stored view": (sql("CREATE VIEW mess AS SELECT 1 a"), READ_MESS),
    "table": (lambda spark: spark.range(1).write.format("delta").saveAsTable("mess"), READ_MESS),
    "partitioned table": (
        lambda spark: spark.sql("SELECT 1 a, 2 b").write.partitionBy("a").saveAsTable("mess"),
        READ_MESS,
    ),
    "schema": (sql("CREATE SCHEMA mess", "USE mess"), sql("SHOW SCHEMAS", "SHOW TABLES")),
    "function": (lambda spark: spark.udf.register("mess", lambda: 1), CALL_MESS),
    "replaced function": (
        lambda spark: spark.udf.register("wider_udf", lambda: "mess"),
        sql("SELECT wider_udf()"),
    ),
    "dropped function": (sql("DROP TEMPORARY FUNCTION wider_udf"), sql("SELECT wider_udf()")),
    "table function": (table_function, sql("SELECT * FROM mess()")),
    "stored function": (sql("CREATE FUNCTION mess AS 'a.Class'"), sql("SHOW USER FUNCTIONS")),
    "cache": (sql("CACHE TABLE wider_table"), lambda spark: spark.catalog.isCached("wider_table")),
    "stream": (
        lambda spark: spark.readStream.format("rate").load().writeStream.format("noop").start(),
        lambda spark: len(spark.streams.active),
    ),
}
SINCE_SPARK_4 = {
    "SQL function": (sql("CREATE TEMPORARY FUNCTION mess() RETURNS int RETURN 1"), CALL_MESS),
    "stored SQL function": (sql("CREATE FUNCTION mess() RETURNS int RETURN 1"), CALL_MESS),
    "SQL table function": (
        sql("CREATE TEMPORARY FUNCTION mess() RETURNS TABLE (a int) RETURN SELECT 1"),
        sql("SELECT * FROM mess()"),
    ),
    "variable": (sql("-- A comment\nDECLARE VARIABLE mess int DEFAULT 1"), sql("SELECT mess")),
    "wider variable": (sql("SET VAR wider_variable = 2"), sql("SELECT wider_variable")),
}
IN_THE_JVM = {
    "wider secret": (lambda spark: spark.conf.unset("my.secret.url"), setting("my.secret.url")),
    "Hadoop setting": (
        lambda spark: spark._jsc.hadoopConfiguration().set("io.file.buffer.size", "9999"),
        lambda spark: spark._jsc.hadoopConfiguration().get("io.file.buffer.size"),
    ),
    "Hadoop setting from a builder": (
        lambda _: SparkSession.builder.config("spark.hadoop.my.key", "x").getOrCreate(),
        lambda spark: spark._jsc.hadoopConfiguration().get("my.key"),
    ),
}


@pytest.mark.parametrize(
    "mess",
    [
        *MESSES,
        *[pytest.param(name, marks=pytest.mark.spark_4) for name in SINCE_SPARK_4],
        *[pytest.param(name, marks=pytest.mark.classic) for name in IN_THE_JVM],
    ],
)
def test_what_a_test_did_is_gone_and_what_a_wider_fixture_made_stays(spark, wider, a_test, mess):
    make, look = (MESSES | SINCE_SPARK_4 | IN_THE_JVM)[mess]
    if mess == "wider variable":
        spark.sql("DECLARE wider_variable = 1")
    before = outcome(look, spark)
    for _ in range(2):  # Nothing, such as a table's folder, may stand in the way of the second.
        with a_test():
            make(spark)
            assert outcome(look, spark) != before
        assert outcome(look, spark) == before
    assert spark.table("wider_view").count() == spark.table("wider_table").count() == 3


def test_a_job_cannot_stop_the_tests_spark(spark):
    spark.stop()
    assert spark.range(2).count() == 2


def test_what_a_builder_cannot_set_is_reported(spark):
    builder = SparkSession.builder.master("yarn").appName("job")
    builder.config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
    with warnings.catch_warnings(action="error"):
        assert builder.getOrCreate() is spark
    with pytest.warns(
        UserWarning, match="take spark.sql.catalogImplementation, spark.driver.memory"
    ):
        builder.enableHiveSupport().config("spark.driver.memory", "64g").getOrCreate()


@pytest.mark.parametrize(
    "statements",
    [
        ["CREATE SCHEMA raw LOCATION '{}'", "CREATE TABLE raw.t USING delta AS SELECT 1 a"],
        ["CREATE SCHEMA raw", "ALTER SCHEMA raw SET LOCATION '{}'"],
        ["CREATE TABLE t (a int) USING parquet LOCATION '{}'"],
        ["CREATE TABLE t (a int) USING parquet", "ALTER TABLE t SET LOCATION '{}'"],
        [
            "CREATE TABLE t (a int, day int) USING parquet PARTITIONED BY (day)",
            "ALTER TABLE t ADD PARTITION (day = 1) LOCATION '{}'",
        ],
    ],
    ids=["schema", "moved schema", "external table", "moved table", "partition"],
)
def test_the_clean_up_deletes_nothing_outside_its_own_folder(spark, a_test, tmp_path, statements):
    (tmp_path / "mine.txt").write_text("mine")
    with a_test():
        for statement in statements:
            spark.sql(statement.format(tmp_path))
        made = sorted(tmp_path.rglob("*"))
    assert sorted(tmp_path.rglob("*")) == made
    assert not spark.catalog.databaseExists("raw")
    assert not spark.catalog.tableExists("t")


@pytest.fixture(scope="module", params=[1, 2])
def size(spark, request):
    spark.range(request.param).createOrReplaceTempView("sized")
    return request.param


@pytest.mark.parametrize("again", [False, True])
def test_a_view_that_a_wider_fixture_replaced_stays_replaced(spark, size, again):
    assert spark.table("sized").count() == size
