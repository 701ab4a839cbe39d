"""Adds up a report's figures from the archive, in one query.

Each row of its result is a section, a name and a count: `country`, `DE`, 12.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from sqlglot import exp

from hopline.archive.schema import DIMENSIONS
from hopline.archive.summaries import QUARTER, QUARTER_OF_ROW
from hopline.catalogue.schema import present_links
from hopline.context import Context
from hopline.model.link import Link
from hopline.reports.asking import Asker, kept_part
from hopline.reports.buckets import Buckets
from hopline.reports.requests import MAX_VALUES
from hopline.reports.scope import Listed, Scope
from hopline.reports.selection import DIALECT, Selection, select
from hopline.storage.queries import Query


@dataclass
class Totals:
    sections: dict[str, Counter[str | None]] = field(default_factory=lambda: defaultdict(Counter))

    def of(self, section: str) -> Counter[str | None]:
        """Return a section's counts, most first. Those without a value are under None.

        The sections are `kind`, `bucket`, `visitors`, `link`, and the breakdowns. `bucket` and `visitors` count by the
        bucket's number. A breakdown holds only its largest values. `tag`, `owner` and `domain` are there only where the
        catalogue selected the links.
        """
        return self.sections[section]

    def add_link(self, link: Link | None, clicks: int) -> None:
        """Count a link's clicks under its tags, owner and domain."""
        self.of("owner")[link.owner if link else None] += clicks
        self.of("domain")[link.domain if link else None] += clicks
        if link:
            self.of("tag").update(dict.fromkeys(link.tags, clicks))


def add_up(context: Context, ask: Asker, scope: Scope, wanted: Mapping[str, str], buckets: Buckets, top: int) -> Totals:
    totals = Totals()
    quarters = [edge // QUARTER for edge in buckets.edges]
    moments = kept_part(context, range(buckets.edges[0], buckets.edges[-1]))
    if not moments or scope == Listed([]):
        return totals
    selection = Selection(context, scope, moments, wanted)
    if _is_campaign(scope):
        selection.share()
    found = Totals()
    for section, name, count in ask(_query(selection, scope, quarters, top)):
        found.of(section)[name] += count
    for section, counts in found.sections.items():
        ordered = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0] or ""))
        totals.of(section).update({name: count for name, count in ordered if count > 0})
    return totals


def _is_campaign(scope: Scope) -> bool:
    if isinstance(scope, Listed):
        return scope.only is None
    return scope.tag is not None


def _query(selection: Selection, scope: Scope, quarters: list[int], top: int) -> Query:
    by_link = selection.rows("SELECT link_id, sum(weight) AS total WHERE kind = 'click' GROUP BY link_id")
    dimensions = list(DIMENSIONS)
    visitors_by_bucket = select(f"SELECT 'visitors', {_bucket_number(quarters)}, sum(total) FROM visitors GROUP BY 2")
    parts = [_by_time(selection, quarters), visitors_by_bucket]
    if isinstance(scope, Listed):
        parts.append(select("SELECT 'link', link_id, total FROM by_link"))
        if scope.only:
            dimensions.append("variant")
    else:
        parts += _by_catalogue(top)
    parts.append(_by_dimension(selection, dimensions))

    ranked = select(
        """SELECT section, name, total, row_number() OVER (PARTITION BY section ORDER BY total DESC, name) AS place
        WHERE total > 0"""
    ).from_(exp.union(*parts, distinct=False, copy=False).subquery("parts", copy=False))
    largest = select(
        f"""SELECT section, name, CAST(total AS BIGINT) AS total
        WHERE place <= {MAX_VALUES} OR name IS NULL OR section IN ('bucket', 'visitors', 'link')"""
    )
    largest = largest.from_(ranked.subquery("ranked", copy=False))
    return selection.query(largest, by_link=by_link, visitors=_visitors(selection))


def _by_time(selection: Selection, quarters: list[int]) -> exp.Select:
    """Count the clicks in each bucket, and the other kinds of visit as a whole."""
    by_quarter = selection.rows(f"SELECT kind, {QUARTER_OF_ROW} AS utc_quarter, sum(weight) AS total GROUP BY 1, 2")
    return select(
        f"""SELECT CASE kind WHEN 'click' THEN 'bucket' ELSE 'kind' END AS section,
            CASE kind WHEN 'click' THEN {_bucket_number(quarters)} ELSE kind END AS name,
            sum(total) AS total
        GROUP BY 1, 2"""
    ).from_(by_quarter.subquery("by_quarter"))


def _bucket_number(quarters: list[int]) -> str:
    """Return the SQL for the number of the bucket that holds `utc_quarter`, as text."""
    return f"CAST(CAST(CASE {' '.join(_bucket_cases(quarters))} END AS BIGINT) AS VARCHAR)"


def _bucket_cases(quarters: list[int]) -> Iterator[str]:
    """Yield a WHEN for each run of equally long buckets, which gives the number of a quarter's bucket."""
    first = 0
    for length, run in groupby(end - start for start, end in pairwise(quarters)):
        after = first + len(list(run))
        yield f"WHEN utc_quarter < {quarters[after]} THEN {first} + floor((utc_quarter - {quarters[first]}) / {length})"
        first = after


def _visitors(selection: Selection) -> exp.Select:
    """Count people once a UTC day, at their first click. A person's hash differs from day to day."""
    people = selection.rows("SELECT min(clicked_at) AS clicked_at WHERE visitor IS NOT NULL GROUP BY visitor")
    by_quarter = select(f"SELECT {QUARTER_OF_ROW} AS utc_quarter, count(*) AS total GROUP BY 1")
    return by_quarter.from_(people.subquery("people"))


def _by_dimension(selection: Selection, dimensions: list[str]) -> exp.Select:
    section = " ".join(f"WHEN grouping({column}) = 0 THEN '{column}'" for column in dimensions)
    sets = ", ".join(f"({column})" for column in dimensions)
    return selection.rows(
        f"""SELECT CASE {section} END, coalesce({", ".join(dimensions)}), sum(weight)
        WHERE kind = 'click' GROUP BY GROUPING SETS ({sets})"""
    )


def _by_catalogue(top: int) -> list[exp.Select]:
    """Find the top links, and count by what the catalogue says of each link. One that it lacks has no owner."""
    best = select(f"SELECT link_id, total FROM by_link ORDER BY total DESC, link_id LIMIT {top}")
    by_owner_and_domain = select(
        """SELECT CASE grouping(owner) WHEN 0 THEN 'owner' ELSE 'domain' END, coalesce(owner, domain), sum(total)
        FROM by_link GROUP BY GROUPING SETS ((owner), (domain))"""
    )
    by_tag = select("SELECT 'tag', tag, sum(total) FROM by_link GROUP BY tag")
    links = present_links().subquery("links")
    return [
        select("SELECT 'link', link_id, total").from_(best.subquery("best")),
        by_owner_and_domain.join(links.copy(), on="links.id = link_id", join_type="left"),
        by_tag.join(links, on="links.id = link_id").join("CROSS JOIN UNNEST(tags) AS tagged (tag)", dialect=DIALECT),
    ]
