"""Fitting a source's columns to a table's, without losing anything."""

import re
from collections import Counter

from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DataType, DecimalType, MapType, NullType, StructType

from ..transforms.versions import column
from .errors import InputError
from .tables import Table, sql_name, sql_part

INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}
WIDER = {
    "tinyint": ("smallint", "int", "bigint", "float", "double"),
    "smallint": ("int", "bigint", "float", "double"),
    "int": ("bigint", "double"),
    "float": ("double",),
    "date": ("timestamp_ntz",),
}


def check_names(source: DataFrame, named: list[str]) -> None:
    for name in source.columns:
        sql_part(name)  # Refuses now what a later MERGE would.
    counts = Counter(name.lower() for name in source.columns)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"the source has more than one column named {', '.join(repeated)}.")
    if unknown := [name for name in named if name.lower() not in counts]:
        raise InputError(f"the source has no {', '.join(unknown)}. It has {source.columns}.")


def check_typed(columns: StructType) -> None:
    """A new column with no type, such as a bare `lit(None)`, could never take a value."""
    for field in columns:
        if re.search(r"(^|[<:,])void($|[>,])", field.dataType.simpleString()):
            raise InputError(f"the new column {field.name} has no type. Cast it to one.")


def fit(source: DataFrame, stored: DataFrame) -> DataFrame:
    """The source, with the table's spelling and type for each column that they share."""
    targets = {field.name.lower(): field for field in stored.schema}
    fitted = []
    for field in source.schema:
        target = targets.get(field.name.lower(), field)
        have, want = field.dataType.simpleString(), target.dataType.simpleString()
        if not widens(field.dataType, target.dataType):
            raise InputError(
                f"{field.name} is {have} in the source and {want} in the table.\n"
                "Cast it first, deciding what happens to values that do not fit."
            )
        value = column(field.name) if have == want else column(field.name).cast(target.dataType)
        fitted.append(value.alias(target.name))
    return source.select(fitted)


def widens(have: DataType, want: DataType) -> bool:
    match have, want:
        case NullType(), _:
            return True
        case ArrayType(), ArrayType():
            return widens(have.elementType, want.elementType)
        case MapType(), MapType():
            return widens(have.keyType, want.keyType) and widens(have.valueType, want.valueType)
        case StructType(), StructType():  # Spark casts structs by position.
            same_names = [f.name.lower() for f in have] == [f.name.lower() for f in want]
            pairs = zip(have, want, strict=True)
            return same_names and all(widens(a.dataType, b.dataType) for a, b in pairs)
        case DecimalType(), DecimalType():
            whole_digits_fit = have.precision - have.scale <= want.precision - want.scale
            return whole_digits_fit and have.scale <= want.scale
        case _, DecimalType() if digits := INTEGER_DIGITS.get(have.simpleString()):
            return digits <= want.precision - want.scale
    return have == want or want.simpleString() in WIDER.get(have.simpleString(), ())


def lacking_columns(source: DataFrame, stored: DataFrame, table: Table) -> list[str]:
    """The table's columns that the source lacks and that Delta does not generate."""
    lacking = [name for name in stored.columns if name not in source.columns]
    if not lacking:
        return []
    # Delta hides which columns it generates, but the plan of an insert shows what each would get.
    given = [sql_part(name) for name in stored.columns if name not in lacking]
    plan = source.sparkSession.sql(
        f"EXPLAIN MERGE INTO {sql_name(table)} t USING {sql_name(table)} s ON false"
        f" WHEN NOT MATCHED THEN INSERT ({', '.join(given)}) VALUES (s.{', s.'.join(given)})"
    ).collect()[0][0]
    # A generated value refers to another column, such as time#12. NULL and a default do not.
    is_generated = r"`{}` = [^`\]]*(\w#\d|identity)".format
    return [name for name in lacking if not re.search(is_generated(re.escape(name)), plan)]
