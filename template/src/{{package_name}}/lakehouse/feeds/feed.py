"""A feed's declaration."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ...transforms.versions import Names, as_list
from ..errors import refusals
from .checking import FILE, MALFORMED, Rules, check_rows
from .outcomes import rejected_rows, valid_rows
from .types import Derived, Type


@dataclass(frozen=True, eq=False)
class Feed:
    """Rows that arrive, and the table that holds the latest valid one for each key.

    `name` is the table's, and the folder's that its files land in. Each of `rules` is named by the
    reason that a row gets for failing it. `also_read` names a file's columns that only a Column in
    a `source` refers to. The other options are `upsert`'s.
    """

    name: str
    _: KW_ONLY
    columns: Mapping[str, Type | Derived]
    keys: Names
    sequence_by: Names
    rules: Rules = field(default_factory=dict)
    also_read: Names = ()
    audit_columns: Names = ()
    text_order: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w+", self.name):
            raise ValueError(f"A feed is named {self.name!r}. Expected letters, digits and _.")
        for name, kind in self.columns.items():
            if not isinstance(kind, Type | Derived):
                raise ValueError(
                    f"{self.name}.{name} is {kind!r}. Expected a type, as types.Text()."
                )
        [(commonest, count)] = Counter(map(str.lower, self.columns)).most_common(1) or [("", 0)]
        if count > 1:
            raise ValueError(f"{self.name} has more than one column named {commonest}.")
        if not as_list(self.keys) or not as_list(self.sequence_by):
            raise ValueError(f"{self.name} needs at least one column in keys and in sequence_by.")
        if unknown := set(self.version + as_list(self.audit_columns)) - set(self.columns):
            raise ValueError(f"{self.name} has no column {min(unknown)}: see {list(self.columns)}.")
        if self.columns[first := as_list(self.sequence_by)[0]].optional:
            raise ValueError(f"{self.name}.{first} leads sequence_by, so it cannot be optional.")

    @property
    def version(self) -> list[str]:
        """The columns that tell one version of a row from another."""
        return list(dict.fromkeys(as_list(self.keys) + as_list(self.sequence_by)))

    @property
    def source_columns(self) -> list[str]:
        """What every file must have, as for `read_csv`."""
        return list(dict.fromkeys(self._sources(added_later=False) + as_list(self.also_read)))

    @property
    def later_columns(self) -> list[str]:
        """What older files lack, as for `read_csv`'s `optional`."""
        return self._sources(added_later=True)

    def _sources(self, added_later: bool) -> list[str]:
        sources = [
            name if kind.source is None else kind.source
            for name, kind in self.columns.items()
            if isinstance(kind, Type) and kind.added_later == added_later
        ]
        return [s for s in sources if isinstance(s, str) and s not in (FILE, MALFORMED)]

    def split(self, rows: DataFrame) -> tuple[DataFrame, DataFrame]:
        """The valid rows, typed, and the rejects. It reads and writes no table."""
        checked = self.check(rows)
        return valid_rows(checked), rejected_rows(checked)

    def check(self, rows: DataFrame) -> DataFrame:
        with refusals(f"check {self.name}"):
            checked = check_rows(rows, self.columns, self.rules)
        # From the feed's folder on, so that a file sent again from elsewhere is the same file.
        inside = F.substring_index("file", f"/{self.name}/", -1)
        return checked.withColumn("file", F.concat_ws("/", F.lit(self.name), inside))
