"""Imperfect machines. Every fault is real, except Windows."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.projects import outcomes
from tests.servers import delta_jars, free_port, serving

UDF_AND_TIME = """
from datetime import datetime
from pyspark.sql import functions as F

def twice(n):
    import my_pipeline
    return 2 * n

def test_udf(spark):
    assert spark.range(2, 3).select(F.udf(twice, "long")("id")).first()[0] == 4

def test_time(spark):
    repeated_in_auckland = datetime(2026, 4, 5, 2, 30)
    frame = spark.createDataFrame([(repeated_in_auckland,)], "t timestamp")
    row = frame.selectExpr("t", "string(t)", "bigint(t)").first()
    assert row == (repeated_in_auckland, "2026-04-05 02:30:00", 1775356200)
    assert spark._jvm.java.util.TimeZone.getDefault().getID() == "UTC"
"""
PYTEST = ".venv/bin/pytest -rN build/test_probe.py tests/merge -k 'probe or agree or tie'"
TRANSFORMS = dict.fromkeys(["test_udf", "test_time"], "PASSED")
MERGES = [
    "test_a_tie_is_refused_unless_the_batch_is_a_backfill",
    "test_spark_and_delta_agree_past_a_checkpoint",
]
ALL_PASS = TRANSFORMS | dict.fromkeys(MERGES, "PASSED")
JOB = ".venv/bin/orders-etl --input data/sample --output build/lake"
LOOPBACK_UP = (
    "import fcntl, socket, struct; socket.sethostname('nowhere.invalid');"
    "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 1))"
)


def offline(command):
    """The command on a machine with no network, whose host name does not resolve."""
    inner = f"{sys.executable} -c {shlex.quote(LOOPBACK_UP)} && {command}"
    return f"unshare --map-root-user --net --uts sh -c {shlex.quote(inner)}"


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project("team data/q1 100%")
    project.write("build/test_probe.py", UDF_AND_TIME)
    return project


@pytest.mark.parametrize("command", [f"{PYTEST} -q", f"{PYTEST} -q -n 2", JOB])
@pytest.mark.parametrize(
    ("env", "found"),
    [
        ({"PATH": "/nowhere", "JAVA_HOME": None}, "Found no Java on PATH"),
        ({"JAVA_HOME": "/nowhere"}, "Found no Java in JAVA_HOME (/nowhere)"),
        ({"_JAVA_OPTIONS": "-XX:Nonsense"}, "Found no working Java"),
    ],
)
def test_no_usable_java_is_one_short_message(project, command, env, found):
    output = project.run(command, fails=True, **env)
    assert output.count(found) == output.count("needs Java 17") == 1
    assert len(output.splitlines()) < 7


def test_a_jvm_that_cannot_start_is_one_short_message(project):
    for command in (PYTEST, JOB):
        output = project.run(command, fails=True, SPARK_DRIVER_MEMORY="lots")
        assert output.count("Java stopped before Spark started") == 1
        assert "Traceback" not in output


STORE = """
from my_pipeline.lakehouse import SetupError, get_spark, overwrite, upsert, write_parquet

few = get_spark().range(2).selectExpr("id", "1 time", "'' text")
many = get_spark().range(50_000).selectExpr("id", "2 time", "sha2(string(id), 512) text")
writers = [lambda df, table: upsert(df, table, keys="id", sequence_by="time"), overwrite, write_parquet]
for disk in ("full", "closed"):
    for index, write in enumerate(writers):
        write(few, f"build/{disk}/{index}")
os.system("mount -o remount,ro build/closed")
for place in ("full/{}", "closed/{}", "closed/new{}"):
    for index, write in enumerate(writers):
        try:
            write(many, "build/" + place.format(index))
        except SetupError as error:
            print(error)
        os.system("find build/full -size +99k -delete")
for disk in ("full", "closed"):
    for index, format in enumerate(["delta", "delta", "parquet"]):
        assert get_spark().read.format(format).load(f"build/{disk}/{index}").count() == 2
"""


@pytest.mark.slow
def test_a_full_or_read_only_disk_is_one_line_and_loses_nothing(project):
    project.write("build/store.py", f"import os\n{STORE}")
    mounts = [f"mkdir build/{disk} && mount -t tmpfs -o size=1m none build/{disk}" for disk in ("full", "closed")]
    script = " && ".join([*mounts, ".venv/bin/python build/store.py"])
    delta_jars(project)
    lines = project.run(f"unshare --map-root-user --mount sh -c {shlex.quote(script)}").splitlines()
    lines = [line for line in lines if "incubator" not in line]  # Java's own greeting.
    places = [f"{place}{index}" for place in ("full/", "closed/", "closed/new") for index in range(3)]
    for place, line in zip(places, lines, strict=True):
        assert f"build/{place}: " in line
        assert ("disk is full" if "full" in place else "read-only") in line


def test_native_windows_is_pointed_to_wsl(project):
    for call in ("pytest.main(['tests/merge'])", "main(['--input=a', '--output=b'])"):
        code = (
            "import sys, pytest; from my_pipeline.jobs.orders_cli import main;"
            "import my_pipeline.lakehouse.startup.machine as m, types;"
            f"m.sys = types.SimpleNamespace(platform='win32'); sys.modules['fcntl'] = None; sys.exit({call})"
        )
        assert "in WSL" in project.run(f".venv/bin/python -c {shlex.quote(code)}", fails=True)


def test_another_python_spark_home_time_zone_and_host_name_do_no_harm(project, tmp_path):
    delta_jars(project)
    (tmp_path / "python3").symlink_to("/bin/false")
    path = project.run("printf %s $PATH")
    faults = {"SPARK_HOME": str(tmp_path), "PYSPARK_PYTHON": "python3", "TZ": "Pacific/Auckland"}
    output = project.run(offline(f"{PYTEST} -rA"), PATH=f"{tmp_path}:{path}", **faults)
    assert outcomes(output) == ALL_PASS


def test_without_maven_transform_tests_pass_and_the_cause_is_given_once(project, tmp_path):
    output = project.run(offline(f"{PYTEST} -rA"), fails=True, XDG_CACHE_HOME=str(tmp_path))
    assert outcomes(output) == TRANSFORMS | dict.fromkeys(MERGES, "ERROR")
    output = output.partition("short test summary")[0]
    assert output.count("Name a mirror in DEFAULT_ARTIFACT_REPOSITORY") == 1

    output = project.run(offline(JOB), fails=True, XDG_CACHE_HOME=str(tmp_path))
    assert "Name a mirror" in output
    assert len(output.splitlines()) < 7


@pytest.mark.slow
def test_a_folder_of_jars_needs_no_network_and_a_wrong_one_is_named(project, tmp_path):
    env = {"DELTA_JARS": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert "no whole set" in project.run(JOB, fails=True, **env)
    for jar in delta_jars(project):
        shutil.copy(jar, tmp_path)
    assert outcomes(project.run(offline(f"{PYTEST} -rA"), **env)) == ALL_PASS


@pytest.mark.slow
def test_two_workers_fill_a_cold_cache_from_a_mirror_and_a_cut_jar_is_replaced(project, tmp_path):
    jars = {}
    for jar in map(Path, delta_jars(project)):
        group, name = jar.stem.split("_", 1)
        jars[group, *name.rsplit("-", 1)] = jar
    names = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
    for (group, artifact, version), jar in jars.items():
        needs = [key for key in jars if "delta-spark" in artifact and key[1] != artifact]
        listed = "".join(f"<dependency>{names(*key)}</dependency>" for key in needs)
        folder = Path(tmp_path, "mirror", *group.split("."), artifact, version)
        folder.mkdir(parents=True)
        shutil.copy(jar, folder / f"{artifact}-{version}.jar")
        (folder / f"{artifact}-{version}.pom").write_text(
            f"<project>{names(group, artifact, version)}<dependencies>{listed}</dependencies></project>"
        )

    port = free_port()
    project.env |= {
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "DEFAULT_ARTIFACT_REPOSITORY": f"http://127.0.0.1:{port}/",
    }
    server = f"{sys.executable} -m http.server -b 127.0.0.1 -d {tmp_path}/mirror {port}"
    try:
        with serving(project, server, port):
            assert project.run(f"{PYTEST} -n 2").count("from Maven. This happens once") == 1
            cut = Path(delta_jars(project)[0])
            whole = cut.read_bytes()
            cut.write_bytes(whole[:999])
            assert Path(delta_jars(project)[0]).read_bytes() == whole
    finally:
        del project.env["XDG_CACHE_HOME"], project.env["DEFAULT_ARTIFACT_REPOSITORY"]
    assert "delta-spark" in project.read(f"../server-{port}.log")
    assert project.run("git status --porcelain") == ""
