"""Builds the part of the SQL that every report shares: which rows of the archive it reads.

SQL is written in DuckDB's dialect, and keeps to what Trino has too. A caller's text is only ever a bound value.
"""

from collections.abc import Mapping

from sqlglot import exp

from hopline.archive import files, schema
from hopline.catalogue import files as catalogue_files
from hopline.catalogue import schema as catalogue
from hopline.catalogue.schema import present_links
from hopline.clock import DAY, to_datetime
from hopline.context import Context
from hopline.reports.requests import NONE, UTM
from hopline.reports.scope import Listed, Matching, Scope
from hopline.storage.queries import Pending, Query, Source, Value

DIALECT = "duckdb"

_SHARED = "visits"


def select(sql: str) -> exp.Select:
    return exp.maybe_parse(sql, into=exp.Select, dialect=DIALECT)


def since_epoch(unit: str) -> str:
    """Return the SQL for a row's time in whole units. It does not depend on the engine's time zone."""
    return f"date_diff('{unit}', TIMESTAMP '1970-01-01 00:00:00', clicked_at)"


def clicks_of(context: Context, days: range) -> Source:
    manifests = files.snapshot(context, days).values()
    return Source(schema.COLUMNS, [file for manifest in manifests for file in manifest.files])


class Selection:
    """The rows of some links in a range of moments, which is not empty, that have the wanted values."""

    def __init__(self, context: Context, scope: Scope, moments: range, wanted: Mapping[str, str]) -> None:
        self._context = context
        self._values: dict[str, Value] = {}
        self._shared: exp.Select | None = None
        self._days = range(moments.start // DAY, (moments.stop - 1) // DAY + 1)
        self._conditions: list[str | exp.Expr] = [*self._during(moments)]
        self._conditions += (self._has(column, value) for column, value in wanted.items())
        if isinstance(scope, Listed):
            placeholders = [self.bind(f"link_{place}", link_id) for place, link_id in enumerate(scope.link_ids)]
            self._conditions.append(f"link_id IN ({', '.join(placeholders)})")
        elif scope != Matching(None, None, None):
            self._conditions.append(exp.column("link_id").isin(query=self._matching(scope)))

    def bind(self, name: str, value: Value) -> str:
        """Keep a value for the query, and return its placeholder."""
        self._values[name] = value
        return f"${name}"

    def bind_moment(self, name: str, moment: int) -> str:
        """Bind the first whole millisecond from this moment on, since the archive keeps nothing finer."""
        rounded = to_datetime(moment + 999).replace(tzinfo=None)
        return f"CAST({self.bind(name, rounded.isoformat(' ', 'milliseconds'))} AS TIMESTAMP)"

    def share(self) -> None:
        """Have the parts of the query share one copy of the rows. DuckDB keeps it, so it suits few rows out of many."""
        self._shared = self.rows(f"SELECT {', '.join(column for column in schema.COLUMNS if column != 'id')}")

    def rows(self, sql: str) -> exp.Select:
        """Make a SELECT that has no FROM read these rows."""
        if self._shared:
            return select(sql).from_(_SHARED, copy=False)
        return select(sql).from_(schema.TABLE, copy=False).where(*self._conditions, dialect=DIALECT)

    def query(self, sql: exp.Select, **tables: exp.Select) -> Query:
        """Finish a query. `tables` are further ones that it names."""
        if self._shared:
            tables = {_SHARED: self._shared} | tables
        for name, table in tables.items():
            sql = sql.with_(name, table, copy=False)
        sources = {schema.TABLE: clicks_of(self._context, self._days)}
        if any(table.name == catalogue.TABLE for table in sql.find_all(exp.Table)):
            listed = catalogue_files.snapshot(self._context)
            if listed is None and sources[schema.TABLE].files:
                raise Pending
            sources[catalogue.TABLE] = Source(catalogue.COLUMNS, listed or [])
        return Query(sql, self._values, sources)

    def _during(self, moments: range) -> list[str]:
        self.bind("first_day", self._days[0])
        self.bind("last_day", self._days[-1])
        conditions = []
        # Whole days need no look at the time, which is among the largest columns.
        if moments.start % DAY:
            conditions.append(f"clicked_at >= {self.bind_moment('range_start', moments.start)}")
        if moments.stop % DAY:
            conditions.append(f"clicked_at < {self.bind_moment('range_end', moments.stop)}")
        return conditions

    def _has(self, column: str, value: str) -> str:
        condition = f"{column} = {self.bind(column, value)}"
        if column in UTM and value == NONE:  # a count from before the archive has no source, and unknown parameters
            return f"{condition} OR ({column} IS NULL AND source IS NOT NULL)"
        return condition

    def _matching(self, scope: Matching) -> exp.Select:
        conditions = []
        if scope.owner is not None:
            conditions.append(f"owner = {self.bind('owner', scope.owner)}")
        if scope.domain is not None:
            conditions.append(f"domain = {self.bind('domain', scope.domain)}")
        if scope.tag is not None:
            conditions.append(f"array_contains(tags, {self.bind('tag', scope.tag)})")
        return select("SELECT id").from_(present_links().subquery("links")).where(*conditions, dialect=DIALECT)
