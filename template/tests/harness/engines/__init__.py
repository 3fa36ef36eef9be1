"""Where the tests' Spark runs."""

from pathlib import Path

from .engine import Engine, Stored, in_sql

__all__ = ["LOCAL_ENGINES", "Engine", "Stored", "in_sql", "start", "stop_warm_engines"]

LOCAL_ENGINES = ("local", "warm", "stock", "connect")

# The engines are imported late: they load the project, and the local ones need Unix.


def start(name: str, root: Path, test_catalog: str | None) -> Engine:
    if name not in LOCAL_ENGINES:
        from .remote import RemoteEngine

        return RemoteEngine(name, test_catalog)
    from ..project import lakehouse

    java = lakehouse.startup.find_java()
    from .local import LocalEngine

    return LocalEngine(name, root, java)


def stop_warm_engines() -> int:
    from .warm import stop_all

    return stop_all()
