"""The warm engine is safe to forget about."""

import json
import os
import shutil
import signal
import stat
from pathlib import Path

import psutil
import pytest
from py4j.java_gateway import GatewayParameters, JavaGateway
from py4j.protocol import Py4JError

from tests.servers import delta_jars, wait_until

PROBE = """
import json, os, pathlib, shutil, time
from pyspark.sql import functions as F
from my_pipeline.transforms import mine

def test_report(spark):
    pid = spark._jvm.java.lang.ProcessHandle.current().pid()
    print("REPORT", json.dumps({"pid": pid, "count": spark.range(5).count()}))

def test_udf(spark):
    print("UDF", spark.range(1).select(F.udf(mine.value)("id")).first()[0])

def test_hang(spark):
    pathlib.Path("build/started").write_text(str(spark._jvm.java.lang.ProcessHandle.current().pid()))
    spark.range(10**13).selectExpr("max(hash(id))").collect()

@__import__("pytest").fixture(scope="session")
def mess(spark):
    assert not spark.catalog.listTables() and spark.conf.get("spark.sql.mess", None) is None
    assert spark._jvm.System.getProperty("mess") is None
    spark.conf.set("spark.sql.mess", "x")
    spark._jvm.System.setProperty("mess", "x")
    spark.range(1).createTempView("mess_view")
    spark.range(1).write.saveAsTable("mess")

def test_mess(spark, mess):
    shutil.rmtree("build/table", ignore_errors=True)
    path, column = os.path.abspath("build/table"), f"c{os.getpid()}"
    spark.range(1).toDF(column).write.format("delta").save(path)
    assert spark.read.format("delta").load(path).first().asDict() == {column: 0}
"""
MINE = "import os\n\ndef value(_):\n    return 'one' + os.environ.get('SUFFIX', '')\n"
WARM = "exec .venv/bin/pytest --spark warm -qs build/test_probe.py -k"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def make(new_project, cache):
    projects = []

    def make():
        projects.append(project := new_project(example=False))
        project.write("build/test_probe.py", PROBE)
        project.write("src/my_pipeline/transforms/mine.py", MINE)
        for jar in delta_jars(project):
            if not (cache / Path(jar).name).exists():
                shutil.copy(jar, cache)
        project.env |= {"XDG_CACHE_HOME": str(cache), "DELTA_JARS": str(cache)}
        return project

    yield make
    projects[0].run(".venv/bin/pytest --spark-stop")


@pytest.fixture(scope="module")
def project(make):
    return make()


def pid_in(output):
    report = json.loads(output.split("REPORT ")[1].splitlines()[0])
    assert report["count"] == 5
    return report["pid"]


def pid(project, **env):
    return pid_in(project.run(f"{WARM} report", **env))


def wait_for_exit(process_id):
    def has_ended():
        try:
            return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended, 30)


def test_it_is_reused_on_loopback_behind_a_private_secret(project, cache):
    first = pid(project)
    assert pid(project) == first
    [port] = [c.laddr for c in psutil.Process(first).net_connections() if c.status == "LISTEN"]
    assert port.ip.endswith("127.0.0.1")
    [secret] = cache.glob("*/warm/*/jvm-*/connection")
    assert stat.S_IMODE(secret.parent.stat().st_mode) == 0o700
    with pytest.raises(Py4JError):
        JavaGateway(gateway_parameters=GatewayParameters(port=port.port)).jvm.System.nanoTime()


def test_nothing_leaks_between_runs(project):
    assert len({pid_in(project.run(f"{WARM} 'mess or report'")) for _ in range(2)}) == 1


def test_an_edited_udf_and_a_changed_variable_are_seen(project):
    assert "UDF one\n" in project.run(f"{WARM} udf")
    project.replace("src/my_pipeline/transforms/mine.py", "one", "three")
    assert "UDF three\n" in project.run(f"{WARM} udf")
    assert "UDF three!\n" in project.run(f"{WARM} udf", SUFFIX="!")


@pytest.mark.slow
def test_a_changed_jar_or_java_option_gets_a_new_jvm_and_another_checkout_its_own(project, make, cache):
    first = pid(project)
    next(cache.glob("*.jar")).touch()
    second = pid(project)
    project.replace("tests/harness/jvm.py", "Xmn256m", "Xmn255m")
    third = pid(project)
    assert len({first, second, third, pid(make())}) == 4
    assert pid(project) == third
    wait_for_exit(first)


@pytest.mark.parametrize("how", ["ctrl-c", "pytest killed", "jvm killed"])
def test_it_recovers(project, how):
    started = project.path / "build/started"
    started.unlink(missing_ok=True)
    run = project.start(f"{WARM} hang")
    wait_until(lambda: started.exists() and started.read_text())
    jvm = int(started.read_text())
    os.kill(jvm if how == "jvm killed" else run.pid, signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    run.communicate(timeout=60)
    wait_for_exit(jvm)
    assert pid(project) != jvm


def test_a_jvm_killed_between_runs_is_replaced(project):
    first = pid(project)
    os.kill(first, signal.SIGKILL)
    wait_for_exit(first)
    assert pid(project) != first


@pytest.mark.slow
def test_two_runs_at_once_each_have_a_jvm_and_one_command_stops_them(project):
    runs = [project.start(f"{WARM} report") for _ in range(2)]
    pids = {pid_in(run.communicate()[0]) for run in runs}
    assert len(pids) == 2
    project.run(".venv/bin/pytest --spark-stop")
    for each in pids:
        wait_for_exit(each)


def test_it_exits_when_idle(project):
    wait_for_exit(pid(project, SPARK_WARM_IDLE_SECONDS="1"))


@pytest.mark.slow
def test_a_class_archive_is_made_once_used_and_survived_when_cut(project, cache):
    for old in range(8):
        (cache / "pyspark-delta/archives" / str(old)).mkdir(parents=True)
    project.run(".venv/bin/pytest build/test_probe.py -k report", CI=None)
    wait_until(lambda: list(cache.glob("*/archives/*/*.jsa")), 300)
    [archive] = cache.glob("*/archives/*/*.jsa")
    assert len(list(archive.parents[1].iterdir())) == 5
    assert str(archive) in [m.path for m in psutil.Process(pid(project)).memory_maps()]

    project.run(".venv/bin/pytest --spark-stop")
    half = archive.read_bytes()[:50_000_000]
    archive.unlink()
    archive.write_bytes(half)
    pid(project)
