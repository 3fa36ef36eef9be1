"""Bugs that general mutation tools do not make. The suite must catch each near its cause."""

import re

import pytest

VERSIONS, ORDERS = "transforms/versions.py", "transforms/orders.py"
PARSING, REJECTS = "transforms/parsing.py", "transforms/rejects.py"
MERGE, CHANGES, JOB = "lakehouse/merge.py", "lakehouse/changes.py", "jobs/orders.py"
WINDOW = '_checked(ranked, wins).drop("__place", "__best")'
MERGING = 'return _merge(changes.select("*", *nulls), table, rule)'
UPSERT = "upsert(valid, tables[name], keys=feed.key, sequence_by=feed.sequence)"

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
        '"updated_at", "status_rank"',
        '"updated_at", "status"',
        "revenue",
    ),
    "double for decimal": (PARSING, '"decimal(10,2)"', '"double"', "cleaning"),
    "silent rounding": (PARSING, r"\d\d?|\d\d00+", r"\d+", "cleaning"),
    "session time zone": (PARSING, '== "", "Z")', '== "", "")', "cleaning"),
    "offset ignored": (PARSING, ".otherwise(parts[2])", '.otherwise("Z")', "cleaning"),
    "case kept": (ORDERS, 'F.lower(text("product"))', 'text("product")', "cleaning"),
    "rejects collapse": (REJECTS, "F.row_number()", "F.rank()", "rejects"),
    "rows counted by a column": (REJECTS, '("*").alias("read")', '(key).alias("read")', "rejects"),
    "= for <=> in the MERGE": (MERGE, "<=>", "=", "upsert"),
    "= for <=> before it": (CHANGES, "column(key).eqNullSafe(", "column(key).__eq__(", "upsert"),
    "append for upsert": (
        MERGE,
        MERGING,
        'save(changes.write.mode("append"), table)\n    return UpsertResult(0, 1)',
        "upsert",
    ),
    "the job forgets old rows": (
        JOB,
        "if full_refresh:\n            if table_exists",
        "if True:\n            if table_exists",
        "orders_job",
    ),
    "the job appends": (
        JOB,
        f"result = {UPSERT}",
        f"result = {UPSERT}\n            "
        'valid.write.format("delta").mode("append").save(str(tables[name]))',
        "orders_job",
    ),
    "upsert for a derived table": (
        JOB,
        'overwrite(orders.customer_revenue(enriched), tables["customer_revenue"])',
        'upsert(orders.customer_revenue(enriched), tables["customer_revenue"],'
        ' keys="customer_id", sequence_by="revenue")',
        "orders_job",
    ),
}
EDITS = {name: ([bug[:3]], bug[3]) for name, bug in BUGS.items()}
# The sequence is compared twice, so both places must go.
EDITS["lost sequence guard"] = (
    [
        (
            MERGE,
            "changes = find_changes(source, stored, rule)",
            "changes = latest_per_key(source, rule.keys, rule.sequence)",
        ),
        (MERGE, '">=" if rule.replace_ties else ">"', '"!="'),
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


def test_mutation_testing_notices_95_percent_and_leaves_the_source_alone(project):
    output = project.run("uv run --group mutation pytest --mutate || true")
    print(output)
    noticed, total = map(int, re.search(r"(\d+) of (\d+) mutants", output).groups())
    assert noticed >= 0.95 * total > 50
    assert project.run("git status --porcelain") == ""
