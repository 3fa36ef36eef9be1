"""Which version of a row is the latest, and when each version held."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructType

Names = str | Sequence[str]


def latest_per_key(
    df: DataFrame, keys: Names, sequence_by: Names, audit_columns: Names = ()
) -> DataFrame:
    """Keep each key's row with the greatest sequence.

    Later sequence columns break ties, with NULL lowest. NULL in a key equals NULL. Rows that still
    tie are one row if only their audit columns differ, and the least audit values are kept.
    Any other tie for first place fails the query, as does NULL or NaN in the first sequence column,
    and as do numbers held as text, where "9" would beat "10".
    """
    keys, sequence, audit = as_list(keys), as_list(sequence_by), as_list(audit_columns)
    if not keys or not sequence:
        raise ValueError("keys and sequence_by each need at least one column name.")
    not_content = {name.lower() for name in keys + sequence + audit}
    content = [name for name in df.columns if name.lower() not in not_content]

    newest_first = Window.partitionBy(*map(column, keys)).orderBy(
        *[column(name).desc_nulls_last() for name in sequence],
        *[comparable(df, name).asc_nulls_last() for name in audit],
    )
    this = F.struct(
        F.struct(*map(column, sequence)).alias("sequence"),
        F.struct(*[comparable(df, name).alias(name) for name in content]).alias("content"),
    )
    ranked = df.withColumns(
        {"__place": F.row_number().over(newest_first), "__best": F.first(this).over(newest_first)}
    )
    best = F.col("__best")

    first = column(sequence[0])
    is_float = type_of(df, sequence[0]).typeName() in ("float", "double")
    unordered = first.isNull() | F.isnan(first) if is_float else first.isNull()
    contradicts = (this["sequence"] == best["sequence"]) & (this["content"] != best["content"])
    differing = [
        F.when(~this["content"][name].eqNullSafe(best["content"][name]), name) for name in content
    ]
    no_sequence = _refuse(keys, F.lit(f"has NULL or NaN in {sequence[0]}. Fill or drop such rows."))
    no_winner = _refuse(
        keys,
        F.lit(f"has rows that tie on {', '.join(sequence)} but differ in"),
        F.concat_ws(", ", *differing),
        F.lit(
            "- add a tie-breaking column to sequence_by (for a history, to keys too), list the"
            ' column in audit_columns, or give upsert on_tie="replace" to replace a stored row.'
        ),
    )
    wins = (
        F.when(unordered, no_sequence)
        .when(contradicts, no_winner)
        .when(misordered(df, sequence, this["sequence"], best["sequence"]), _as_text(keys))
        .otherwise(F.col("__place") == 1)
    )
    return _checked(ranked, wins).drop("__place", "__best")


def with_validity(
    history: DataFrame, keys: Names, sequence_by: Names, *, deleted: str | None = None
) -> DataFrame:
    """Add `valid_from`, `valid_to` (exclusive; NULL while open) and `is_current` to each version.

    A row whose `deleted` column is true ends the version before it and is itself left out.
    """
    keys, sequence = as_list(keys), as_list(sequence_by)
    if set(map(str.lower, sequence)).issubset(map(str.lower, keys)):
        raise ValueError("keys holds the sequence, so every row would be current. Leave it out.")
    oldest_first = Window.partitionBy(*map(column, keys)).orderBy(*map(column, sequence))
    if any(isinstance(type_of(history, name), StringType) for name in sequence):
        this = F.struct(*map(column, sequence))
        wrong = misordered(history, sequence, this, F.lead(this).over(oldest_first))
        is_sound = F.when(F.col("__wrong"), _as_text(keys)).otherwise(True)
        history = _checked(history.withColumn("__wrong", wrong), is_sound).drop("__wrong")
    time = column(sequence[0])
    dated = history.withColumns({"valid_from": time, "valid_to": F.lead(time).over(oldest_first)})
    dated = dated.withColumn("is_current", F.col("valid_to").isNull())
    return dated if deleted is None else dated.where(~column(deleted).eqNullSafe(True))


def misordered(df: DataFrame, sequence: list[str], low: Column, high: Column) -> Column:
    """True if `low` sorts below `high` only as text, like "10" below "9". Else false or NULL."""

    def number(text: Column) -> Column:
        return F.when(text.rlike(r"^ *[+-]?\d{1,28}(\.\d+)? *$"), text.cast("decimal(38,9)"))

    found, tied = F.lit(False), F.lit(True)
    for name in sequence:
        if isinstance(type_of(df, name), StringType):
            found |= tied & (number(low[name]) > number(high[name]))
        tied &= low[name].eqNullSafe(high[name])
    return found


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
    return _comparable(column(name), type_of(df, name))


def _comparable(value: Column, kind: DataType) -> Column:
    if isinstance(kind, MapType):
        entry = StructType().add("key", kind.keyType).add("value", kind.valueType)
        return F.array_sort(_comparable(F.map_entries(value), ArrayType(entry)))
    if isinstance(kind, ArrayType):
        return F.transform(value, lambda item: _comparable(item, kind.elementType))
    if isinstance(kind, StructType):
        fields = [_comparable(value[field.name], field.dataType) for field in kind]
        return F.when(value.isNotNull(), F.struct(*fields))
    return F.to_json(value) if kind.typeName() == "variant" else value


def _checked(df: DataFrame, keep: Column) -> DataFrame:
    # Always true, but not deterministic, so Spark cannot run a later filter ahead of the refusals.
    barrier = ~F.isnan(F.spark_partition_id())
    return df.where(F.when(barrier, keep))


def _refuse(keys: list[str], *reason: Column) -> Column:
    key = F.to_json(F.struct(*map(column, keys)), {"ignoreNullFields": "false"})
    return F.raise_error(F.concat_ws(" ", F.lit("No latest row: key"), key, *reason))


def _as_text(keys: list[str]) -> Column:
    return _refuse(keys, F.lit('has numbers as text in sequence_by, so "9" beats "10". Cast them.'))
