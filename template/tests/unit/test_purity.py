"""Transforms stay pure. To exempt a module, give it a line such as `# impure: reads a lookup`."""

from pathlib import Path

import pytest
from harness import impurities

SOURCE = Path(__file__).parents[2] / "src"


@pytest.mark.parametrize(
    "module", sorted(SOURCE.glob("*/transforms/**/*.py")), ids=lambda p: p.name
)
def test_a_transform_does_not_read_write_or_reach_the_platform(module):
    found = impurities(module.read_text(encoding="utf-8-sig"), SOURCE)
    assert not found, (
        f"Move this to a job, and pass {module.name} a DataFrame: {found}\n"
        'SQL takes its frames as in spark.sql("SELECT * FROM {orders}", orders=orders).'
    )


@pytest.mark.parametrize(
    "code",
    [
        "df.write.save(p)",
        "s.table(t)",
        "dbutils.fs.ls(p)",
        "from ..lakehouse import upsert",
    ],
)
def test_impure_code_is_found_unless_exempt(code):
    assert impurities(code)
    assert not impurities(f"# impure: on purpose\n{code}")
