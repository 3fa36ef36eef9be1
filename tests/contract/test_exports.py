"""`write_parquet` deletes only an export's own files, and only once the new export is whole."""

import sys
from contextlib import nullcontext

import pytest
from my_pipeline.lakehouse import InputError, write_parquet


@pytest.fixture(params=["on this machine", "out of its reach"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "out of its reach":  # As on object storage, or through a remote Spark.
        module = sys.modules[write_parquet.__module__]
        monkeypatch.setattr(module, "_local_stage", lambda *_: nullcontext())
    return tmp_path / "q1 100%" / "export"


@pytest.fixture
def ids(spark):
    return lambda folder: sorted(row.id for row in spark.read.parquet(str(folder)).collect())


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_export_can_be_made_from_itself(spark, folder, ids):
    write_parquet(spark.range(0, 4, 1, 2), folder)
    write_parquet(spark.read.parquet(str(folder)).where("id > 1"), folder)
    assert ids(folder) == [2, 3]
    write_parquet(spark.range(0), folder)
    assert ids(folder) == []
    assert len(list(folder.glob("*.parquet"))) == len(list(folder.glob(".part*"))) == 1
    assert [path.name for path in folder.glob("_*")] == ["_SUCCESS"]


def test_a_source_that_fails_leaves_the_old_export(spark, folder, ids):
    write_parquet(spark.range(2), folder)
    before = files(folder)
    with pytest.raises(Exception, match="boom"):
        write_parquet(
            spark.range(0, 4, 1, 4).where("if(id = 3, raise_error('boom'), true)"), folder
        )
    with pytest.raises(InputError, match="already exists"):
        write_parquet(spark.sql("SELECT 1 id, 2 ID"), folder)
    assert files(folder) == before


def test_what_a_killed_write_left_is_no_part_of_the_next_export(spark, folder, ids):
    write_parquet(spark.range(1), folder)
    spark.range(5, 6).write.parquet(f"{folder}/_temporary/0/task_1")
    spark.range(6, 7).write.parquet(f"{folder}/_next_{'0' * 32}")
    write_parquet(spark.range(2), folder)
    assert ids(folder) == [0, 1]
    assert [path.name for path in folder.glob("_*")] == ["_SUCCESS"]


def test_anyone_elses_file_is_refused(spark, tmp_path):
    write_parquet(spark.range(1), tmp_path)
    names = ["notes.txt", "_notes.txt", ".env", "mine.parquet", "_", "_SUCCESS.md", "_S", "empty"]
    for name in [*names, "day=1/part-0-a.parquet", ".git/config", "_delta_log/0.json"]:
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_text("" if name == "empty" else "mine")
        before = files(tmp_path)
        with pytest.raises(InputError, match="would delete more than Parquet"):
            write_parquet(spark.range(2), tmp_path)
        assert files(tmp_path) == before
        file.unlink()
        if "/" in name:
            file.parent.rmdir()


@pytest.mark.parametrize("name", ["report.txt", "part-0-a.parquet", ".env", "_notes"])
def test_a_file_is_refused(spark, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        write_parquet(spark.range(1), tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"


def test_no_part_of_a_table_is_an_export(spark, frame, tmp_path):
    table = tmp_path / "table"
    frame((1, "a", 1)).write.format("delta").partitionBy("status", "time").save(str(table))
    (tmp_path / "link").symlink_to(table / "status=a/time=1")
    before = files(table)
    for folder in ("table/status=a/time=1", "table/new/export", "table/_delta_log", "link"):
        with pytest.raises(InputError, match="inside the table"):
            write_parquet(spark.range(1), tmp_path / folder)
    assert files(table) == before


def test_a_linked_folder_stays_a_link(spark, tmp_path, ids):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_parquet(spark.range(1), tmp_path / "link")
    assert ids(tmp_path / "real") == [0]
