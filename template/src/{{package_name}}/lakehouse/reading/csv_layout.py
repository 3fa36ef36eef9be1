"""One pass over the lines of CSV files, to find each header and refuse what Spark would misread."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, DataFrameReader, Row, SparkSession
from pyspark.sql import functions as F

from ..errors import InputError, first_line
from ..storage import escape_glob

CSV_FILES = {"recursiveFileLookup": "true", "pathGlobFilter": "*.[cC][sS][vV]{,.gz}"}
SEPARATORS = ",;\t|"
MAX_LINE_BYTES = 10_000_000
MAX_COLUMNS = 2_000
QUOTED = r'"(?:[^"]++|"")*+"'
# A line whose quotes all enclose whole fields says nothing about the lines around it.
CLOSED_LINE = rf'^(?:[^"]++|(?<![^{SEPARATORS}]){QUOTED}(?![^{SEPARATORS}]))*+$'


@dataclass(frozen=True)
class Folder:
    spark: SparkSession
    path: str
    columns: Sequence[str]
    encoding: str
    optional: Sequence[str] = ()

    @property
    def is_utf8(self) -> bool:
        return _bare(self.encoding) == "utf8"

    def reader(self) -> DataFrameReader:
        return self.spark.read.options(**CSV_FILES, encoding=self.encoding)


@dataclass(frozen=True)
class Layout:
    separator: str
    header: tuple[str, ...]  # In lower case, with only letters and digits.
    positions: tuple[int, ...]
    has_title: bool
    line_end: str | None  # Only where rows span lines, as Spark then takes just one kind.
    most_cells: int

    def position(self, name: str) -> int | None:
        return self.header.index(_bare(name)) if _bare(name) in self.header else None


def find_layouts(folder: Folder, files: list[str] | None) -> dict[Layout, list[str]]:
    """The files that have rows, grouped by how they are to be read."""
    columns, names = folder.columns, {_bare(name) for name in folder.columns}
    if isinstance(columns, str) or not 0 < len(names - {""}) == len(columns):
        raise InputError(f"columns is {columns!r}. List names that differ in letters or digits.")
    lines = _lines(folder)
    if files is not None:
        lines = lines.where(F.col("file").isin(files))

    layouts = defaultdict(list)
    for found in sorted(_surveyed(lines, folder)):
        name = unquote(found.file)
        if found.undecodable:
            raise InputError(
                f"{name} is not {folder.encoding} text.\n"
                "Save it as UTF-8, or name its encoding, such as cp1252, with the encoding option."
            )
        if found.longest > MAX_LINE_BYTES:
            raise InputError(f"{name} has a line of over {MAX_LINE_BYTES:,} bytes, the limit.")
        if found.headers:
            layouts[_layout(found, folder)].append(found.file)
        elif found.has_text:
            top = lines.where(F.col("file") == found.file).select("line").head(50)
            _match_header([row.line for row in top], name, columns)
            raise InputError(f"{name} has no header that Spark can match to {list(columns)}.")
    return layouts


def _lines(folder: Folder) -> DataFrame:
    try:
        if folder.is_utf8:
            lines = folder.reader().text(escape_glob(folder.path), lineSep="\n")
        else:  # Only the CSV reader decodes, so it is told of no separator or quote.
            whole = folder.reader().options(multiLine=True, sep="\x01\x02", quote="")
            lines = whole.csv(escape_glob(folder.path), schema="value string", lineSep="\n")
            lines.head()
    except Exception as error:
        if not re.search("CHARSET|Charset|UnsupportedEncoding", str(error)):
            raise
        raise InputError(
            f"Spark cannot read the encoding {folder.encoding}: {first_line(error)}\n"
            "Use a Java charset name. On a cluster, most need spark.sql.legacy.javaCharsets=true."
        ) from error
    # Each test of the text spares most lines something slower.
    line = F.expr(r"if(endswith(value, '\r'), trim(TRAILING '\r' FROM value), value)")
    lines = lines.select("_metadata.file_path", "_metadata.file_block_start", line.alias("line"))
    has_cr = F.col("line").contains("\r")
    return lines.select(
        F.col("file_path").alias("file"),
        F.col("file_block_start").alias("block"),
        F.when(has_cr, "\r").otherwise("\n").alias("end"),
        F.explode(F.when(has_cr, F.split("line", "\r")).otherwise(F.array("line"))).alias("line"),
    ).withColumn("number", F.monotonically_increasing_id())


def _surveyed(lines: DataFrame, folder: Folder) -> list[Row]:
    try:
        return _survey(lines, folder).collect()
    except Exception as error:
        if not re.search("EOFException|ZipException|not a gzip", str(error)):
            raise
        for file in lines.inputFiles():  # Spark 3.5 does not say which archive it was.
            try:
                lines.where(F.col("file").endswith(file.rpartition("/")[2])).count()
            except Exception:
                raise InputError(f"{unquote(file)} is damaged.") from error
        raise


def _survey(lines: DataFrame, folder: Folder) -> DataFrame:
    line = F.col("line")
    mended = F.regexp_replace(line, "^", "")  # Bad bytes could not be sent over Spark Connect.
    placed = F.struct("block", "number", mended.alias("line"), "end")
    cells = F.split(
        F.regexp_replace(F.lower(line), rf"[^\p{{L}}\p{{N}}{SEPARATORS}]", ""), f"[{SEPARATORS}]"
    )
    names = F.array(*[F.lit(_bare(name)) for name in folder.columns])
    is_header = may_name(line, max(folder.columns, key=len)) & (
        F.size(F.array_except(names, cells)) == 0
    )
    undecodable = line.rlike("[\ufffd\x00]")
    if folder.is_utf8:  # A file may really hold U+FFFD. Only bad bytes are changed by a regex.
        undecodable &= line.contains("\x00") | (line != mended)

    is_open = line.contains('"') & ~line.rlike(CLOSED_LINE)
    fits = F.octet_length(line) <= MAX_LINE_BYTES
    # Tested before the grouping, inside which Spark would not compile them.
    tests = {"undecodable": undecodable, "is_header": is_header, "is_open": is_open}
    tested = lines.withColumns({name: fits & test for name, test in tests.items()})
    tested = tested.withColumn("has_text", line.rlike(r'[^\s,;|"\ufeff]'))
    per_file = tested.groupBy("file").agg(
        F.max("undecodable").alias("undecodable"),
        F.coalesce(F.max(F.octet_length(line)), F.lit(0)).alias("longest"),
        F.max("has_text").alias("has_text"),
        F.min(F.when(F.col("block") == 0, F.col("number"))).alias("first"),
        F.array_sort(F.collect_list(F.when(F.col("is_header"), placed))).alias("headers"),
        F.array_sort(F.collect_list(F.when(F.col("is_open"), placed))).alias("open"),
    )
    # What is left of the open lines once whole fields are taken from the front, by each separator.
    text = F.concat(F.array_join("open.line", "\n"), F.lit("\n"))
    fields = r'^(?:(?: *+{quoted} *+|(?! *")[^{sep}\n]*+)[{sep}\n])*+'
    left = [F.regexp_replace(text, fields.format(quoted=QUOTED, sep=s), "") for s in SEPARATORS]
    return per_file.withColumns(
        {"unclosed": F.array(*[rest.substr(1, 60) for rest in left]), "open": F.size("open") > 0}
    )


def _layout(found: Row, folder: Folder) -> Layout:
    name, first, columns = unquote(found.file), found.headers[0], folder.columns
    separator, header = _match_header([first.line], name, columns)
    later = {again.line for again in found.headers[1:]} if len(columns) > 1 else set()
    if any(_match_header([line], name, columns) != (separator, header) for line in later):
        raise InputError(f"{name} has a second, different header. Split the file there.")
    if rest := found.unclosed[SEPARATORS.index(separator)]:
        raise InputError(
            f"{name} has a quote that does not close with its field: {rest.splitlines()[0]}\n"
            'Close it, and write a quote inside quotes as "".'
        )
    if repeated := [
        column for column in [*columns, *folder.optional] if header.count(_bare(column)) > 1
    ]:
        raise InputError(f"{name} has more than one column named {', '.join(repeated)}.")
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has {len(header):,} columns. The limit is {MAX_COLUMNS:,}.")
    has_title = first.number != found.first
    return Layout(
        separator,
        header,
        positions=tuple(header.index(_bare(column)) for column in columns),
        has_title=has_title,
        line_end=first.end if found.open or has_title or not folder.is_utf8 else None,
        most_cells=20_480 if found.longest < 20_480 else MAX_LINE_BYTES + 1,
    )


def _match_header(
    lines: list[str], file: str, columns: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """The separator and cells of the line that has all the columns."""

    def missing(cells: Sequence[str]) -> list[str]:
        return [name for name in columns if _bare(name) not in map(_bare, cells)]

    readings = [
        (separator, cells)
        for line in lines
        for separator in SEPARATORS
        for cells in csv.reader(
            [(line or "").lstrip("\ufeff")[:100_000]], delimiter=separator, skipinitialspace=True
        )
    ]
    separator, cells = min(readings, key=lambda it: (len(missing(it[1])), -len(it[1])))
    if missing(cells):
        raise InputError(
            f"{file} has no header with the columns {', '.join(missing(cells))}.\n"
            f"Its nearest line is: {separator.join(cells)[:200]}"
        )
    return separator, tuple(map(_bare, cells))


def may_name(text: Column, name: str) -> Column:
    """Whether the text holds some spelling of the name: a quick test before the exact one."""
    return F.lower(text).rlike(r"[^\p{L}\p{N}]*+".join(_bare(name)))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
