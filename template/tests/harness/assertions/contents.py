"""A frame's columns and rows as plain values, which a later write cannot change."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StructType, TimestampType

Values = tuple[Any, ...]

# Python has no year 0 or 10000, and pyspark cannot convert a time within a day of either.
AS_TEXT = ("date", "timestamp_ntz", "interval year", "interval month")
EPOCH = datetime(1970, 1, 1)


class Unquoted(str):
    """A date or time, as text."""


@dataclass(frozen=True)
class Contents:
    columns: list[tuple[str, str]]
    rows: list[Values]

    @classmethod
    def of(cls, df: DataFrame) -> "Contents":
        columns, schema = df.dtypes, df.schema
        if _holds_times(schema):
            names = [f"c{position}" for position in range(len(schema))]  # Names may repeat.
            values = [_portable(F.col(n), f.dataType) for n, f in zip(names, schema, strict=True)]
            df = df.toDF(*names).select(values)
        return cls(columns, [_plain(row, schema) for row in df.collect()])

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.columns]


def sort_key(value: Any) -> Any:
    """An order for values of any types, in which floats that are close lie close."""
    if isinstance(value, tuple):
        return 0, [sort_key(item) for item in value]
    return (1, value) if isinstance(value, float) and value is not math.nan else (2, repr(value))


def _holds_times(kind: DataType) -> bool:
    return any(name in kind.simpleString() for name in (*AS_TEXT, "timestamp"))


def _portable(value: Column, kind: DataType) -> Column:
    """The value with its dates and times in a form that reaches Python whole."""
    if not _holds_times(kind):
        return value
    match kind:
        case TimestampType():
            return F.unix_micros(value)
        case StructType():
            fields = [_portable(value[f.name], f.dataType).alias(f.name) for f in kind]
            return F.when(value.isNotNull(), F.struct(*fields))
        case ArrayType(elementType=element):
            return F.transform(value, lambda item: _portable(item, element))
        case MapType():
            keys = _portable(F.map_keys(value), ArrayType(kind.keyType))
            return F.map_from_arrays(
                keys, _portable(F.map_values(value), ArrayType(kind.valueType))
            )
    return value.cast("string")


def _plain(value: Any, kind: DataType) -> Any:
    """A hashable value that is equal exactly when Spark's values are."""
    if value is None:
        return None
    match kind:
        case StructType():
            return tuple(_plain(item, f.dataType) for item, f in zip(value, kind, strict=True))
        case ArrayType():
            return tuple(_plain(item, kind.elementType) for item in value)
        case MapType():
            pairs = [(_plain(k, kind.keyType), _plain(v, kind.valueType)) for k, v in value.items()]
            return tuple(sorted(pairs, key=sort_key))
        case TimestampType():
            return _in_utc(value)
    if isinstance(value, float) and math.isnan(value):
        return math.nan  # One object, because tuples compare their items by identity first.
    if isinstance(value, bytearray):
        return bytes(value)
    if isinstance(value, str) and _holds_times(kind):
        return Unquoted(value)
    return value.toJson() if hasattr(value, "toJson") else value


def _in_utc(microseconds: int) -> Unquoted:
    try:
        return Unquoted(EPOCH + timedelta(microseconds=microseconds))
    except OverflowError:
        return Unquoted(f"{microseconds} microseconds from 1970")
