"""A link's items in the click table.

The head holds the lifetime total and the newest hour, so that the usual window is one write and a total is one read.
When a later hour begins, the head's hour becomes an item of its own and is added to its day's item. Hours and days are
removed by their time to live. Every item carries the last `window` that was added to it.

Counts of format 1 have no window. The fold moves them to `earlier` in the same item, and never adds them to a day.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hopline.clicks.tally import Counts
from hopline.clock import DAY, HOUR
from hopline.context import Context
from hopline.errors import Damaged
from hopline.storage.schema import CLICKS
from hopline.storage.store import Item, Key, Store

_OF_FORMAT_1 = ("counts", "marks", "requests")


class Total(NamedTuple):
    clicks: int
    last_clicked_at: int | None


def head_key(link_id: str) -> Key:
    return Key(link_id, "head")


def day_key(link_id: str, day: int) -> Key:
    """Days and hours count from the epoch. A day sorts just before its hours, so one query reads both."""
    return Key(link_id, f"{day:07d}")


def hour_key(link_id: str, hour: int) -> Key:
    return Key(link_id, f"{hour // 24:07d}.{hour % 24:02d}")


def first_hourly_day(context: Context) -> int:
    """Return the first day, counted from the epoch in UTC, whose hours are kept."""
    return context.clock() // DAY - context.settings.click_hourly_days


def hours_expire(context: Context, day: int) -> int:
    return (day + 1 + context.settings.click_hourly_days) * DAY


def day_expires(context: Context, day: int) -> int:
    return (day + 1 + context.settings.click_retention_days) * DAY


def folded_counts(item: Item) -> Counts:
    """Return the counts that the fold has added to a head, an hour or a day."""
    counts: Counts = item["counts"] if "window" in item else {}
    return counts


def earlier_counts(item: Item) -> Counts:
    counts: Counts = (earlier_part(item) or {}).get("counts", {})
    return counts


def earlier_part(item: Item) -> Item | None:
    """Return what format 1 had stored in a head, an hour or a day: `counts`, and for an hour `marks` and `requests`."""
    if "window" in item:
        return item.get("earlier")
    if "counts" not in item:
        return None
    return {name: item[name] for name in _OF_FORMAT_1 if name in item}


def last_visit(store: Store, link_id: str) -> int | None:
    """Return a moment after which no visit to a link is counted, of any kind: 0 if it has none, and None if unknown."""
    try:
        head = store.get(CLICKS, head_key(link_id))  # `get_many` would pass off a damaged head as a missing one
    except Damaged:
        return None
    return last_visit_in(head) if head else 0


def last_visit_in(head: Item) -> int | None:
    """Return what a head says of the last visit. Formats 1 and 2 tell at most its hour."""
    if isinstance(head.get("last_visited_at"), int):
        return int(head["last_visited_at"])
    if "hour" in head:
        return int(head["hour"] + 1) * HOUR
    return None


def totals(store: Store, link_ids: Sequence[str]) -> dict[str, Total]:
    """Return the lifetime total of each link that was ever visited."""
    heads = store.get_many(CLICKS, [head_key(link_id) for link_id in link_ids]) if link_ids else {}
    return {key.pk: Total(head["total"], head.get("last_clicked_at")) for key, head in heads.items()}
