"""Matching a frame's columns to a table's by name, at any depth, without losing anything."""

import re
from collections import Counter
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql.types import (
    ArrayType,
    DataType,
    DecimalType,
    MapType,
    NullType,
    StructField,
    StructType,
)

from ..errors import InputError
from ..storage import sql_name
from .definition import Definition

# A column, then the fields inside it.
FieldPath = tuple[str, ...]

INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}
WIDER = {
    "tinyint": ("smallint", "int", "bigint", "float", "double"),
    "smallint": ("int", "bigint", "float", "double"),
    "int": ("bigint", "double"),
    "float": ("double",),
    "date": ("timestamp_ntz",),
}


@dataclass(frozen=True)
class Misfit:
    """A value whose type in the frame does not widen into its type in the table."""

    path: FieldPath
    sent: DataType
    stored: DataType


class Match:
    """How a frame's columns differ from a table's.

    `shape` has the frame's columns. What the table has too takes its spelling, type and comment,
    and inside a struct its order. `lacking` leaves out the columns that the table fills in itself.
    """

    def __init__(self, sent: StructType, stored: Definition) -> None:
        self.added: list[FieldPath] = []
        self.lacking: list[FieldPath] = []
        self.misfits: list[Misfit] = []
        self._stored = stored
        fields = {f.name.lower(): f for f in self._match_struct(sent, stored.schema, ())}
        self.shape = StructType([fields[name.lower()] for name in sent.names])
        if self.lacking:
            filled = [*stored.defaults, *stored.generated]
            self.lacking = [path for path in self.lacking if path[1:] or path[0] not in filled]

    @property
    def widest(self) -> StructType:
        """`shape`, with the fields that only the table has inside those columns."""
        stored = {field.name: field.dataType for field in self._stored.schema}
        return StructType(
            [StructField(f.name, _united(f.dataType, stored.get(f.name))) for f in self.shape]
        )

    def _match_struct(self, sent: StructType, stored: StructType, path: FieldPath) -> StructType:
        _check_distinct(sent.names)
        unmatched = {field.name.lower(): field for field in sent}
        fields = []
        for target in stored:
            if field := unmatched.pop(target.name.lower(), None):
                kind = self._match(field.dataType, target.dataType, (*path, target.name))
                fields.append(StructField(target.name, kind, metadata=_comment(field, target)))
            else:
                self.lacking.append((*path, target.name))
        for field in unmatched.values():
            self.added.append((*path, field.name))
            check_typed(self.added[-1], field.dataType)
            self._check_supported(self.added[-1], field.dataType)
            fields.append(StructField(field.name, field.dataType, metadata=_comment(field)))
        return StructType(fields)

    def _match(self, sent: DataType, stored: DataType, path: FieldPath) -> DataType:
        match sent, stored:
            case NullType(), _:
                return stored
            case StructType(), StructType():
                return self._match_struct(sent, stored, path)
            case ArrayType(), ArrayType():
                return ArrayType(self._match(sent.elementType, stored.elementType, path))
            case MapType(), MapType():
                key = self._match(sent.keyType, stored.keyType, path)
                return MapType(key, self._match(sent.valueType, stored.valueType, path))
        if _widens(sent, stored):
            return stored
        self.misfits.append(Misfit(path, sent, stored))
        self._check_supported(path, sent)
        return sent

    def _check_supported(self, path: FieldPath, kind: DataType) -> None:
        if _mentions(kind, "timestamp_ntz") and "timestampNtz" not in self._stored.features:
            raise InputError(
                f"{dotted([path])} is timestamp_ntz, which the table's older readers cannot read.\n"
                f"To allow it, run: ALTER TABLE {sql_name(self._stored.table)}"
                " SET TBLPROPERTIES ('delta.feature.timestampNtz' = 'supported')"
            )


def dotted(paths: list[FieldPath]) -> str:
    return ", ".join(".".join(path) for path in paths)


def check_names(source: DataFrame, named: list[str]) -> None:
    _check_distinct(source.columns)
    present = {name.lower() for name in source.columns}
    if unknown := [name for name in named if name.lower() not in present]:
        raise InputError(f"the source has no {', '.join(unknown)}. It has {source.columns}.")


def check_typed(path: FieldPath, kind: DataType) -> None:
    """A new column with no type, such as a bare `lit(None)`, could never take a value."""
    if _mentions(kind, "void"):
        raise InputError(f"the new column {dotted([path])} has no type. Cast it to one.")


def _united(sent: DataType, stored: DataType | None) -> DataType:
    match sent, stored:
        case StructType(), StructType():
            kinds = {field.name: field.dataType for field in stored}
            kinds |= {field.name: _united(field.dataType, kinds.get(field.name)) for field in sent}
            return StructType([StructField(name, kind) for name, kind in kinds.items()])
        case ArrayType(), ArrayType():
            return ArrayType(_united(sent.elementType, stored.elementType))
        case MapType(), MapType():
            key = _united(sent.keyType, stored.keyType)
            return MapType(key, _united(sent.valueType, stored.valueType))
    return sent


def _check_distinct(names: list[str]) -> None:
    counts = Counter(name.lower() for name in names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"the source has more than one column named {', '.join(repeated)}.")


def _mentions(kind: DataType, simple_type: str) -> bool:
    return bool(re.search(rf"(^|[<:,]){simple_type}($|[>,])", kind.simpleString()))


def _comment(*fields: StructField) -> dict[str, str]:
    """The comment of the last field that has one."""
    comments = [field.metadata["comment"] for field in fields if "comment" in field.metadata]
    return {"comment": comments[-1]} if comments else {}


def _widens(sent: DataType, stored: DataType) -> bool:
    if not isinstance(stored, DecimalType):
        return sent == stored or stored.simpleString() in WIDER.get(sent.simpleString(), ())
    whole_digits = stored.precision - stored.scale
    if isinstance(sent, DecimalType):
        return sent.precision - sent.scale <= whole_digits and sent.scale <= stored.scale
    digits = INTEGER_DIGITS.get(sent.simpleString())
    return digits is not None and digits <= whole_digits
