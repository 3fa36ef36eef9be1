"""Prints the tables of docs/figures.md."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.projects import ROOT, Project, copy_template, render

from .sample import write_orders


def seconds(project: Project, command: str, runs: int = 1, **env: str) -> float:
    """The best wall time of the whole command."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        project.run(command, False, **env)
        times.append(time.perf_counter() - started)
    return min(times)


def make_archive(project: Project) -> None:
    project.run("uv run python -m harness.engines.archive", PYTHONPATH="tests")


def tests(project: Project) -> None:
    make_archive(project)
    project.run("uv pip install -q pysail")
    for folder in ("ours", "peers"):
        shutil.copytree(ROOT / "bench/suites", project.path / "build" / folder)
    project.run("cd build/peers && mv peer_conftest.py conftest.py && touch pytest.ini")

    print("| Tests | Usual | With Delta's settings | Sail | `local` | `warm` |")
    print("| --- " * 6 + "|")
    for count, suite in [(5, "transforms"), (50, "transforms"), (10, "merges")]:
        env = {"BENCH_TESTS": str(count), "BENCH_SUITE": suite}
        peer = f"uv run pytest build/peers/test_{suite}.py"
        ours = f"uv run pytest build/ours/test_{suite}.py"
        runs = 1 if suite == "merges" else 2
        usual, *others = [
            seconds(project, peer, runs, BENCH_PEER=name, **env)
            for name in ("usual", "tuned", "sail")
        ]
        others += [
            seconds(project, ours, 2, **env),
            seconds(project, f"{ours} --spark warm", 4, **env),
        ]
        project.run("uv run pytest --spark-stop")
        cells = " | ".join(f"{other:.1f} s, {usual / other:.1f}x" for other in others)
        print(f"| {count} {suite} | {usual:.1f} s | {cells} |", flush=True)


def waits(project: Project) -> None:
    def show(wait: str, where: Project, command: str, runs: int = 1) -> None:
        print(f"| {wait} | {seconds(where, command, runs):.1f} s |", flush=True)

    print("| Wait | Time |\n| --- | --- |")
    scratch = project.path.parent
    source = copy_template(scratch / "source").commit()
    cold = {"XDG_CACHE_HOME": f"{scratch}/cache", "UV_CACHE_DIR": f"{scratch}/uv"}
    new = Project(scratch / "new", project.env | cold | {"UV_FIND_LINKS": None})
    show("`copier copy`", Project(scratch), f"copier copy --defaults {source.path} new")
    show("The first install, with empty caches", new, "uv sync")
    show("The first `uv run pytest`, with the JARs' download", new, "uv run pytest")
    source.write("template/new.txt", "")
    source.commit()
    show("`copier update`", new.commit(), "copier update --defaults")

    make_archive(project)
    show("The generated suite on `local`", project, "uv run pytest")
    show("The same on `warm`, from its second run", project, "uv run pytest --spark warm", 2)
    one = "uv run pytest --spark warm tests/"
    show("One transform test on `warm`", project, f"{one}unit/test_revenue.py -k sums", 2)
    show("One MERGE test on `warm`", project, f"{one}merge -k twice", 2)
    project.run("uv run pytest --spark-stop")

    job = "uv run orders-etl --input"
    show("The job on the sample", project, f"{job} data/sample --output build/lake")
    write_orders(project.path / "build/large/orders", 1_000_000, 10)
    project.run("cp -r data/sample/customers build/large")
    show("The job on a million rows", project, f"{job} build/large --output build/large-lake")


def in_project(module: str, project: Project) -> None:
    output = project.run(f"uv run python -m bench.{module}", PYTHONPATH=str(ROOT))
    print(*[line for line in output.splitlines() if line.startswith("|")], sep="\n")


def main(parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = render(copy_template(Path(scratch, "template")), Path(scratch, "project"))
        project.run("uv sync")
        for part in parts:
            if part in ("writes", "reads"):
                in_project(part, project)
            else:
                {"tests": tests, "waits": waits}[part](project)
            print(flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["tests", "waits", "writes", "reads"])
