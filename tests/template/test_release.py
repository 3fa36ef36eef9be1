"""A project and its data, both made by the first release, go on with today's code."""

import re

import pytest

from tests.projects import CHECKS, FIRST_RELEASE, Project, move_on, released_template

JOB = "uv run orders-etl --input data/sample --output build/lake --checkpoint build/seen"
NEW_DAY = """order_id,customer_id,product,quantity,unit_price,status,updated_at
8,20,Cable,1,4.25,paid,2026-03-03 09:00:00
"""
SAME_TABLES = """
import pytest
from harness import assert_frames_equal
from my_pipeline.jobs.orders import PIPELINE
from my_pipeline.lakehouse import read_table

@pytest.mark.parametrize("name", PIPELINE.table_names)
def test_same(spark, name):
    # A reject keeps the reason that it was first given.
    old, new = (read_table(spark, f"build/{lake}/{name}").drop("reason") for lake in ("lake", "new"))
    assert_frames_equal(old, new)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, code_blocks):
    folder = tmp_path_factory.mktemp("release")
    source = released_template(folder / "source")
    Project(folder).run(f"copier copy --defaults --vcs-ref {FIRST_RELEASE} {source.path} old")
    project = Project(folder / "old")
    project.run(f"{JOB} --parquet build/exports")
    project.replace("src/my_pipeline/jobs/orders.py", "Writing rejects", "Saving rejects")
    project.run("rm tests/unit/test_properties.py")
    move_on(source)
    project.commit().run(code_blocks("docs/updating.md", "sh")[0].splitlines()[0].replace("uvx ", ""))
    return project.commit()


def test_the_released_example_passes_and_goes_on_from_its_checkpoint(project):
    output = project.run("\n".join(check for check in CHECKS if "stock" not in check))
    assert "test_orders_job.py ..." in output
    assert "test_properties" not in output

    project.write("data/sample/orders/2026-03-03.csv", NEW_DAY)
    again = project.run(f"{JOB} --parquet build/exports")
    assert "Saving rejects" in again
    assert re.findall(r"\w+: [1-9].*", again) == [
        "orders: 1 read, 1 accepted, 0 superseded, 0 rejected, 0 inserted, 1 updated"
    ]


@pytest.mark.slow
def test_the_changelogs_steps_move_it_to_the_new_example(project, code_blocks):
    [steps] = [block for block in code_blocks("CHANGELOG.md", "sh") if "recopy" in block]
    project.commit().run(steps.replace("uvx ", ""))
    project.run("uv run mypy && uv run pytest --collect-only")

    every_file = JOB.partition(" --checkpoint")[0]
    project.run(every_file.replace("lake", "new"))
    assert project.run(every_file).count("0 inserted, 0 updated") == 2
    project.write("build/test_same.py", SAME_TABLES)
    project.run("uv run pytest build/test_same.py")
