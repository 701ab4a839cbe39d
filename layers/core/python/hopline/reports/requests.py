"""The parameters of reports and of the list of single clicks."""

from typing import Annotated, Literal

from pydantic import Field

from hopline.archive.schema import DIMENSIONS, Kind, Source
from hopline.clicks.dimensions import UNKNOWN, Device
from hopline.model.fields import Owner, Prose, Tag
from hopline.reports.buckets import BucketQuery, RangeQuery

DEFAULT_TOP = 20
MAX_TOP = 1000
MAX_PAGE = 1000
MAX_VALUES = 250
"""How many values a breakdown names."""

NONE = "none"
"""Stands for a UTM parameter that the address did not have."""
UTM = ("utm_source", "utm_medium", "utm_campaign")
"""The archive's columns that are both a filter and a breakdown."""

_Text = Annotated[Prose, Field(min_length=1)]


class _FiltersBesideLink(RangeQuery):
    tag: Tag | None = None
    owner: Owner | None = None
    domain: _Text | None = Field(None, description="The host of a short URL.")
    country: Annotated[str, Field(pattern="^([A-Za-z]{2}|unknown)$")] | None = None
    device: Device | None = None
    browser: _Text | None = None
    os: _Text | None = None
    referrer: _Text | None = Field(None, description="A host, `direct` or `other`.")
    source: Source | None = None
    utm_source: _Text | None = None
    utm_medium: _Text | None = None
    utm_campaign: _Text | None = None

    def dimensions(self) -> dict[str, str]:
        """Return the filters on the visit itself, spelt as the archive spells them."""
        wanted = {name: getattr(self, name) for name in DIMENSIONS if getattr(self, name)}
        if self.country and self.country != UNKNOWN:
            wanted["country"] = self.country.upper()
        if self.referrer:
            wanted["referrer"] = self.referrer.lower().removeprefix("www.")
        return wanted


class Filters(_FiltersBesideLink):
    link: Annotated[str, Field(min_length=1)] | None = Field(None, description="A link's id.")


class LinkAnalyticsQuery(_FiltersBesideLink, BucketQuery):
    top: int = Field(DEFAULT_TOP, ge=0, le=MAX_TOP, description="How many of the most clicked links to list.")
    format: Literal["json", "csv"] = "json"


class AnalyticsQuery(Filters, LinkAnalyticsQuery):
    pass


class ClickQuery(Filters):
    kind: Kind = "click"
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(None, description="`next_cursor` of the page before.")
