from contextlib import ExitStack

import pytest

from tests.projects import outcomes
from tests.servers import free_port, serving

pytestmark = pytest.mark.slow

COMPARE = """
import pytest
from harness import assert_frames_equal
from my_pipeline.jobs.orders import PIPELINE
from my_pipeline.lakehouse import read_table

@pytest.mark.parametrize("name", PIPELINE.table_names)
def test_same(spark, name):
    cluster, local = (read_table(spark, f"build/{lake}/{name}") for lake in ("cluster", "lake"))
    assert_frames_equal(cluster, local)
"""


def test_spark_submit_on_two_workers_gives_the_tables_of_a_local_run(
    new_project, code_blocks, tmp_path
):
    project, port = new_project(), free_port()
    project.env["PATH"] = project.run("printf %s $PWD/.venv/bin:$PATH")
    master = f"spark://127.0.0.1:{port}"
    daemon = (
        "spark-class org.apache.spark.deploy.{} --host 127.0.0.1 --port {} --webui-port 0".format
    )
    [submit] = [block for block in code_blocks("docs/engines.md", "sh") if "spark-submit" in block]

    with ExitStack() as cluster:
        cluster.enter_context(serving(project, daemon("master.Master", port), port))
        for name in "ab":
            own = free_port()
            worker = f"{daemon('worker.Worker', own)} -c 1 -m 2g -d {tmp_path}/{name} {master}"
            cluster.enter_context(serving(project, worker, own))
        places = {"INPUT": f"{project.path}/data/sample", "OUTPUT": f"{project.path}/build/cluster"}
        project.run(submit, MASTER=master, SPARK_LOCAL_IP="127.0.0.1", **places)
    assert all("Finished task" in log.read_text() for log in tmp_path.glob("*/app-*/*/stderr"))
    assert len(list(tmp_path.glob("*/app-*"))) == 2

    project.write("build/test_same.py", COMPARE)
    project.run("uv run orders-etl --input data/sample --output build/lake")
    compared = outcomes(project.run("uv run pytest -rA build/test_same.py"))
    assert compared == {
        f"test_same[{table.name}]": "PASSED" for table in project.path.glob("build/lake/*")
    }
