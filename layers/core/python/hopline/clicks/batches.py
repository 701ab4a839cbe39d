"""The Parquet objects in which visits wait between ingest and the fold."""

import secrets
from collections.abc import Sequence

from hopline.archive import writing
from hopline.archive.schema import Row
from hopline.clock import sortable
from hopline.context import Context
from hopline.storage import parquet

PREFIX = "batches/"


def write(context: Context, rows: Sequence[Row]) -> None:
    """Store rows for the fold. A repeated batch gets a new key, and the fold drops its rows."""
    if not rows:
        return
    key = f"{PREFIX}{sortable(context.clock())}-{secrets.token_hex(8)}-{len(rows)}.parquet"
    with parquet.workspace(context.objects) as workspace:
        writing.load(workspace, "batch", rows)
        context.objects.put(key, workspace.to_file("FROM batch"))


def rows_in(key: str) -> int:
    return int(key.removesuffix(".parquet").rpartition("-")[2])
