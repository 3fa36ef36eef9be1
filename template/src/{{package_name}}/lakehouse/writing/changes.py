"""Which of a batch's rows beat the stored ones. Given any other, a MERGE rewrites its file."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DateType, NumericType, TimestampNTZType, TimestampType

from ...transforms.versions import column, latest_per_key, sortable, type_of


@dataclass(frozen=True)
class Rule:
    keys: list[str]
    sequence: list[str]
    audit: list[str]
    replace_ties: bool

    def latest(self, rows: DataFrame, *not_compared: str) -> DataFrame:
        """`upsert` has already refused text in the sequence, unless its order is meant."""
        audit = [*self.audit, *not_compared]
        return latest_per_key(rows, self.keys, self.sequence, audit, text_order=True)

    def compared(self, names: list[str]) -> list[str]:
        audit = set(map(str.lower, self.audit)) - set(map(str.lower, self.keys + self.sequence))
        return [name for name in names if name.lower() not in audit]


def find_changes(source: DataFrame, stored: DataFrame, rule: Rule) -> DataFrame | None:
    """None if there are none: even an empty MERGE leaves a file, and may commit on Databricks.

    Both frames have the same columns.
    """
    time = column(rule.sequence[0])
    kind = type_of(source, rule.sequence[0])
    if isinstance(kind, NumericType | DateType | TimestampType | TimestampNTZType):
        # Most batches are newer than most stored rows, and Delta then skips those rows' files.
        # As text, a time stays out of Python's zone. A repeated hour reads as the earlier one.
        bounds = source.agg(F.min(time).cast("string"), F.max(time).cast("string")).collect()[0]
        oldest, newest = (F.lit(bound).cast(kind) for bound in bounds)
        stored = stored.where(time >= oldest)
        if bounds[1] is not None and stored.where(time >= newest).isEmpty():
            return _winners(source, stored, rule)  # The newest row is one, so skip the count.
    winners = _winners(source, stored, rule)
    return winners if winners.count() else None


def _winners(source: DataFrame, stored: DataFrame, rule: Rule) -> DataFrame:
    """The sent rows that are the latest of their keys, with the stored row as one more version.

    Against a stored (time 5, "a"):
        (4, "z") is stale and (5, "a") is the same, so both are dropped at once;
        (6, "b") meets the stored row in `latest_per_key`, and wins;
        (5, "b") meets it too, and is refused as a tie.
    """
    names, first = source.columns, rule.sequence[0]
    pairs = _beside_stored(source, stored, rule.keys)

    has_stored = column(_old(first)).isNotNull()
    kinds = {field.name: field.dataType for field in source.schema}
    equal = [
        sortable(column(name), kinds[name]).eqNullSafe(sortable(column(_old(name)), kinds[name]))
        for name in rule.compared(names)
    ]
    is_same = F.least(has_stored, *equal)  # An AND that does not nest once for each column.
    sent_at = F.struct(*[column(name).alias(name) for name in rule.sequence])
    kept_at = F.struct(*[column(_old(name)).alias(name) for name in rule.sequence])
    # A row with no sequence is not stale: it goes on to be refused.
    is_stale = (sent_at < kept_at) & column(first).isNotNull()
    if rule.replace_ties:  # The stored row cannot tie, but a copy of it in the batch still can.
        is_dropped, meets_stored = is_stale, has_stored & (sent_at != kept_at)
    else:  # The join drops most rows of a replay far more cheaply than the window would.
        is_dropped, meets_stored = is_stale | is_same, has_stored

    def version(values: list[Column], is_sent: bool) -> Column:
        named = [value.alias(name) for value, name in zip(values, names, strict=True)]
        return F.struct(*named, F.lit(is_sent).alias("__is_sent"), is_same.alias("__is_same"))

    sent = version([column(name) for name in names], is_sent=True)
    kept = version([column(_old(name)) for name in names], is_sent=False)
    one_or_both = F.array_compact(F.array(sent, F.when(meets_stored, kept)))
    versions = pairs.where(~is_dropped).select(F.inline(one_or_both))
    latest = rule.latest(versions, "__is_sent", "__is_same")
    return latest.where("__is_sent and not __is_same").drop("__is_sent", "__is_same")


def _beside_stored(source: DataFrame, stored: DataFrame, keys: list[str]) -> DataFrame:
    """Each sent row, with the stored row of its key in columns named by `_old`."""
    stored = stored.select([column(name).alias(_old(name)) for name in stored.columns])
    same_key = [column(key).eqNullSafe(column(_old(key))) for key in keys]
    # The semi join spares a small batch a shuffle of the whole table.
    return source.join(stored.join(source, same_key, "left_semi"), same_key, "left")


def replaced_rows(changes: DataFrame, stored: DataFrame, keys: list[str]) -> DataFrame:
    changed_keys = changes.select([column(key).alias(_old(key)) for key in keys])
    same_key = [column(key).eqNullSafe(column(_old(key))) for key in keys]
    return stored.join(changed_keys, same_key, "left_semi")


def _old(name: str) -> str:
    return f"__old_{name}"
