"""`uvx nox` lints and tests. The slower sessions run with `uvx nox -s NAME`."""

import re
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
TOOLS = nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), "dev")
PYTHON = "3.12"
PYSPARKS = re.findall(r"pyspark: ([\d.]+)", Path("copier.yml").read_text("utf-8"))
LINES = [version.rpartition(".")[0] for version in PYSPARKS]  # The default comes first.
# The contract's other runs. Connect is on 4.1, the one Spark for which Delta has its plugin.
ENGINES = {"4.1": "connect", "4.0": "stock"}
CONTRACTS = [f"{line}-{ENGINES.get(line, 'local')}" for line in LINES[1:]]
NOT_SLOW = ["-m", "not slow"]


def prepare(session: nox.Session) -> None:
    """pyspark has no wheel, and behind some mirrors uv builds its 450 MB again for each project."""
    session.install(*TOOLS, "pip")
    wheels = session.cache_dir.absolute() / "wheels"
    for version in PYSPARKS:
        if not any(wheels.glob(f"pyspark-{version}-*.whl")):
            session.run("pip", "wheel", "-q", "--no-deps", f"-w{wheels}", f"pyspark=={version}")
    session.env["UV_FIND_LINKS"] = str(wheels)


@nox.session(python=PYTHON)
def lint(session: nox.Session) -> None:
    """Check this repository's own code and workflow."""
    session.install(*TOOLS)
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    workflow = ".github/workflows/ci.yml"
    session.run("check-jsonschema", "--builtin-schema", "vendor.github-workflows", workflow)
    session.run("zizmor", "--offline", workflow)


@nox.session(python=PYTHON)
def quick(session: nox.Session) -> None:
    """Render and update projects: the tests that need no JVM."""
    session.install(*TOOLS)
    session.run("pytest", "tests/quick", "-n2", "--dist=loadfile", *NOT_SLOW, *session.posargs)


@nox.session(python=PYTHON)
def tests(session: nox.Session) -> None:
    """Install, test and build projects, by the commands that the docs give."""
    prepare(session)
    session.run(
        "pytest", "-n2", "--dist=loadfile", "--durations=10", "-v", *NOT_SLOW, *session.posargs
    )


@nox.session(python=PYTHON)
def contract(session: nox.Session) -> None:
    """Run tests/contract inside a default project."""
    prepare(session)
    session.run(
        "python", "-m", "tests.run_contract", LINES[0], "local", *NOT_SLOW, *session.posargs
    )


@nox.session(python=PYTHON, default=False)
@nox.parametrize("part", [nox.param(part, id=part) for part in [*CONTRACTS, "slow"]])
def matrix(session: nox.Session, part: str) -> None:
    """The contract on another Spark or engine; or the slow tests, which need micromamba."""
    prepare(session)
    if part in CONTRACTS:
        session.run("python", "-m", "tests.run_contract", *part.split("-"), *session.posargs)
    else:
        session.run("pytest", "tests", "-m", "slow", "-n2", "--dist=loadfile", *session.posargs)


@nox.session(python=PYTHON, default=False)
def bugs(session: nox.Session) -> None:
    """Plant bugs in a rendered project, and expect its suite to catch them."""
    prepare(session)
    session.run("pytest", "tests/planted", "-rP", *session.posargs)


@nox.session(python=PYTHON, default=False)
def bench(session: nox.Session) -> None:
    """Print the figures in docs/figures.md: all, or any of tests, waits, writes and reads."""
    prepare(session)
    session.run("python", "-m", "bench.run", *session.posargs)
