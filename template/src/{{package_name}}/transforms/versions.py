"""Which version of a row is the latest, and when each version held."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructType

Names = str | Sequence[str]

# Starts the message of each refusal that a query raises, by which `lakehouse` knows it again.
REFUSED = "Refused: "
# Working columns, named so that no table has them.
THIS, BEST, PLACE = "__latest_this", "__latest_best", "__latest_place"


def latest_per_key(
    df: DataFrame,
    keys: Names,
    sequence_by: Names,
    audit_columns: Names = (),
    *,
    text_order: bool = False,
) -> DataFrame:
    """Keep each key's row with the greatest sequence.

    Later sequence columns break ties, with NULL lowest. NULL in a key equals NULL. Rows that still
    tie are one row if only their audit columns differ, and the least audit values are kept.
    Any other tie for first place fails the query, as does NULL or NaN in the first sequence column.
    Text is a sequence only with `text_order`, since "9" sorts after "10".
    """
    keys, sequence, audit = as_list(keys), as_list(sequence_by), as_list(audit_columns)
    check_order(df, keys, sequence, text_order)
    not_content = {name.lower() for name in keys + sequence + audit}
    content = [name for name in df.columns if name.lower() not in not_content]

    # Each row gets its place among its key's rows, and a copy of the first one to compare with.
    newest_first = Window.partitionBy(*map(column, keys)).orderBy(
        *[column(name).desc_nulls_last() for name in sequence],
        *[comparable(df, name).asc_nulls_last() for name in audit],
    )
    kinds = {field.name: field.dataType for field in df.schema}
    values = [sortable(column(name), kinds[name]).alias(name) for name in content]
    version = F.struct(
        F.struct(*map(column, sequence)).alias("sequence"), F.struct(*values).alias("content")
    )
    this, best = F.col(THIS), F.col(BEST)
    ranked = df.withColumn(THIS, version).withColumns(
        {PLACE: F.row_number().over(newest_first), BEST: F.first(this).over(newest_first)}
    )

    is_tie = (this["sequence"] == best["sequence"]) & (this["content"] != best["content"])
    wins = (
        F.when(_is_missing(df, sequence[0]), _refuse_missing(keys, sequence[0]))
        .when(is_tie, _refuse_tie(keys, sequence, content, this["content"], best["content"]))
        .otherwise(F.col(PLACE) == 1)
    )
    return ranked.where(fenced(wins)).drop(THIS, BEST, PLACE)


def with_validity(
    history: DataFrame,
    keys: Names,
    sequence_by: Names,
    *,
    deleted: str | None = None,
    text_order: bool = False,
) -> DataFrame:
    """Add `valid_from`, `valid_to` (exclusive; NULL while open) and `is_current` to each version.

    A row whose `deleted` column is true ends the version before it and is itself left out.
    """
    keys, sequence = as_list(keys), as_list(sequence_by)
    if set(map(str.lower, sequence)).issubset(map(str.lower, keys)):
        raise ValueError("keys holds the sequence, so every row would be current. Leave it out.")
    _check_text(history, sequence, text_order)
    oldest_first = Window.partitionBy(*map(column, keys)).orderBy(*map(column, sequence))
    time = column(sequence[0])
    dated = history.withColumns({"valid_from": time, "valid_to": F.lead(time).over(oldest_first)})
    dated = dated.withColumn("is_current", F.col("valid_to").isNull())
    return dated if deleted is None else dated.where(~column(deleted).eqNullSafe(True))


def check_order(df: DataFrame, keys: list[str], sequence: list[str], text_order: bool) -> None:
    if not keys or not sequence:
        raise ValueError("keys and sequence_by each need at least one column name.")
    _check_text(df, sequence, text_order)


def _check_text(df: DataFrame, sequence: list[str], text_order: bool) -> None:
    text = [name for name in sequence if _holds_text(type_of(df, name))]
    if text and not text_order:
        raise ValueError(
            f'sequence_by has text in {", ".join(text)}, and as text "9:15" comes after "10:15".\n'
            "Cast it to a number or a time, or pass text_order=True if that order is meant."
        )


def _holds_text(kind: DataType) -> bool:
    if isinstance(kind, StructType):
        return any(_holds_text(field.dataType) for field in kind)
    if isinstance(kind, ArrayType):
        return _holds_text(kind.elementType)
    return isinstance(kind, StringType)


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def column(name: str) -> Column:
    """The column with exactly this name, whatever dots or backticks it holds."""
    return F.col(quoted(name))


def type_of(df: DataFrame, name: str) -> DataType:
    """An unknown name gets a blank type, and Spark then reports it in its own words."""
    types = {field.name.lower(): field.dataType for field in df.schema}
    return types.get(name.lower(), DataType())


def comparable(df: DataFrame, name: str) -> Column:
    """The column in a form that Spark can compare and sort, which maps and variants are not."""
    return sortable(column(name), type_of(df, name))


def sortable(value: Column, kind: DataType) -> Column:
    if isinstance(kind, MapType):
        entry = StructType().add("key", kind.keyType).add("value", kind.valueType)
        return F.array_sort(sortable(F.map_entries(value), ArrayType(entry)))
    if isinstance(kind, ArrayType):
        return F.transform(value, lambda item: sortable(item, kind.elementType))
    if isinstance(kind, StructType):
        fields = [sortable(value[field.name], field.dataType) for field in kind]
        return F.when(value.isNotNull(), F.struct(*fields))
    return F.to_json(value) if kind.typeName() == "variant" else value


def refuse(*reason: Column) -> Column:
    """Fails the query when it is computed."""
    return F.raise_error(F.concat(F.lit(REFUSED), F.concat_ws(" ", *reason)))


def key_text(keys: list[str]) -> Column:
    key = F.to_json(F.struct(*map(column, keys)), {"ignoreNullFields": "false"})
    return F.concat(F.lit("key "), key)


def _is_missing(df: DataFrame, name: str) -> Column:
    is_float = type_of(df, name).typeName() in ("float", "double")
    return column(name).isNull() | F.isnan(column(name)) if is_float else column(name).isNull()


def _refuse_missing(keys: list[str], name: str) -> Column:
    return refuse(key_text(keys), F.lit(f"has NULL or NaN in {name}. Fill or drop such rows."))


def _refuse_tie(
    keys: list[str], sequence: list[str], content: list[str], one: Column, other: Column
) -> Column:
    differing = [F.when(~one[name].eqNullSafe(other[name]), name) for name in content]
    return refuse(
        key_text(keys),
        F.lit(f"has rows that tie on {', '.join(sequence)} but differ in"),
        F.concat_ws(", ", *differing),
        F.lit(
            "- add a tie-breaking column to sequence_by (for a history, to keys too), list the"
            ' column in audit_columns, or give upsert on_tie="replace" to replace a stored row.'
        ),
    )


def fenced(value: Column) -> Column:
    """The same value, but one that Spark takes for random, so it moves no later filter past it."""
    return F.when(~F.isnan(F.spark_partition_id()), value)
