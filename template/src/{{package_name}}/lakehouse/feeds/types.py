"""What a feed's column can be. A value is read exactly or rejected, and never rounded."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal
from zoneinfo import available_timezones

from pyspark.sql import Column
from pyspark.sql.types import DataType, DateType, NumericType, TimestampNTZType, TimestampType

from ..storage import sql_text
from . import numbers, times

__all__ = ["Boolean", "Choice", "Date", "Decimal", "Derived", "Instant", "Text", "Whole"]

# From the SQL name of the value so far, the SQL of the next. The last step gives the typed value.
Step = Callable[[str], str]
TIME_TYPES = (DateType, TimestampType, TimestampNTZType)


@dataclass(frozen=True, eq=False, kw_only=True)
class Type:
    """`source` is the input's column, if named otherwise: "Order No", "order.id" or a Column.

    With `added_later`, an input may lack the column, which then counts as empty.
    """

    optional: bool = False
    added_later: bool = False
    source: str | Column | None = None

    def expected(self) -> str:
        """Ends the reason "<column> is not ..."."""
        raise NotImplementedError

    def steps(self, given: DataType) -> list[Step]:
        raise NotImplementedError

    def doubt(self, text: str) -> str:
        """SQL for what a declaration would settle about text that was not read, or NULL."""
        return "NULL"


@dataclass(frozen=True, eq=False, kw_only=True)
class Text(Type):
    case: Literal["lower", "upper"] | None = None

    def __post_init__(self) -> None:
        _check_choice("case", self.case, ("lower", "upper", None))

    def expected(self) -> str:
        return "text"

    def steps(self, given: DataType) -> list[Step]:
        return [trimmed, lambda text: f"{self.case or ''}({text})"]


@dataclass(frozen=True, eq=False)
class Choice(Type):
    """One of these values, in any case. It is stored as it is spelled here."""

    values: list[str]

    def __post_init__(self) -> None:
        distinct = {value.lower() for value in self.values}
        if isinstance(self.values, str) or not 0 < len(distinct) == len(self.values):
            raise ValueError(f"values is {self.values!r}. Expected a list of different words.")

    def expected(self) -> str:
        *others, last = self.values
        return f"{', '.join(others)} or {last}" if others else last

    def steps(self, given: DataType) -> list[Step]:
        cases = " ".join(f"WHEN lower({text}) THEN {text}" for text in map(sql_text, self.values))
        return [trimmed, lambda text: f"CASE lower({text}) {cases} END"]


@dataclass(frozen=True, eq=False)
class Boolean(Type):
    def expected(self) -> str:
        return "true, false, yes, no, 1 or 0"

    def steps(self, given: DataType) -> list[Step]:
        return [trimmed, lambda text: f"try_cast({text} AS boolean)"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Number(Type):
    """`decimal_mark` is needed only for values such as 1,250 and 1.250."""

    least: float | None = None
    most: float | None = None
    decimal_mark: Literal[".", ","] | None = None

    def __post_init__(self) -> None:
        _check_choice("decimal_mark", self.decimal_mark, (".", ",", None))

    def doubt(self, text: str) -> str:
        is_unsure = f"{text} RLIKE {sql_text(numbers.TWO_READINGS)}"
        return "NULL" if self.decimal_mark else f"if({is_unsure}, 'decimal_mark', NULL)"

    def _range(self) -> str:
        bounds = {"from": self.least, "up to": self.most}
        return "".join(f" {word} {bound}" for word, bound in bounds.items() if bound is not None)

    def _steps(self, given: DataType, stored: str, scale: int) -> list[Step]:
        def exactly(number: str) -> str:
            cast = f"try_cast({number} AS {stored})"
            return f"if(try_cast({cast} AS {given.simpleString()}) = {number}, {cast}, NULL)"

        def in_range(number: str) -> str:
            bounds = {">=": self.least, "<=": self.most}
            tests = [f"{number} {sign} {at}" for sign, at in bounds.items() if at is not None]
            return f"if({' AND '.join(['true', *tests])}, {number}, NULL)"

        if isinstance(given, NumericType):
            return [exactly, in_range]
        return [
            trimmed,
            lambda text: numbers.plain_number(text, scale, self.decimal_mark),
            lambda plain: f"try_cast(try_cast({plain} AS decimal(38, {scale})) AS {stored})",
            in_range,
        ]


@dataclass(frozen=True, eq=False)
class Whole(Number):
    size: Literal["bigint", "int", "smallint", "tinyint"] = "bigint"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_choice("size", self.size, ("bigint", "int", "smallint", "tinyint"))

    def expected(self) -> str:
        return f"a whole number{self._range()} that fits {self.size}"

    def steps(self, given: DataType) -> list[Step]:
        return self._steps(given, self.size, scale=0)


@dataclass(frozen=True, eq=False)
class Decimal(Number):
    """As SQL's: `precision` digits in all, of which `scale` are decimals."""

    precision: int
    scale: int

    def expected(self) -> str:
        digits = f"at most {self.precision - self.scale} digits and {self.scale} decimals"
        return f"a number{self._range()} with {digits}"

    def steps(self, given: DataType) -> list[Step]:
        return self._steps(given, f"decimal({self.precision:d}, {self.scale:d})", self.scale)


@dataclass(frozen=True, eq=False)
class Date(Type):
    """`format`, such as dd/MM/yyyy, is needed only for values such as 03/04/2026."""

    format: str | None = None

    def __post_init__(self) -> None:
        times.forms_of(self.format)

    def expected(self) -> str:
        return f"a date as {self.format}" if self.format else "a date, such as 2026-03-04"

    def steps(self, given: DataType) -> list[Step]:
        def at_midnight(iso: str) -> str:
            return f"if({iso}.clock RLIKE '^[0:.]+$', try_cast({iso}.day AS date), NULL)"

        return [*self._to_iso(given), at_midnight]

    def doubt(self, text: str) -> str:
        is_unsure = f"{text} RLIKE {sql_text(times.TWO_READINGS)}"
        return "NULL" if self.format else f"if({is_unsure}, 'format', NULL)"

    def _to_iso(self, given: DataType) -> list[Step]:
        forms = times.forms_of(None if isinstance(given, TIME_TYPES) else self.format)
        return [trimmed, times.split_time, lambda parts: times.iso_parts(parts, forms)]


@dataclass(frozen=True, eq=False)
class Instant(Date):
    """A date with an optional time and offset. With no offset it is in `zone`."""

    _: KW_ONLY
    zone: str = "UTC"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.zone != "UTC" and self.zone not in available_timezones():
            raise ValueError(f"zone is {self.zone!r}. Expected a name such as Europe/Oslo.")

    def expected(self) -> str:
        place = "" if self.zone == "UTC" else f" that comes once in {self.zone}"
        example = f"as {self.format}" if self.format else "such as 2026-03-04 10:15:00"
        return f"a date or time{place}, {example}"

    def steps(self, given: DataType) -> list[Step]:
        if isinstance(given, TimestampType):
            return []
        return [*self._to_iso(given), lambda iso: times.instant(iso, self.zone)]


@dataclass(frozen=True, eq=False)
class Derived:
    """Computed from the typed columns, by SQL text or a Column."""

    value: str | Column
    _: KW_ONLY
    optional: bool = False


def trimmed(value: str) -> str:
    """SQL for the value as text with no padding, no-break spaces included."""
    padding = sql_text(r"^[\h\v]+|[\h\v]+$")
    return f"regexp_replace(string({value}), {padding}, '')"


def _check_choice(name: str, value: object, allowed: tuple[object, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"{name} is {value!r}. Expected one of {allowed}.")
