"""The protocol of the query engines: Athena on AWS, and DuckDB on one machine."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from hopline.errors import Problem

if TYPE_CHECKING:
    from sqlglot import Expr

    from hopline.storage.file_table import File

Value = str | int
Rows = list[tuple[Any, ...]]
"""Each cell is text, a whole number, a boolean or None."""

MAX_ROWS = 100_000
"""The most rows in one result."""
MAX_UNDER_WAY = 6
"""The most queries that one caller may have running or waiting to run."""
PICK_UP_SECONDS = 30
"""How long the result of a query that was left pending waits for its caller."""


class Source(NamedTuple):
    """A table as one query sees it: one version, however often the query scans it."""

    columns: Mapping[str, str]
    """Names, and their types in DuckDB's SQL."""
    files: Sequence["File"]


class Query(NamedTuple):
    """One question to the archive's and the catalogue's tables."""

    sql: "Expr"
    """Callers' values appear in it as named placeholders only."""
    values: Mapping[str, Value]
    """With `sql`, they tell one question from another. A repeat that finds newer files picks up the same query."""
    tables: Mapping[str, Source]
    """Each table that it reads, by its name in `sql`."""


class Pending(Exception):
    """The query is still running. Asking the same again picks it up."""


class TooLarge(Problem):
    """A query passed one of its limits, which `limit` names."""

    def __init__(self, limit: str) -> None:
        detail = f"This report needs more than {limit}. Ask for a shorter period, or add a filter."
        super().__init__("query_too_large", detail)


class TooMany(Problem):
    """The caller has as many queries under way as one may have."""

    def __init__(self) -> None:
        detail = f"You have {MAX_UNDER_WAY} queries under way, which is the limit. Try again when one has ended."
        super().__init__("throttled", detail, retry_after=2)


class Queries(Protocol):
    def run(self, query: Query, *, caller: str, wait_seconds: float) -> Rows:
        """Return a query's rows, or raise `Pending` after `wait_seconds`.

        A result is given once, so the next request sees newer clicks. Only one that was left pending is kept,
        for `PICK_UP_SECONDS`.

        A query past its limit of time, memory or bytes is the problem `query_too_large`. A caller with too many
        queries under way is `throttled`, so that others keep their turn.
        """
