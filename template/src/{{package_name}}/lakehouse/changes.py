"""Which of a batch's rows beat the stored ones. Given any other, a MERGE rewrites its file."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DateType, NumericType, TimestampNTZType, TimestampType

from ..transforms.versions import column, comparable, latest_per_key, misordered, type_of


@dataclass(frozen=True)
class Rule:
    keys: list[str]
    sequence: list[str]
    audit: list[str]
    replace_ties: bool


def find_changes(source: DataFrame, stored: DataFrame, rule: Rule) -> DataFrame | None:
    """None if there are none: even an empty MERGE leaves a file, and may commit on Databricks."""
    stored = source.limit(0).unionByName(stored, allowMissingColumns=True)  # New columns are NULL.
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
    """`latest_per_key` with the stored row as one more version, less the keys where that wins."""
    names, first = source.columns, rule.sequence[0]
    audit = {name.lower() for name in rule.audit} - {n.lower() for n in rule.keys + rule.sequence}
    compared = [name for name in names if name.lower() not in audit]

    def old(name: str) -> str:
        return f"__old_{name}"

    # Each sent row beside its stored one. The semi join spares a small batch a large shuffle.
    stored = stored.select([column(name).alias(old(name)) for name in names])
    same_key = [column(key).eqNullSafe(column(old(key))) for key in rule.keys]
    pairs = source.join(stored.join(source, same_key, "left_semi"), same_key, "left")

    has_stored = column(old(first)).isNotNull()
    equal = [comparable(pairs, name).eqNullSafe(comparable(pairs, old(name))) for name in compared]
    is_same = F.least(has_stored, *equal)  # An AND that does not nest once for each column.
    sent_at = F.struct(*[column(name).alias(name) for name in rule.sequence])
    kept_at = F.struct(*[column(old(name)).alias(name) for name in rule.sequence])
    # A row with no sequence, or a doubtful one, goes on to be refused.
    is_doubtful = misordered(source, rule.sequence, sent_at, kept_at).eqNullSafe(True)
    is_stale = (sent_at < kept_at) & column(first).isNotNull() & ~is_doubtful
    if rule.replace_ties:  # The stored row cannot tie, but a copy of it in the batch still can.
        is_settled, has_rival = is_stale, has_stored & (sent_at != kept_at)
    else:  # A join settles most rows of a replay far more cheaply than the window would.
        is_settled, has_rival = is_stale | is_same, has_stored

    def version(values: list[Column], sent: bool) -> Column:
        named = [value.alias(name) for value, name in zip(values, names, strict=True)]
        return F.struct(*named, F.lit(sent).alias("__sent"), is_same.alias("__same"))

    sent, kept = [column(name) for name in names], [column(old(name)) for name in names]
    both = F.array(version(sent, True), F.when(has_rival, version(kept, False)))
    versions = pairs.where(~is_settled).select(F.inline(F.array_compact(both)))
    latest = latest_per_key(versions, rule.keys, rule.sequence, [*rule.audit, "__sent", "__same"])
    return latest.where("__sent and not __same").drop("__sent", "__same")
