"""Adds one window's rows to the click table, so that adding them again changes nothing.

Windows come one after another, and every write is conditional on the window that its item had. So a conflict means
that another attempt at this window has made that very write. A link's head is written after its other items.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter

from hopline.clicks import ledger
from hopline.clicks.dimensions import OTHER
from hopline.clicks.tally import DETAILS, OUTCOMES, Counts, Tally
from hopline.clock import HOUR, SECOND
from hopline.context import Context
from hopline.errors import Damaged, Unavailable
from hopline.storage.parquet import Workspace
from hopline.storage.schema import CLICKS
from hopline.storage.store import ABSENT, Item, Key, Put

LINKS_AT_ONCE = 2000
MAX_VALUES = 5000
"""The most values of one dimension that a link's hour gathers in a window, before the largest are chosen."""
_ROWS_AT_ONCE = 10_000


@dataclass(slots=True)
class _Visits:
    """One link's visits in the window."""

    link_id: str
    by_hour: dict[int, Tally] = field(default_factory=lambda: defaultdict(Tally))
    clicks: int = 0
    last_clicked_at: int = 0
    last_visited_at: int = 0


def add(context: Context, window: int, workspace: Workspace, table: str) -> None:
    visits = _by_link(workspace, table)
    while links := list(islice(visits, LINKS_AT_ONCE)):
        _add_links(context, window, links)


def _by_link(workspace: Workspace, table: str) -> Iterator[_Visits]:
    result = workspace.db.execute(
        f"""SELECT link_id, epoch_us(clicked_at) // {HOUR}, kind, country || ' ' || device,
            count(*), epoch_us(max(clicked_at)), {", ".join(DETAILS)}
        FROM {table} GROUP BY ALL ORDER BY link_id"""
    )
    groups = (group for chunk in iter(lambda: result.fetchmany(_ROWS_AT_ONCE), []) for group in chunk)
    for link_id, of_link in groupby(groups, itemgetter(0)):
        visits = _Visits(link_id)
        for _, hour, kind, cell, amount, latest, *details in of_link:
            tally = visits.by_hour[hour]
            tally.add(OUTCOMES[kind], cell, amount)
            visits.last_visited_at = max(visits.last_visited_at, latest)
            if kind != "click":
                continue
            visits.clicks += amount
            visits.last_clicked_at = max(visits.last_clicked_at, latest)
            for dimension, value in zip(DETAILS, details, strict=True):
                if value is not None:
                    _add_detail(tally, dimension, value, amount)
        yield visits


def _add_detail(tally: Tally, dimension: str, value: str, amount: int) -> None:
    """Add to a dimension, in bounded memory: a visitor can make up a referrer for every visit."""
    known = tally.of(dimension)
    if len(known) >= MAX_VALUES and value not in known:
        value = OTHER
    tally.add(dimension, value, amount)


def _add_links(context: Context, window: int, links: Sequence[_Visits]) -> None:
    heads = context.clicks.get_many(CLICKS, [ledger.head_key(visits.link_id) for visits in links])
    updates = [_Update(context, window, visits, heads.get(ledger.head_key(visits.link_id), {})) for visits in links]
    updates = [update for update in updates if update.head.get("window", 0) < window]
    wanted = [key for update in updates for key in update.keys_to_read()]
    stored = context.clicks.get_many(CLICKS, wanted) if wanted else {}
    _write(context, [put for update in updates for put in update.hours_and_days(stored)])
    _write(context, [update.new_head() for update in updates])


def _write(context: Context, puts: Sequence[Put]) -> None:
    for outcome in context.clicks.write_each([[put] for put in puts]):
        # The store has logged a damaged item. Its clicks are in the archive, and other links must go on.
        if isinstance(outcome, Unavailable) and not isinstance(outcome, Damaged):
            raise outcome


class _Update:
    """Works out one link's writes."""

    def __init__(self, context: Context, window: int, visits: _Visits, head: Item) -> None:
        self.head = head
        self._context = context
        self._window = window
        self._visits = visits
        self._link_id = visits.link_id
        self._head_hour: int | None = head.get("hour")
        hours = set(visits.by_hour)
        if self._head_hour is not None:
            hours.add(self._head_hour)
        *self._past_hours, self._newest_hour = sorted(hours)

    def keys_to_read(self) -> list[Key]:
        """Return the past days, and the past hours that may already have an item."""
        days = {hour // 24 for hour in self._past_hours}
        late_hours = [hour for hour in self._past_hours if self._is_late(hour)]
        keys = [ledger.day_key(self._link_id, day) for day in days]
        return keys + [ledger.hour_key(self._link_id, hour) for hour in late_hours]

    def hours_and_days(self, stored: dict[Key, Item]) -> list[Put]:
        puts = []
        for day, of_day in groupby(self._past_hours, lambda hour: hour // 24):
            hours = list(of_day)
            day_item = stored.get(ledger.day_key(self._link_id, day), {})
            if day_item.get("window", 0) < self._window:
                puts.append(self._day(day, day_item, hours))
            for hour in hours:
                hour_item = stored.get(ledger.hour_key(self._link_id, hour), {})
                if hour_item.get("window", 0) < self._window:
                    puts.append(self._hour(hour, hour_item, day_item))
        return puts

    def new_head(self) -> Put:
        before = self.head if self._newest_hour == self._head_hour else {}
        last_clicked_at = max(self.head.get("last_clicked_at", 0), self._visits.last_clicked_at)
        item = ledger.head_key(self._link_id).item(
            total=self.head.get("total", 0) + self._visits.clicks,
            last_clicked_at=last_clicked_at or None,
            last_visited_at=max(ledger.last_visit_in(self.head) or 0, self._visits.last_visited_at),
            **self._hour_attributes(self._newest_hour, before),
        )
        return _replacing(self.head, item)

    def _is_late(self, hour: int) -> bool:
        if self._head_hour is None:
            return bool(self.head)  # format 1 took the hour out of a head that had been quiet for long
        return hour < self._head_hour

    def _new_counts(self, hour: int) -> Counts:
        tally = self._visits.by_hour.get(hour)
        return tally.counts if tally else {}

    def _hour_attributes(self, hour: int, before: Item) -> Item:
        counts = _capped_sum(ledger.folded_counts(before), self._new_counts(hour))
        return {"hour": hour, "window": self._window, "counts": counts, "earlier": ledger.earlier_part(before)}

    def _hour(self, hour: int, stored: Item, day_item: Item) -> Put:
        attributes = self._hour_attributes(hour, self.head if hour == self._head_hour else stored)
        if attributes["earlier"]:  # no day holds those counts
            expires = ledger.day_expires(self._context, hour // 24)
        else:
            expires = day_item.get("hours_expire") or ledger.hours_expire(self._context, hour // 24)
        return _replacing(stored, ledger.hour_key(self._link_id, hour).item(ttl=expires // SECOND, **attributes))

    def _day(self, day: int, stored: Item, hours: list[int]) -> Put:
        added = [self._new_counts(hour) for hour in hours]
        if self._head_hour in hours:
            added.append(ledger.folded_counts(self.head))
        item = ledger.day_key(self._link_id, day).item(
            day=day,
            window=self._window,
            counts=_capped_sum(ledger.folded_counts(stored), *added),
            earlier=ledger.earlier_part(stored),
            last_hour=max(stored.get("last_hour", 0), *hours),
            hours_expire=stored.get("hours_expire") or ledger.hours_expire(self._context, day),
            ttl=ledger.day_expires(self._context, day) // SECOND,
        )
        return _replacing(stored, item)


def _capped_sum(*parts: Counts) -> Counts:
    return Tally.sum_of(*parts).capped().counts


def _replacing(stored: Item, item: Item) -> Put:
    return Put(CLICKS, item, {"window": stored.get("window")} if stored else ABSENT)
