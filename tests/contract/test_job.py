import shutil
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
from my_pipeline.jobs import orders_cli
from my_pipeline.jobs.orders import CUSTOMERS, PIPELINE
from my_pipeline.lakehouse import (
    DerivedTable,
    Feed,
    Pipeline,
    overwrite,
    read_table,
    run_command,
    types,
)
from my_pipeline.lakehouse.feeds import batch, pipeline
from pyspark.sql import functions as F

SAMPLE = Path("data/sample")


def run(source, lake, *options):
    orders_cli.main([f"--input={source}", f"--output={lake}", *options])


@pytest.fixture(scope="module")
def contents(spark):
    def read(prefix):
        tables = {name: read_table(spark, f"{prefix}{name}") for name in PIPELINE.table_names}
        return {name: sorted(table.collect(), key=repr) for name, table in tables.items()}

    return read


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    lake = tmp_path_factory.mktemp("lake")
    run(SAMPLE, lake)
    return lake


@pytest.fixture(scope="module")
def at_once(loaded, contents):
    return contents(f"{loaded}/")


def landing(folder, *files):
    for feed in ("orders", "customers"):
        (folder / feed).mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy(SAMPLE / file, folder / file)
    return folder


@pytest.mark.slow
def test_days_in_reverse_with_late_customers_end_as_if_fed_at_once(tmp_path, contents, at_once):
    run(landing(tmp_path / "a", "orders/2026-03-02.csv"), tmp_path / "lake")
    run(
        landing(tmp_path / "b", "orders/2026-03-01.csv", "customers/customers.csv"),
        tmp_path / "lake",
    )
    assert contents(f"{tmp_path}/lake/") == at_once


def test_a_checkpoint_reads_each_file_once_into_a_schema(
    spark, tmp_path, contents, at_once, capsys
):
    spark.sql("CREATE SCHEMA shop")
    arguments = [f"--input={SAMPLE}", "--schema=spark_catalog.shop", f"--checkpoint={tmp_path}"]
    orders_cli.main(arguments)
    assert "orders: 12 read" in capsys.readouterr().out
    orders_cli.main(arguments)
    assert not capsys.readouterr().out
    assert contents("shop.") == at_once


def test_a_third_feeds_rejects_are_stored_and_a_checkpoint_does_not_outlive_its_table(
    spark, tmp_path
):
    source = shutil.copytree(SAMPLE, tmp_path / "in")
    (source / "leads").mkdir()
    (source / "leads/a.csv").write_text(
        "customer_id,name,country,updated_at\n1,A,,2026-01-01\nx,B,,"
    )
    leads = replace(CUSTOMERS, name="leads")
    arguments = [f"--input={source}", f"--output={tmp_path}/lake"]
    run_command(Pipeline([*PIPELINE.feeds, leads]), arguments)
    assert read_table(spark, tmp_path / "lake/rejects").where("file = 'leads/a.csv'").count() == 1

    for _ in range(2):
        run_command(Pipeline([leads]), [*arguments, f"--checkpoint={tmp_path}/seen"])
        assert read_table(spark, tmp_path / "lake/leads").count() == 1
        shutil.rmtree(tmp_path / "lake/leads")


@pytest.mark.parametrize(
    "writes", [pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 4)] + [3]
)
def test_a_run_that_died_after_any_write_is_made_whole(
    tmp_path, monkeypatch, contents, at_once, writes
):
    done = []

    def dying(write):
        def call(*arguments, **options):
            if len(done) == writes:
                raise KeyboardInterrupt
            done.append(write(*arguments, **options))
            return done[-1]

        return call

    with monkeypatch.context() as patch:
        for module in (batch, pipeline):
            patch.setattr(module, "upsert", dying(module.upsert))
            patch.setattr(module, "overwrite", dying(module.overwrite))
        with pytest.raises(KeyboardInterrupt):
            run(SAMPLE, tmp_path)
    run(SAMPLE, tmp_path)
    assert contents(f"{tmp_path}/") == at_once


def test_contradictions_are_rejected_once_and_a_rename_reaches_old_orders(
    tmp_path, loaded, contents
):
    lake = shutil.copytree(loaded, tmp_path / "lake")
    source = landing(tmp_path / "in")
    (source / "orders/fix.csv").write_text(
        "order_id,customer_id,product,quantity,unit_price,status,updated_at\n"
        "5,99,gadget,4,0.50,paid,2026-03-01 14:00:00\n"
        "5,99,gadget,5,0.50,paid,2026-03-01 14:00:00\n"
        "5,99,gadget,6,0.50,paid,2026-03-09\n"
    )
    (source / "customers/fix.csv").write_text(
        "customer_id;name;country;updated_at\n20;Elm;FR;2026-04-01"
    )
    run(source, lake)
    first = contents(f"{lake}/")
    run(source, lake)

    assert contents(f"{lake}/") == first
    assert sum(row.file == "orders/fix.csv" for row in first["rejects"]) == 2
    assert (99, Decimal("3.00"), 1) in first["customer_revenue"]
    assert {row.customer_name for row in first["enriched_orders"] if row.customer_id == 20} == {
        "Elm"
    }


def test_a_full_refresh_needs_every_file_and_applies_a_fix(
    spark, tmp_path, loaded, contents, at_once
):
    lake = shutil.copytree(loaded, tmp_path / "lake")
    by_old_logic = read_table(spark, lake / "orders").withColumn("product", F.upper("product"))
    overwrite(by_old_logic.withColumn("dropped", F.lit(1)), lake / "orders")
    last_day = landing(tmp_path / "in", "orders/2026-03-02.csv", "customers/customers.csv")
    with pytest.raises(SystemExit, match="no column dropped, so the table's values"):
        run(SAMPLE, lake, "--full-refresh")
    overwrite(
        read_table(spark, lake / "orders").withColumn("dropped", F.lit(None)), lake / "orders"
    )
    with pytest.raises(SystemExit, match=r'key {"order_id":5} would be lost'):
        run(last_day, lake, "--full-refresh")
    run(SAMPLE, lake, "--full-refresh")
    assert contents(f"{lake}/") == at_once


@pytest.mark.slow
def test_a_full_refresh_keeps_a_stored_row_that_a_file_contradicts(
    tmp_path, loaded, contents, at_once
):
    lake = shutil.copytree(loaded, tmp_path / "lake")
    source = shutil.copytree(SAMPLE, tmp_path / "in")
    other = (source / "orders/2026-03-02.csv").read_text().replace("Cable", "Lamp")
    (source / "orders/other.csv").write_text(other)
    run(source, lake, "--full-refresh")
    assert contents(f"{lake}/") | {"rejects": at_once["rejects"]} == at_once


def test_bad_input_is_one_message_and_writes_nothing(tmp_path):
    source = landing(tmp_path / "in", "orders/2026-03-01.csv")
    for year in ("2025", "2026"):
        (source / f"customers/{year}/03").mkdir(parents=True)
    shutil.copy(SAMPLE / "customers/customers.csv", source / "customers/2025/03/c.csv")
    (source / "customers/2026/03/c.csv").write_text(
        "customer_id,name,country,updated_at\n1,A,NO,03/04/2026"
    )
    with pytest.raises(
        SystemExit, match=r"1 of 1 rows in customers/2026/03/c\.csv .* updated_at has two"
    ):
        run(source, tmp_path / "lake")
    assert not (tmp_path / "lake").exists()


def test_a_later_column_and_a_later_derived_table_reach_a_checkpointed_feed(
    spark, tmp_path, rows_of
):
    for folder, text in {"leads": "id,ms\n1,0\n", "bad": "id,ms\nx,0\n"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "old.csv").write_text(text)
    (tmp_path / "leads/new.csv").write_text("Note,id,ms\nhi,2,0\n")
    columns = {
        "id": types.Whole(),
        "day": types.Date(source=F.to_date(F.timestamp_millis(F.col("ms").cast("long")))),
        "note": types.Text(optional=True, added_later=True),
    }
    leads = Feed("leads", columns=columns, also_read="ms", keys="id", sequence_by="day")
    arguments = [
        f"--input={tmp_path}",
        f"--output={tmp_path}/lake",
        f"--checkpoint={tmp_path}/seen",
    ]
    with pytest.raises(SystemExit, match=r"from 0\.5\.\nThe feeds before it are loaded"):
        run_command(Pipeline([leads, replace(leads, name="bad")]), arguments)

    notes = DerivedTable("notes", lambda df: df.select("id", "note"), of="leads")
    run_command(Pipeline([leads], [notes]), arguments)
    assert rows_of(tmp_path / "lake/notes") == [(1, None), (2, "hi")]
