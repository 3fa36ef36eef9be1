"""Bugs that general mutation tools do not make. The suite must catch each near its cause."""

import re
import shutil

import pytest

from tests.projects import ROOT

VERSIONS, ORDERS, JOB = "transforms/versions.py", "transforms/orders.py", "jobs/orders.py"
UPSERT, MERGE, CHANGES = (f"lakehouse/writing/{name}.py" for name in ("upsert", "merge", "changes"))
TYPES, NUMBERS, TIMES, OUTCOMES, BATCH, PIPELINE = (
    f"lakehouse/feeds/{name}.py"
    for name in ("types", "numbers", "times", "outcomes", "batch", "pipeline")
)
WINDOW = "ranked.where(fenced(wins)).drop(THIS, BEST, PLACE)"
MERGING = "return UpsertResult(*merge(changes, stored, rule, adds_columns=bool(match.added)))"
COUNTING = 'return self.counts | {"inserted": result.inserted'
# The pure parts of feeds, with the tests that judge their mutants.
FEED_MUTANTS = {
    TYPES: "types",
    NUMBERS: "types",
    TIMES: "types",
    "lakehouse/feeds/checking.py": "types",
    OUTCOMES: "outcomes",
}

# The file, the right code, the wrong code, and the test file that must notice.
BUGS = {
    "oldest kept": (VERSIONS, "desc_nulls_last", "asc_nulls_last", "versions"),
    "NULL wins a tie": (VERSIONS, "desc_nulls_last", "desc_nulls_first", "versions"),
    "dropDuplicates": (VERSIONS, WINDOW, "df.dropDuplicates(keys)", "versions"),
    "rank": (VERSIONS, "F.row_number()", "F.rank()", "versions"),
    "lag for lead": (VERSIONS, "F.lead(time", "F.lag(time", "versions"),
    "NULL flag drops a row": (VERSIONS, "(deleted).eqNullSafe(True)", "(deleted)", "versions"),
    "inner join": (ORDERS, 'how="left"', 'how="inner"', "revenue"),
    "full join": (ORDERS, 'how="left"', 'how="full"', "revenue"),
    "join fans out": (ORDERS, "orders.join(known,", "orders.join(known.union(known),", "revenue"),
    "lost status filter": (ORDERS, "enriched.where(is_paid)", "enriched", "revenue"),
    "placed counts as paid": (ORDERS, '== "paid"', '!= "refunded"', "revenue"),
    "count(column)": (ORDERS, 'F.count("*")', 'F.count("customer_name")', "revenue"),
    "sum of distinct": (ORDERS, 'F.sum("amount")', 'F.sum_distinct("amount")', "revenue"),
    "status not a tie-breaker": (
        JOB,
        '"updated_at", "status_rank"]',
        '"updated_at", "quantity"]',
        "revenue",
    ),
    "double for decimal": (
        TYPES,
        'f"decimal({self.precision:d}, {self.scale:d})"',
        '"double"',
        "cleaning",
    ),
    "silent rounding": (NUMBERS, r"\d{{0,{scale}}}0*", r"\d+", "cleaning"),
    "session time zone": (
        TIMES,
        "local = read_in(sql_text(zone))",
        "local = read_in(sql_text(''))",
        "cleaning",
    ),
    "offset ignored": (TIMES, "{read_in(f'{iso}.offset')}", "{local}", "cleaning"),
    "case kept": (JOB, 'types.Text(case="lower")', "types.Text()", "cleaning"),
    "rejects collapse": (OUTCOMES, "F.row_number()", "F.rank()", "feeds"),
    "rows counted by a column": (
        OUTCOMES,
        '("*").alias("read")',
        '(F.col("row")[keys[0]]).alias("read")',
        "orders_job",
    ),
    "= for <=> in the MERGE": (MERGE, "<=>", "=", "upsert"),
    "= for <=> before it": (CHANGES, "column(key).eqNullSafe(", "column(key).__eq__(", "upsert"),
    "append for upsert": (
        UPSERT,
        MERGING,
        'save(changes.write.mode("append"), table)\n    return UpsertResult(0, 1)',
        "upsert",
    ),
    "the job forgets old rows": (BATCH, "if self.full_refresh:", "if True:", "orders_job"),
    "the job appends": (
        BATCH,
        COUNTING,
        'outcomes.valid_rows(self.checked).write.format("delta").mode("append").save(str(self.table))'
        f"\n        {COUNTING}",
        "orders_job",
    ),
    "upsert for a derived table": (
        PIPELINE,
        "overwrite(table.transform(*sources), tables[table.name])",
        "upsert(df := table.transform(*sources), tables[table.name], keys=df.columns[0],"
        ' sequence_by=df.columns[1], on_tie="replace")',
        "orders_job",
    ),
}
EDITS = {name: ([bug[:3]], bug[3]) for name, bug in BUGS.items()}
# The sequence is compared twice, so both places must go.
EDITS["lost sequence guard"] = (
    [
        (
            UPSERT,
            "changes = find_changes(sent, kept, rule)",
            "changes = rule.latest(sent)",
        ),
        (MERGE, "{sent} > {kept}", "{sent} != {kept}"),
    ],
    "upsert",
)


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.env["SPARK_WARM_IDLE_SECONDS"] = "20"
    project.run("uv run pytest --spark warm")
    return project


@pytest.mark.parametrize("bug", EDITS)
def test_the_suite_catches(project, bug):
    edits, noticed_by = EDITS[bug]
    try:
        for file, right, wrong in edits:
            project.replace(f"src/my_pipeline/{file}", right, wrong)
        command = f"uv run python -B -m pytest --spark warm -x tests/*/test_{noticed_by}.py"
        output = project.run(command, fails=True)
    finally:
        project.run("git checkout src")
    assert not re.search("NameError|SyntaxError|TypeError|AttributeError|UNRESOLVED", output)
    print(re.search(r"FAILED \S+", output)[0])


@pytest.mark.parametrize("file", ["", *FEED_MUTANTS])
def test_every_mutant_is_noticed_and_the_source_left_alone(project, file):
    shutil.copytree(ROOT / "tests/contract", project.path / "build/contract", dirs_exist_ok=True)
    judges = f"tests/unit/test_feeds.py build/contract/test_feed_{FEED_MUTANTS.get(file)}.py"
    chosen = f"src/my_pipeline/{file} {judges}" if file else ""
    print(project.run(f"uv run --group mutation pytest --mutate {chosen}"))
    assert project.run("git status --porcelain") == ""


def test_the_readme_counts_the_planted_bugs():
    assert f"all {len(EDITS)} Spark bugs" in (ROOT / "README.md").read_text("utf-8")
