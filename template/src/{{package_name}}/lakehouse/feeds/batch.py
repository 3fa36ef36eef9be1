"""One feed's rows on their way into its table: checked and counted first, and only then written."""

from collections.abc import Iterator

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from ...transforms.versions import as_list, column, key_text, latest_per_key
from ..errors import InputError, refusals
from ..startup import materialize
from ..storage import Table
from ..writing import (
    Definition,
    Match,
    check_rule,
    dotted,
    find_definition,
    overwrite,
    reshape,
    upsert,
)
from . import outcomes
from .feed import Feed


class Batch:
    """Making one refuses whatever would do harm, and changes nothing."""

    def __init__(self, feed: Feed, rows: DataFrame, table: Table, full_refresh: bool) -> None:
        self.feed, self.table, self.full_refresh = feed, table, full_refresh
        self.keys, self.sequence = as_list(feed.keys), as_list(feed.sequence_by)
        checked = feed.check(rows)
        with refusals(f"load {feed.name}"):
            self.shape = outcomes.valid_rows(checked).schema
            check_rule(outcomes.valid_rows(checked), self.keys, self.sequence, feed.text_order)
            self.stored = find_definition(rows.sparkSession, table)
            rivals = None if full_refresh else self._stored_rows()
            audit = as_list(feed.audit_columns)
            self.checked = materialize(
                outcomes.reject_contradictions(checked, rivals, feed.version, audit)
            )
            self.counts = outcomes.count_outcomes(self.checked, self.keys).collect()[0].asDict()
        self.rejects = outcomes.rejected_rows(self.checked)

    def _stored_rows(self) -> DataFrame | None:
        if self.stored is None:
            return None
        match = Match(self.shape, self.stored)
        if differing := match.added + match.lacking + [misfit.path for misfit in match.misfits]:
            raise InputError(
                f"the feed and its table, {self.table}, differ in {dotted(differing)}.\n"
                "ALTER the table to match, or rebuild it with full_refresh (--full-refresh)."
            )
        return reshape(_unpadded(self.stored), self.shape)

    def check_share_of_rejects(self, max_rejected: float) -> None:
        if not self.counts["rejected"]:
            return
        if worst := outcomes.failing_files(self.checked, max_rejected).orderBy("file").first():
            raise InputError(
                f"{worst.failed} of {worst.rows} rows in {worst.file} fail,"
                f" most often because: {worst.commonest_reason}.\n"
                f"Fix the file, or raise max_rejected (--max-rejected) from {max_rejected}."
                " Nothing was written."
            )

    def check_nothing_is_lost(self, stored_rejects: DataFrame | None) -> None:
        with refusals(f"rebuild {self.feed.name}"):
            if self.stored and (loss := next(self._losses(self.stored, stored_rejects), None)):
                raise InputError(
                    f"{loss}\n"
                    "To go ahead all the same, add allow_loss (--allow-loss). Nothing was written."
                )

    def _losses(self, stored: Definition, stored_rejects: DataFrame | None) -> Iterator[str]:
        if name := self._incomparable(stored):
            yield f"its table has no {name} of the feed's type, to tell what would be lost."
        declared = [name.lower() for name in self.shape.names]
        for name in stored.schema.names:
            is_dropped = name.lower() not in declared and name not in stored.generated
            if is_dropped and stored.rows.where(column(name).isNotNull()).first():
                yield f"the feed has no column {name}, so the table's values in it would be lost."
        lost = outcomes.set_back(_unpadded(stored), self._rebuilt(), self.keys, self.sequence)
        if found := lost.select(key_text(self.keys)).first():
            yield (
                f"the stored row of {found[0]} would be lost or rolled back.\n"
                "A full refresh needs every file since the first run, with that row valid."
            )
        if stored_rejects and (found := outcomes.unopposed(self.checked, stored_rejects).first()):
            yield f"{found.text} in {found.file} contradicted a row that no file now has."

    def _incomparable(self, stored: Definition) -> str | None:
        """A key or sequence column that the table lacks, or has with another type."""
        match = Match(self.shape, stored)
        changed = {path[0].lower() for path in match.added + [m.path for m in match.misfits]}
        return next((name for name in self.feed.version if name.lower() in changed), None)

    def _rebuilt(self) -> DataFrame:
        feed, rows = self.feed, outcomes.valid_rows(self.checked)
        if self.stored and not self._incomparable(self.stored):
            # What the files cannot settle stays as it is stored.
            unsettled = outcomes.contradicted_rows(self.checked)
            kept = outcomes.same_versions(_unpadded(self.stored), unsettled, feed.version)
            rows = rows.union(reshape(kept, self.shape))
        return latest_per_key(
            rows, self.keys, self.sequence, feed.audit_columns, text_order=feed.text_order
        )

    def write(self) -> dict[str, int]:
        """The counts, with those of the write."""
        if self.full_refresh:
            overwrite(self._rebuilt(), self.table)
            return self.counts | {"inserted": self.counts["accepted"], "updated": 0}
        result = upsert(
            outcomes.valid_rows(self.checked),
            self.table,
            keys=self.keys,
            sequence_by=self.sequence,
            audit_columns=self.feed.audit_columns,
            text_order=self.feed.text_order,
        )
        return self.counts | {"inserted": result.inserted, "updated": result.updated}


def _unpadded(stored: Definition) -> DataFrame:
    """A feed's text is trimmed, and a table pads its CHAR columns."""
    names = stored.schema.names
    values = [F.rtrim(column(name)) if stored.is_char(name) else column(name) for name in names]
    return stored.rows.select(values).toDF(*names)
