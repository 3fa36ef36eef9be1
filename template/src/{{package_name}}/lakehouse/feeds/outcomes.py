"""What becomes of checked rows, which have `row`, `file`, `text` and `reasons`. All pure."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from ...transforms.versions import sortable

CONTRADICTION = "contradicts another row with the same id and time"
# With these, a second run finds each reject again, whatever its reason has become.
REJECT_KEYS = ["file", "text", "copy"]


def valid_rows(checked: DataFrame) -> DataFrame:
    return checked.where(_is_valid()).select("row.*")


def rejected_rows(checked: DataFrame) -> DataFrame:
    """`copy` numbers a file's identical rows."""
    copy = F.row_number().over(Window.partitionBy("file", "text").orderBy("reasons"))
    reason = F.array_join("reasons", "; ")
    rejects = checked.where(~_is_valid())
    return rejects.select("file", "text", reason.alias("reason"), copy.alias("copy"))


def reject_contradictions(
    checked: DataFrame, stored: DataFrame | None, version: list[str], audit: list[str]
) -> DataFrame:
    """Reject valid rows that share their `version` with a different row, stored or new."""
    rows = checked
    if stored is not None:
        rivals = same_versions(stored, valid_rows(checked), version)
        # A stored row has no file, by which it is dropped again below.
        as_checked = rivals.select(F.struct("*").alias("row"), F.array().alias("reasons"))
        rows = checked.unionByName(as_checked, allowMissingColumns=True)
    compared = [field for field in checked.select("row.*").schema if field.name not in audit]
    values = [sortable(F.col("row")[field.name], field.dataType) for field in compared]
    content = F.when(_is_valid(), F.struct(*values))
    same_version = Window.partitionBy(*[F.col("row")[name] for name in version])
    disagree = F.min(content).over(same_version) != F.max(content).over(same_version)
    reasons = F.when(_is_valid() & disagree, F.array(F.lit(CONTRADICTION))).otherwise(
        F.col("reasons")
    )
    return rows.withColumn("reasons", reasons).where(F.col("file").isNotNull())


def contradicted_rows(checked: DataFrame) -> DataFrame:
    return checked.where(F.array_contains("reasons", CONTRADICTION)).select("row.*")


def unopposed(checked: DataFrame, rejects: DataFrame) -> DataFrame:
    """The valid rows that were once rejected for contradicting another."""
    contradictions = rejects.where(F.col("reason") == CONTRADICTION)
    return checked.where(_is_valid()).join(contradictions, ["file", "text"], "left_semi")


def same_versions(rows: DataFrame, others: DataFrame, version: list[str]) -> DataFrame:
    """Those of `rows` whose version one of `others` has too."""
    left, right = _side_by_side(rows, others)
    return left.join(right, _equal(version), "left_semi").select("this.*")


def set_back(
    stored: DataFrame, rebuilt: DataFrame, keys: list[str], sequence: list[str]
) -> DataFrame:
    """The stored rows that `rebuilt` lacks, or has only in an older version."""
    left, right = _side_by_side(stored, rebuilt)
    was, now = (F.struct(*[F.col(side)[n].alias(n) for n in sequence]) for side in ("this", "that"))
    return left.join(right, [*_equal(keys), now >= was], "left_anti").select("this.*")


def count_outcomes(checked: DataFrame, keys: list[str]) -> DataFrame:
    """One row. Of a key's valid rows, one is accepted and the others are superseded."""
    valid_key = F.when(_is_valid(), F.struct(*[F.col("row")[key] for key in keys]))
    return checked.agg(
        F.count("*").alias("read"),
        F.count_distinct(valid_key).alias("accepted"),
        (F.count(valid_key) - F.count_distinct(valid_key)).alias("superseded"),
        F.count_if(~_is_valid()).alias("rejected"),
    )


def failing_files(checked: DataFrame, max_rejected: float) -> DataFrame:
    """Files with more than this share of bad rows. A contradiction is no one file's fault."""
    first_reason = F.get("reasons", 0)
    failure = F.when(first_reason != CONTRADICTION, first_reason)
    per_reason = checked.groupBy("file", failure.alias("reason")).agg(F.count("*").alias("rows"))
    failed = F.when(F.col("reason").isNotNull(), F.col("rows"))
    per_file = per_reason.groupBy("file").agg(
        F.sum("rows").alias("rows"),
        F.sum(failed).alias("failed"),
        F.max(F.struct(failed, "reason"))["reason"].alias("commonest_reason"),
    )
    return per_file.where(F.col("failed") / F.col("rows") > max_rejected)


def _is_valid() -> Column:
    return F.size("reasons") == 0


def _side_by_side(this: DataFrame, that: DataFrame) -> tuple[DataFrame, DataFrame]:
    return this.select(F.struct("*").alias("this")), that.select(F.struct("*").alias("that"))


def _equal(names: list[str]) -> list[Column]:
    return [F.col("this")[name].eqNullSafe(F.col("that")[name]) for name in names]
