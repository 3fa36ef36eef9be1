"""Giving each row its typed values, or the reasons why it has none. All of this is pure."""

import re
from collections.abc import Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType, DataType, NullType, StringType

from ...transforms.versions import column, fenced
from ..errors import InputError
from ..storage import sql_text
from .types import Derived, Type, trimmed

Rules = Mapping[str, Column | str]
# What the readers add to a file's own columns.
FILE, MALFORMED = "_file", "_malformed"
REASONS = "_reasons"


def split_valid(df: DataFrame, rules: Rules) -> tuple[DataFrame, DataFrame]:
    """The rows that keep every rule, and the others with `_reasons`: the rules that each failed.

    A rule is a Column or SQL text. NULL fails.
    """
    if REASONS in map(str.lower, df.columns):
        raise InputError(f"The rows have a column {REASONS} already. Rename or drop it.")
    judged = df.withColumn(REASONS, _failed(rules))
    is_valid = F.size(REASONS) == 0
    return judged.where(is_valid).drop(REASONS), judged.where(~is_valid)


def check_rows(raw: DataFrame, columns: Mapping[str, Type | Derived], rules: Rules) -> DataFrame:
    """One row for each of `raw`, with the typed values in the struct `row`.

    Beside that, and so clear of any column's name, are the row's `file`, its `text`, and the
    `reasons` against it.
    """
    read = {name: kind for name, kind in columns.items() if isinstance(kind, Type)}
    notes = "_" * max(map(len, columns)) + "notes"  # Longer than any column's name.
    rows = _typed(raw, read, notes)
    derived = {name: kind for name, kind in columns.items() if isinstance(kind, Derived)}
    later = {why: rule for why, rule in rules.items() if any(_names(rule, n) for n in derived)}
    sooner = {why: rule for why, rule in rules.items() if why not in later}
    present = {f"{n} is missing": column(n).isNotNull() for n in derived if not derived[n].optional}

    # Each stage meets only the rows that have passed so far: types, rules, derived columns, and
    # the rules on those. So a rule need not allow for a bad value, and can guard a division.
    reasons = F.col(notes)["reasons"]
    is_sound = F.size(reasons) == 0

    def judged(rows: DataFrame, rules: Rules) -> DataFrame:
        found = F.when(is_sound, _failed(rules)).otherwise(reasons)
        return rows.withColumn(notes, F.col(notes).withField("reasons", found)) if rules else rows

    rows = judged(rows, sooner)
    for name, kind in derived.items():
        rows = rows.withColumn(name, F.when(is_sound, _as_column(kind.value)))
    rows = judged(rows, {**present, **later})
    row = F.struct(*map(column, columns)).alias("row")
    # Else Spark would move a later filter down here, copying every step into it many times over.
    return rows.select(row, f"{notes}.file", f"{notes}.text", fenced(reasons).alias("reasons"))


def _names(rule: Column | str, name: str) -> bool:
    return bool(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", str(rule)))


def _typed(raw: DataFrame, columns: Mapping[str, Type], notes: str) -> DataFrame:
    """Column n is `raw<n>` as it came, and `value<n>` after each step of its type."""
    kinds, places = list(columns.values()), range(len(columns))
    sources = [_source(raw, name, kind) for name, kind in columns.items()]
    origin = [
        column(n) if n in raw.columns else F.lit(None).cast("string") for n in (FILE, MALFORMED)
    ]
    rows = raw.select(*origin, *sources).toDF("file", "malformed", *[f"raw{n}" for n in places])
    kept, given = rows.columns, [field.dataType for field in rows.schema.fields[2:]]
    for name, kind in zip(columns, given, strict=True):
        if not isinstance(kind, AtomicType | NullType):
            raise InputError(f"{name} is {kind.simpleString()}. Give a field of it as its source.")

    recipes = [kinds[n].steps(given[n]) for n in places]
    values = [f"raw{n}" for n in places]
    for turn in range(max(map(len, recipes))):
        stepped = [recipes[n][turn](values[n]) if recipes[n][turn:] else values[n] for n in places]
        values = [f"value{n}" for n in places]
        rows = rows.selectExpr(*kept, *[f"{stepped[n]} AS {values[n]}" for n in places])

    is_text = {name: kind == "string" for name, kind in rows.dtypes}
    values = [f"nullif({value}, '')" if is_text[value] else value for value in values]
    problems = [
        _problem(name, kinds[n], given[n], f"raw{n}", values[n]) for n, name in enumerate(columns)
    ]
    reasons = f"""if(malformed IS NULL, array_compact(array({", ".join(problems)})),
        array('has too few or too many fields'))"""
    as_csv = F.to_csv(F.struct(*[F.col(f"raw{n}").cast("string") for n in places]), {"escape": '"'})
    text = F.coalesce("malformed", as_csv).alias("text")
    return rows.select(
        *[F.expr(value).alias(name) for value, name in zip(values, columns, strict=True)],
        F.struct("file", text, F.expr(reasons).alias("reasons")).alias(notes),
    )


def _source(raw: DataFrame, name: str, kind: Type) -> Column:
    source = name if kind.source is None else kind.source
    if not isinstance(source, str):
        return source
    present = [name.lower() for name in raw.columns]
    if source.lower() in present:
        return column(source)
    if source.lower().partition(".")[0] in present:
        return F.col(source)
    if kind.added_later:
        return F.lit(None).cast("string")
    raise InputError(f"The rows have no {source}. They have {raw.columns}.")


def _problem(name: str, kind: Type, given: DataType, raw: str, value: str) -> str:
    text = trimmed(raw)
    doubt = kind.doubt(text) if isinstance(given, StringType) else "NULL"
    missing = "NULL" if kind.optional else sql_text(f"{name} is missing")
    return f"""CASE
        WHEN {value} IS NOT NULL THEN NULL
        WHEN coalesce({text}, '') = '' THEN {missing}
        ELSE coalesce(
            concat({sql_text(f"{name} has two readings: declare its ")}, {doubt}),
            {sql_text(f"{name} is not {kind.expected()}")})
    END"""


def _failed(rules: Rules) -> Column:
    names = [F.when(~_as_column(rule).eqNullSafe(True), name) for name, rule in rules.items()]
    return F.array_compact(F.array(*names).cast("array<string>"))


def _as_column(value: Column | str) -> Column:
    return F.expr(value) if isinstance(value, str) else value
