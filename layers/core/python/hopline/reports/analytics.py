"""Reports the clicks of one link, of a campaign, or of all that a caller may read.

The click table answers for one link or a small campaign, and the archive adds the figures that the table lacks. Any
other report comes from the archive alone.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from hopline import resources
from hopline.access.caller import Caller
from hopline.clicks import report as click_table
from hopline.clicks.buckets import Buckets, ReportQuery
from hopline.clock import to_datetime
from hopline.context import Context
from hopline.errors import Problem
from hopline.links.site import Site
from hopline.reports import breakdowns
from hopline.reports.asking import WAIT_SECONDS, Asker
from hopline.reports.pickups import freshness_at_first_request, present_freshness
from hopline.reports.requests import UTM, AnalyticsQuery
from hopline.reports.scope import Listed, Scope, present_links, scope_of, shows_contents, variant_names
from hopline.storage.queries import Pending

if TYPE_CHECKING:
    from hopline.reports.totals import Totals

OPTIONAL_WAIT_SECONDS = 5
"""How long a report from the click table waits for the archive's part of it."""

_OF_THE_TABLE = {"tag", *ReportQuery.model_fields}
_OF_THE_LAYOUT = {"top", "format"}
_BASIC_DIMENSIONS = ("country", "device", "browser", "os", "referrer")


def link_report(context: Context, caller: Caller, site: Site, link_id: str, query: ReportQuery) -> resources.Report:
    """Report one link. It never raises `Pending`."""
    of_link = AnalyticsQuery.model_construct(link=link_id, **dict(query))
    scope = scope_of(context, caller, site, of_link)
    assert isinstance(scope, Listed)
    return _Reporter(context, caller, site, scope, of_link, present_freshness(context)).without_waiting(scope)


def report(context: Context, caller: Caller, site: Site, query: AnalyticsQuery) -> resources.Report:
    """Report the links and clicks that the filters select, or raise `Pending`."""
    scope = scope_of(context, caller, site, query)
    given = query.model_fields_set
    if isinstance(scope, Listed) and given <= _OF_THE_TABLE:
        return _Reporter(context, caller, site, scope, query, present_freshness(context)).without_waiting(scope)

    with freshness_at_first_request(context, caller, query) as fresh_as_of:
        reporter = _Reporter(context, caller, site, scope, query, fresh_as_of)
        totals = reporter.totals(Asker(context, caller, WAIT_SECONDS))
    if isinstance(scope, Listed) and given <= _OF_THE_TABLE | _OF_THE_LAYOUT:  # so that CSV has the figures of JSON
        basic = reporter.from_table(scope)
        if "top" in given:
            basic = reporter.with_details(basic, totals)
    else:
        basic = reporter.from_archive(totals)
    return reporter.completed(basic, totals)


@dataclass
class _Reporter:
    context: Context
    caller: Caller
    site: Site
    scope: Scope
    query: AnalyticsQuery
    fresh_as_of: datetime | None

    @cached_property
    def _buckets(self) -> Buckets:
        return click_table.buckets_of(self.context, self.query)

    def without_waiting(self, scope: Listed) -> resources.Report:
        """Report from the click table. The archive's figures are null if it is late or fails."""
        basic = self.from_table(scope)
        if self.context.queries is None:
            return basic
        try:
            ask = Asker(self.context, self.caller, OPTIONAL_WAIT_SECONDS, reads=0)
            return self.completed(basic, self.totals(ask))
        except Pending:
            return basic
        except Exception as error:
            if not (isinstance(error, Problem) and error.code == "throttled"):
                self.context.telemetry.failure("A report lacks the archive's figures", error)
            return basic

    def totals(self, ask: Asker) -> "Totals":
        from hopline.reports.totals import add_up  # it loads sqlglot, which no other route needs

        return add_up(self.context, ask, self.scope, self.query.dimensions(), self._buckets, self.query.top)

    def from_table(self, scope: Listed) -> resources.Report:
        return self._basic(click_table.report(self.context, scope.link_ids, self.query, self._buckets))

    def from_archive(self, totals: "Totals") -> resources.Report:
        series = [totals.of("bucket")[str(number)] for number in range(len(self._buckets.edges) - 1)]
        clicks = sum(series)
        by = {name: breakdowns.of_dimension(totals.of(name), clicks) for name in _BASIC_DIMENSIONS}
        by["variant"] = breakdowns.with_value(totals.of("variant"))
        kinds = totals.of("kind")
        return self._basic(click_table.Report(clicks, kinds["bot"], kinds["refused"], series, by))

    def with_details(self, basic: resources.Report, totals: "Totals") -> resources.Report:
        """Add the breakdowns that the click table does not keep by country and device."""
        if not (self.query.country or self.query.device):
            return basic
        clicks = totals.of("bucket").total()
        by = {name: breakdowns.of_dimension(totals.of(name), clicks) for name in ("browser", "os", "referrer")}
        return basic.model_copy(update={"by": basic.by.model_copy(update=by)})

    def completed(self, basic: resources.Report, totals: "Totals") -> resources.Report:
        """Add the figures that only the archive has."""
        clicks = totals.of("bucket").total()
        top = self._describe_links(totals)
        domains = Counter[str | None]()
        for domain, count in totals.of("domain").items():
            domains[None if domain is None else self.site.host_of(domain)] += count
        by = {
            "tag": breakdowns.most_first(breakdowns.with_value(totals.of("tag")))
            if shows_contents(self.caller)
            else {},
            "owner": breakdowns.of_dimension(totals.of("owner"), clicks),
            "domain": breakdowns.of_dimension(domains, clicks),
            "source": breakdowns.of_dimension(totals.of("source"), clicks),
        }
        for name in UTM:
            by[name] = breakdowns.of_utm(totals.of(name), clicks, earlier_clicks=totals.of("source")[None])
        visitors = totals.of("visitors")
        series = [
            bucket.model_copy(update={"visitors": visitors[str(number)]}) for number, bucket in enumerate(basic.series)
        ]
        added = {"visitors": visitors.total(), "series": series, "top": top, "by": basic.by.model_copy(update=by)}
        return basic.model_copy(update=added)

    def _describe_links(self, totals: "Totals") -> list[resources.TopLink]:
        """Return the top links. Where the table listed the links, also count them by tag, owner and domain."""
        clicks_of = breakdowns.with_value(totals.of("link"))
        top = []
        for link_id, link in present_links(self.context, self.caller, clicks_of):
            clicks = clicks_of[link_id]
            short_url = self.site.short_url(link) if link else None
            title = link.title if link and shows_contents(self.caller) else None
            top.append(resources.TopLink(id=link_id, short_url=short_url, title=title, clicks=clicks))
            if isinstance(self.scope, Listed):
                totals.add_link(link, clicks)
        return top[: self.query.top]

    def _basic(self, found: click_table.Report) -> resources.Report:
        starts = map(to_datetime, self._buckets.edges)
        series = zip(starts, found.series, strict=False)
        return resources.Report(
            clicks=found.clicks,
            bots=found.bots,
            refused=found.refused,
            series=[resources.Bucket(start=start, clicks=clicks) for start, clicks in series],
            by=resources.Breakdowns(**found.by | {"variant": self._variants(found.by["variant"])}),
            fresh_as_of=self.fresh_as_of,
        )

    def _variants(self, counts: Mapping[str, int]) -> dict[str, int]:
        """Name the variants of a single link. A report of several links has none."""
        if not counts or not isinstance(self.scope, Listed) or not self.scope.only:
            return {}
        return breakdowns.of_variants(counts, variant_names(self.context, self.caller, self.scope.only))
