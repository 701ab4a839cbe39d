"""Keeps the sums of each closed day, so that a report without filters need not read its rows again."""

from hopline.archive import files
from hopline.archive.files import Span
from hopline.archive.schema import DIMENSIONS
from hopline.clock import HOUR
from hopline.context import Context
from hopline.storage import parquet

TABLE = "summaries"
COLUMNS = {"section": "VARCHAR", "name": "VARCHAR", "utc_quarter": "BIGINT", "total": "BIGINT"}

QUARTER = HOUR // 4
"""Every zone's hours and days start at a multiple of this."""
QUARTER_OF_ROW = "CAST(floor(date_diff('minute', TIMESTAMP '1970-01-01 00:00:00', clicked_at) / 15) AS BIGINT)"

MAX_ROWS = 10_000_000
"""A larger day is not summarised, since one function would have to download all of it."""

_SUMS = " UNION ALL ".join(
    f"SELECT '{name}' AS section, {name} AS name, sum(weight)::BIGINT AS total FROM day WHERE kind = 'click' GROUP BY 2"
    for name in DIMENSIONS
)


def folder(day: int) -> str:
    return f"{files.SUMMARIES}day={files.day_text(day)}/"


def update(context: Context, day: int) -> None:
    """Make a day's summary, unless it has one or is too large."""
    table = files.table(context, day)
    manifest = table.read()
    if manifest.summary or not manifest.files or Span.of_all(manifest.files).rows > MAX_ROWS:
        return
    with parquet.workspace(context.objects) as workspace:
        workspace.view("day", manifest.files)
        summary = table.save(workspace, ["summary"], _SUMS, folder=folder(day))
    table.summarise(manifest.files, summary)
