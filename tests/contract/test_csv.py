import gzip
import os

import pytest
from my_pipeline.lakehouse import InputError, for_new_csv, read_csv

COLUMNS = ["order_id", "product"]
CLEAN = "order_id,product,note\n1,café €,x\n2,pen,y\n"
ROWS = [("1", "café €", None), ("2", "pen", None)]
FORMS = {
    "clean": CLEAN,
    "reordered": "note,product,order_id\nx,café €,1\ny,pen,2\n",
    "spelled": CLEAN.replace("order_id,product", " Order ID , PRODUCT"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "\ufeff"
    + "".join(f'"{line}"\n'.replace(",", '","') for line in CLEAN.split("\n")[:-1]),
    "titled": f'Orders for March\n"Sent by: A, B",,\n\n{CLEAN}',
    "bom": f"\ufeff{CLEAN}",
    "bom and title": f"\ufeffsep=,\r\n{CLEAN}",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed ends": 'order_id,product,note\r\n1,café €,"x\ny"\n2,pen,y\r',
    "cr and a break": 'order_id,product,note\r1,café €,"x\ny"\r2,pen,y\r',
    "crlf and title": 'Orders\r\norder_id,note,product\r\n\r\n1,x,"café €"\r\n2,y,pen\r\n',
    "empty rows": "\n" + CLEAN.replace("x\n", "x\n\n,,\n  \n,,,,,\n") + "\n\n",
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "no last line end": CLEAN.strip(),
    "header again": CLEAN.replace("x\n", "x\n\ufeffOrder ID,product,note\n"),
    "title and odd space": "Title\n" + CLEAN.replace("order_id", "order_id\u00a0"),
    "sparse data above the header": "1,café €,,,\norder_id,product,a,b,c\n2,pen,,,\n",
    "data above the header": "1,café €,x\norder_id,product,note\n2,pen,y\n",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "q1 100% [a+b]").mkdir()
    return tmp_path / "q1 100% [a+b]"


@pytest.fixture
def read(spark, folder):
    def read(content, name="a.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [
            tuple(row)
            for row in read_csv(spark, folder, COLUMNS, **options).drop("_file").collect()
        ]

    return read


def test_each_form_gives_the_clean_rows(spark, folder):
    (folder / "nested").mkdir()
    files = {f"{name}.csv": text.encode() for name, text in FORMS.items()}
    files |= {"MAY.CSV": CLEAN.encode(), "nested/a.csv": CLEAN.encode()}
    files |= {"a.csv.gz": gzip.compress(CLEAN.encode())}
    rowless = {"zero.csv": b"", "header.csv": b"order_id,product\n", "blank.csv": b"\xef\xbb\xbf\n"}
    for name, content in (files | rowless).items():
        (folder / name).write_bytes(content)

    found = {}
    for row in read_csv(spark, folder, COLUMNS).collect():
        found.setdefault(row._file, []).append((row.order_id, row.product, row._malformed))
    assert found == {f"file:{folder}/{name}": ROWS for name in files}


@pytest.mark.parametrize(
    "text", ['27" screen, black', "two\nlines", 'a\n"b",c\nd', "C:\\", "\ufffd"]
)
def test_quoted_text_stays_intact(read, text):
    quoted = text.replace('"', '""')
    assert read(f'order_id,product\n1,"{quoted}"\n2,pen\n') == [("1", text, None), ROWS[1]]


def test_a_bare_inch_mark_is_text(read):
    assert read('order_id,product\n1,27" screen\n2,pen\n') == [("1", '27" screen', None), ROWS[1]]


@pytest.mark.parametrize("last", ["3,pen,y", '3,pen,"y\nz"'])
def test_a_row_that_does_not_fit_keeps_its_text_whatever_is_selected(spark, read, folder, last):
    long = "2,a,b," + "c" * 2000
    read(f"order_id,product,note\n1,short\n{long}\n{last}\n")
    rows = read_csv(spark, folder, COLUMNS)
    assert [row[0] for row in rows.select("_malformed").collect()] == ["1,short", long, None]
    assert rows.where("_malformed is null").count() == 1


@pytest.mark.parametrize("encoding", ["cp1252", "UTF-16"])
def test_another_encoding_is_refused_until_it_is_named(read, encoding):
    with pytest.raises(InputError, match=r"(?s)a\.csv is not UTF-8.*encoding option"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('order_id,product\n1,"pen\n2,ink\n', 'quote that does not close .*"pen'),
        ('order_id,product\n1,"pen\n2,"ink"\n3,cap\n', "quote that does not close"),
        ('order_id,product\n1,"pen\n2,"ink\n3,cap\n', "quote that does not close"),
        ('order_id,product\n1,"27\\" screen"\n', "quote that does not close"),
        ("order_id,product\n1,2\nproduct,order_id\n3,4\n", "second, different header"),
        ("order_id,item\n1,pen\n", "no header with the columns product"),
        ("1,pen\n", "no header with the columns order_id, product"),
        ("order_id,product,Product\n1,a,b\n", "more than one column named product"),
        ("order_id,product" + ",x" * 2000 + "\n", "2,002 columns"),
        ("order_id,product\n1," + "x" * 10_000_000, "line of over 10,000,000 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_read_with_certainty_names_the_file(read, content, message):
    with pytest.raises(InputError, match=rf"a\.csv has .*{message}"):
        read(content)


def test_a_row_of_very_many_fields_is_malformed(read):
    assert read("order_id,product\n1" + ",x" * 30_000)[0][2] == "1" + ",x" * 30_000


def test_one_bad_file_among_300_is_named(read, folder):
    for index in range(300):
        (folder / f"{index}.csv").write_text(CLEAN)
    with pytest.raises(InputError, match=r"/217\.csv is not UTF-8"):
        read(CLEAN.encode("cp1252"), "217.csv")


def test_a_file_with_another_ending_is_logged(read, caplog):
    assert read(CLEAN, "may.txt") == []
    assert "may.txt" in caplog.text


@pytest.mark.parametrize(
    "name",
    ["_may.csv", "_late/may.csv", "_in/a/b/x.csv", "2026/03/04/05/_late/x.csv", "may-10:15.csv"],
)
def test_a_name_that_spark_cannot_read_is_refused(read, folder, name):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    with pytest.raises(InputError, match="Rename"):
        read(CLEAN, name)


def test_a_value_that_equals_its_columns_name_is_kept(spark, folder):
    (folder / "a.csv").write_text("id,kind\n2,kind\n")
    assert [row.kind for row in read_csv(spark, folder, ["kind"]).collect()] == ["kind"]


def test_a_damaged_archive_is_named(read):
    with pytest.raises(InputError, match=r"a\.csv\.gz"):
        read(gzip.compress(CLEAN.encode() * 99)[:-20], "a.csv.gz")


def test_a_missing_folder_and_an_unknown_encoding_are_named(spark, read, folder):
    with pytest.raises(InputError, match="nowhere"):
        read_csv(spark, folder / "nowhere", COLUMNS)
    with pytest.raises(InputError, match="encoding klingon"):
        read(CLEAN, encoding="klingon")


def test_a_new_file_is_processed_once_and_a_refused_one_again(spark, folder, tmp_path):
    def run():
        def keep(rows):
            rows.write.mode("append").parquet(str(tmp_path / "seen"))

        for_new_csv(spark, folder, COLUMNS, keep, checkpoint=tmp_path / "checkpoint")

    (folder / "1.csv").write_text(CLEAN)
    run()
    (folder / "2.csv").write_text("order_id\n3\n")
    with pytest.raises(InputError, match=r"2\.csv has no header"):
        run()
    (folder / "2.csv").write_text("order_id,product\n3,ink\n")
    run()
    (folder / "3.csv").write_text("order_id,product\n4,copied in with its old date\n")
    os.utime(folder / "3.csv", (0, 0))
    run()
    seen = spark.read.parquet(str(tmp_path / "seen")).collect()
    assert sorted(row.order_id for row in seen) == ["1", "2", "3", "4"]


def test_a_file_that_was_filled_corrected_or_put_back_is_read_again(spark, folder, tmp_path):
    def run(text):
        found = []
        if text is None:
            (folder / "a.csv").unlink()
        else:
            (folder / "a.csv").write_text(text)
        for _ in range(2):
            for_new_csv(
                spark,
                folder,
                COLUMNS,
                lambda rows: found.extend(rows.collect()),
                checkpoint=tmp_path / "seen",
            )
        return [row.product for row in found]

    header = "order_id,product\n"
    assert run("") == []
    assert run(f"{header}1,pe") == ["pe"]
    assert run(f"{header}1,pen") == ["pen"]
    assert run(f"{header}1,ink") == ["ink"]
    with pytest.raises(InputError, match="no header"):
        run("1,cap")
    assert run(None) == []
    assert run(f"{header}1,cap") == ["cap"]


def test_an_archive_with_no_rows_does_not_block_later_files(spark, folder, tmp_path):
    (folder / "1.csv.gz").write_bytes(gzip.compress(b""))
    (folder / "2.csv").write_text(CLEAN)

    def keep(rows):
        rows.write.parquet(str(tmp_path / "seen"))

    for_new_csv(spark, folder, COLUMNS, keep, checkpoint=tmp_path / "checkpoint")
    assert spark.read.parquet(str(tmp_path / "seen")).count() == 2


@pytest.mark.parametrize("columns", [["OrderID"], ["OrderID", "description"]])
def test_a_header_may_be_spaced_where_the_name_is_not(spark, folder, columns):
    header = "Order ID,De-scription\n"
    (folder / "a.csv").write_text(f"March\n{header}1,pen\n{header}2,ink\n")
    assert sorted(row.OrderID for row in read_csv(spark, folder, columns).collect()) == ["1", "2"]


@pytest.mark.parametrize("columns", [["price_€", "price_$"], ["id", "€"], [], "id"])
def test_names_that_a_header_cannot_tell_apart_are_refused(spark, folder, columns):
    (folder / "a.csv").write_text("id,price_€\n1,5\n")
    with pytest.raises(InputError, match="differ in letters or digits"):
        read_csv(spark, folder, columns)
