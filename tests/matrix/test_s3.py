"""Two drivers, and a real S3 server on loopback."""

import json
from itertools import count

import pytest

from tests.servers import delta_jars, free_port, serving, wait_until

pytestmark = pytest.mark.slow

SESSION = """
import os, pathlib, sys, time
from functools import partial
from pyspark.sql import functions as F
from my_pipeline.lakehouse import *

spark = get_spark()
write = partial(upsert, keys="id", sequence_by="time")
row = lambda id: spark.range(id, id + 1).withColumn("time", F.lit(1))
ids = lambda df: sorted(row.id for row in df.collect())
"""
# Each driver makes its calls while the other does, and says how each ended.
RACE = """
me = int(sys.argv[1])
pathlib.Path(f"build/ready{me}").touch()
while not pathlib.Path(f"build/ready{1 - me}").exists():
    time.sleep(0.01)
spark.sql("CREATE SCHEMA lake LOCATION 's3a://lake/schema'")
for table in ("s3a://lake/stored", "s3a://lake/new", "lake.new"):
    for call in (write, overwrite):
        try:
            call(row(me), table)
            print("WROTE")
        except InputError as error:
            print("REFUSED", table, str(error).replace("\\n", " "))
print("ROWS", ids(read_table(spark, "s3a://lake/stored")), table_exists(spark, "s3a://lake/new"))
"""
ONE_WRITER = """
table, export, landing = "s3a://lake/stored", "s3a://lake/export", "s3a://lake/landing"
overwrite(row(7), table)
assert [write(row(8), table).inserted for _ in "ab"] == [1, 0]
write_parquet(read_table(spark, table), export)
write_parquet(spark.read.parquet(export).where("id > 7"), export)
try:
    write_parquet(spark.range(2).where("if(id = 1, raise_error('boom'), true)"), export)
except Exception as error:
    assert "boom" in str(error)
assert ids(spark.read.parquet(export)) == [8]
row(9).coalesce(1).write.csv(landing, header=True)
assert ids(read_csv(spark, landing, ["id"])) == ["9"]
for folder in (table, f"{table}/inner", landing):
    try:
        write_parquet(row(1), folder)
    except InputError:
        print("REFUSED", folder)
"""
SINGLE_DRIVER = "spark.delta.logStore.s3a.impl=io.delta.storage.S3SingleDriverLogStore"


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project(example=False)
    project.env["PATH"] = project.run("printf %s $PWD/.venv/bin:$PATH")
    project.env["SPARK_LOCAL_IP"] = "127.0.0.1"
    return project


@pytest.fixture(scope="module")
def endpoint(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    project.run(f"micromamba create -qy -p {folder}/weed -c conda-forge seaweedfs")
    keys = [{"accessKey": "test", "secretKey": "test"}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = " ".join(f"-{name}={port}" for name, port in ports.items())
    server = (
        f"{folder}/weed/bin/weed server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir={folder} {options}"
        f" -master.telemetry=false -master.volumeSizeLimitMB=50 -s3 -s3.config={folder}/s3.json"
    )
    with serving(project, server, ports["s3.port"]):
        master = f"127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
        project.run(
            f"echo s3.bucket.create -name lake | {folder}/weed/bin/weed shell -master={master}"
        )
        yield f"http://127.0.0.1:{ports['s3.port']}"


@pytest.fixture(scope="module")
def submit(project, endpoint):
    """The command that runs a script on a driver of its own."""
    [hadoop] = project.path.glob(".venv/lib/*/site-packages/pyspark/jars/hadoop-client-api-*.jar")
    settings = [
        "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions=1",
        "spark.ui.enabled=false",
        "spark.log.level=OFF",
        f"spark.hadoop.fs.s3a.endpoint={endpoint}",
        "spark.hadoop.fs.s3a.endpoint.region=us-east-1",
        "spark.hadoop.fs.s3a.path.style.access=true",
        "spark.hadoop.fs.s3a.access.key=test",
        "spark.hadoop.fs.s3a.secret.key=test",
        # So that the client looks nowhere else for credentials.
        "spark.hadoop.fs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    ]
    names = count()

    def submit(script, *more):
        project.write(file := f"build/job{next(names)}.py", SESSION + script)
        return (
            f"spark-submit --master local[1] --driver-class-path {':'.join(delta_jars(project))}"
            f" --packages org.apache.hadoop:hadoop-aws:{hadoop.stem.rpartition('-')[2]}"
            f" --conf {' --conf '.join([*settings, *more])} {file}"
        )

    return submit


def test_one_declared_writer_works_and_two_undeclared_ones_are_refused(project, submit):
    output = project.run(submit(ONE_WRITER, SINGLE_DRIVER))
    refused = [line.split()[1] for line in output.splitlines() if line.startswith("REFUSED")]
    assert refused == ["s3a://lake/stored", "s3a://lake/stored/inner", "s3a://lake/landing"]

    first = project.start(f"{submit(RACE)} 0 >build/race0.log 2>&1")
    wait_until(lambda: (project.path / "build/ready0").exists() or first.poll() is not None)
    outputs = [project.run(f"{submit(RACE)} 1")]
    first.communicate()
    for output in [*outputs, project.read("build/race0.log")]:
        assert "WROTE" not in output
        for table in ("s3a://lake/stored", "s3a://lake/new", "lake.new"):
            assert f"REFUSED {table} Cannot upsert into {table}: on S3" in output
            assert f"REFUSED {table} Cannot overwrite {table}: on S3" in output
        assert SINGLE_DRIVER in output
        assert "ROWS [7, 8] False" in output
