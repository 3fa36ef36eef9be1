"""Values as a table would give them back, so that a row sent again equals the stored one."""

import re
from collections.abc import Iterator

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import (
    ArrayType,
    BinaryType,
    DataType,
    MapType,
    StringType,
    StructField,
    StructType,
    TimestampType,
)

from ...transforms.versions import column, refuse
from .definition import DECLARED_TYPE, Definition
from .statements import is_delta_3

TEXT_TYPE = re.compile(r"(?:^|(?<=[<:,]))(string|(?:var)?char\(\d+\))(?=$|[>,])")
# A partition's value is kept as text, and these two mean NULL.
NULL_PARTITIONS = ["", "__HIVE_DEFAULT_PARTITION__"]


def reshape(df: DataFrame, shape: StructType) -> DataFrame:
    """The frame with exactly these columns and fields, taken by name. What it lacks is NULL."""
    if df.dtypes == [(field.name, field.dataType.simpleString()) for field in shape]:
        return df
    own = {field.name.lower(): field for field in df.schema}
    values = []
    for field in shape:
        if have := own.get(field.name.lower()):
            value = reshaped(column(have.name), have.dataType, field.dataType)
        else:
            value = F.lit(None).cast(field.dataType)
        values.append(value.alias(field.name))
    return df.select(values)


def reshaped(value: Column, have: DataType, want: DataType) -> Column:
    """Like a cast, but a cast takes a struct's fields by position."""
    if have.simpleString() == want.simpleString():
        return value
    match have, want:
        case StructType(), StructType():
            own = {field.name.lower(): field for field in have}

            def taken(field: StructField) -> Column:
                if found := own.get(field.name.lower()):
                    return reshaped(value[found.name], found.dataType, field.dataType)
                return F.lit(None).cast(field.dataType)

            return F.when(value.isNotNull(), F.struct(*[taken(f).alias(f.name) for f in want]))
        case ArrayType(elementType=old), ArrayType(elementType=new):
            return F.transform(value, lambda item: reshaped(item, old, new))
        case MapType(), MapType():
            return F.map_from_arrays(
                reshaped(F.map_keys(value), ArrayType(have.keyType), ArrayType(want.keyType)),
                reshaped(F.map_values(value), ArrayType(have.valueType), ArrayType(want.valueType)),
            )
    return value.cast(want)


def as_stored(df: DataFrame, stored: Definition) -> DataFrame:
    """For a frame whose columns are spelled as the table's are."""
    targets = {field.name: field for field in stored.schema}
    changed = {}
    for field in df.schema:
        name, kind = field.name, field.dataType
        if name in targets and (widths := _widths(targets[name])):
            changed[name] = _fit_text(column(name), kind, widths, (name,))
        if name in stored.partitions:
            value = changed[name] if name in changed else column(name)
            changed[name] = _as_partition(value, kind, name, df.sparkSession)
    if not changed:
        return df
    return df.select([changed[n].alias(n) if n in changed else column(n) for n in df.columns])


def _widths(field: StructField) -> dict[tuple[str, ...], str]:
    """Each CHAR or VARCHAR type in a column, by its path. Spark lists them only in one string."""
    if DECLARED_TYPE not in field.metadata:
        return {}
    declared = TEXT_TYPE.findall(field.metadata[DECLARED_TYPE])
    pairs = zip(_text_paths(field.dataType, (field.name,)), declared, strict=True)
    return {path: text_type for path, text_type in pairs if text_type != "string"}


def _text_paths(kind: DataType, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    match kind:
        case StructType():
            for field in kind:
                yield from _text_paths(field.dataType, (*path, field.name))
        case ArrayType():
            yield from _text_paths(kind.elementType, path)
        case MapType():
            yield from _text_paths(kind.keyType, (*path, "key"))
            yield from _text_paths(kind.valueType, (*path, "value"))
        case StringType():
            yield path


def _fit_text(
    value: Column, kind: DataType, widths: dict[tuple[str, ...], str], path: tuple[str, ...]
) -> Column:
    """As SQL has it: CHAR is padded, and spaces past the width are dropped."""
    match kind:
        case StructType():
            fields = [
                _fit_text(value[f.name], f.dataType, widths, (*path, f.name)).alias(f.name)
                for f in kind
            ]
            return F.when(value.isNotNull(), F.struct(*fields))
        case ArrayType(elementType=element):
            return F.transform(value, lambda item: _fit_text(item, element, widths, path))
        case MapType():
            return F.map_from_arrays(
                _fit_text(F.map_keys(value), ArrayType(kind.keyType), widths, (*path, "key")),
                _fit_text(F.map_values(value), ArrayType(kind.valueType), widths, (*path, "value")),
            )
        case StringType() if declared := widths.get(path):
            width = int(re.sub(r"\D", "", declared))
            too_long = refuse(
                F.lit(f"{'.'.join(path)} is {declared}, too short for"), F.left(value, F.lit(100))
            )
            fitted = (
                F.rpad(value, width, " ") if declared.startswith("char") else value.substr(1, width)
            )
            return F.when(F.length(F.rtrim(value)) > width, too_long).otherwise(fitted)
    return value


def _as_partition(value: Column, kind: DataType, name: str, spark: SparkSession) -> Column:
    text = value.cast("string")
    if isinstance(kind, TimestampType):
        problem = f"the partition column {name} cannot keep this time in the session's zone:"
        is_changed = text.cast(kind) != value  # In an hour that the zone repeats.
        if is_delta_3(spark):  # It takes the local time for UTC.
            is_changed = F.from_utc_timestamp(value, F.current_timezone()) != value
        return F.when(is_changed, refuse(F.lit(problem), text, F.lit("- use UTC."))).otherwise(
            value
        )
    if isinstance(kind, BinaryType):  # A regular expression mends bytes that are not UTF-8.
        problem = f"the partition column {name} cannot keep bytes that are not text:"
        is_changed = F.regexp_replace(text, "^", "").cast(kind) != value
        value = F.when(is_changed, refuse(F.lit(problem), F.hex(value))).otherwise(value)
    if isinstance(kind, StringType | BinaryType):
        return F.when(~text.isin(NULL_PARTITIONS), value)
    return value
