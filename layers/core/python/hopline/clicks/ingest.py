"""Turns one batch of log records into one Parquet object of rows, which the fold will count."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from hopline.archive.schema import FROM_THE_ADDRESS, Kind, Row
from hopline.clicks import batches, dead_letters, dimensions, freshness, records
from hopline.clicks.records import Visit
from hopline.clicks.visitors import Visitors
from hopline.clock import MINUTE
from hopline.context import Context
from hopline.errors import Damaged, Unavailable
from hopline.model import layout, lookup
from hopline.model.link import Link
from hopline.storage.schema import LINKS

PROMPT_DELIVERY = 15 * MINUTE
"""An erasure waits for the visits that are delivered within this time. Ingest itself blanks any later one."""

Sieve = Callable[[Context, str, Mapping[int, Visit]], list[Visit]]
"""Is given a shard and its visits by sequence number, and returns those that are to be counted."""


class Delivery(NamedTuple):
    sequence: int
    arrived: int
    data: bytes


def ingest(context: Context, shard: str, deliveries: Sequence[Delivery], sieve: Sieve | None = None) -> None:
    """Take one batch from one shard of the click stream. It may be repeated, in any split."""
    visits: dict[int, Visit] = {}
    letters = []
    for sequence, arrived, data in deliveries:
        if data == records.HEARTBEAT:
            continue
        try:
            # Judged by the time of arrival, so that a replay finds the same records malformed.
            visit = records.parse(data, arrived)
        except records.Malformed as error:
            letters.append(dead_letters.letter(f"{shard}:{sequence}", data, str(error), context.clock()))
            continue
        if visit:
            visits[sequence] = visit
    dead_letters.keep(context, letters)
    linked = _with_links(context, visits)
    _store(context, sieve(context, shard, linked) if sieve else list(linked.values()))
    try:
        freshness.advance(context, shard, deliveries[-1].arrived)
    except Unavailable as error:  # the rows are stored, and a retry would only store them again
        context.telemetry.failure("How far ingest has come could not be noted", error)


def replay_dead_letters(context: Context) -> dead_letters.Replay:
    """Ingest the dead letters that this release can read."""
    return dead_letters.replay(context, store_visits)


def store_visits(context: Context, visits: Sequence[Visit]) -> None:
    """Store visits as one batch for the fold."""
    _store(context, list(_with_links(context, dict(enumerate(visits))).values()))


def _with_links(context: Context, visits: Mapping[int, Visit]) -> dict[int, Visit]:
    """Give a link's id to the visits that have only a name. Those to a name that was no link then are left out."""
    links = _links_named(context, {(visit.host, visit.name) for visit in visits.values() if visit.name})
    linked = {}
    for sequence, visit in visits.items():
        if not visit.name:
            linked[sequence] = visit
            continue
        link = links.get((visit.host, visit.name))
        if link and link.created_at // 1000 <= visit.at // 1000:  # the log's time is cut to the millisecond
            linked[sequence] = visit._replace(link_id=link.id)
    return linked


def _links_named(context: Context, names: set[tuple[str, str]]) -> dict[tuple[str, str], Link | None]:
    keys = {}
    for host, name in names:
        domain = context.hosts().set_of(host)
        if domain is not None:
            keys[host, name] = layout.name_key(name, domain)
    read = lookup.prefetched(context.store, keys.values())
    links = {}
    for host_and_name, key in keys.items():
        try:
            links[host_and_name] = lookup.match(key, read)
        except Damaged as error:
            context.telemetry.failure("Visits to a damaged link are not counted", error)
    return links


def _store(context: Context, visits: Sequence[Visit]) -> None:
    visitors = Visitors(context)
    batches.write(context, _without_erased_values(context, [_row(visit, visitors) for visit in visits]))


def _without_erased_values(context: Context, rows: Sequence[Row]) -> list[Row]:
    """Blank what a late visit took from the address of an erased link, whose erasure may be over by now."""
    prompt_since = context.clock() - PROMPT_DELIVERY
    late = {row.link_id for row in rows if row.clicked_at < prompt_since and _has_values_of_address(row)}
    marks = {layout.erased_key(link_id): link_id for link_id in late}
    erased = {marks[key] for key in context.store.get_many(LINKS, list(marks))} if marks else set()
    blanks: dict[str, Any] = dict.fromkeys(FROM_THE_ADDRESS)
    return [row._replace(**blanks) if row.link_id in erased else row for row in rows]


def _has_values_of_address(row: Row) -> bool:
    return any(getattr(row, column) for column in FROM_THE_ADDRESS)


def _row(visit: Visit, visitors: Visitors) -> Row:
    assert visit.link_id
    agent = dimensions.agent(visit.agent)
    kind: Kind = "refused" if visit.refused else "click"
    if agent.bot:  # whatever it was answered
        kind = "bot"
    return Row(
        id=int.from_bytes(hashlib.blake2b(visit.request_id.encode(), digest_size=8).digest(), signed=True),
        clicked_at=visit.at // 1000 * 1000,
        link_id=visit.link_id,
        kind=kind,
        country=dimensions.country(visit.country),
        device=agent.device,
        browser=agent.browser,
        os=agent.os,
        referrer=dimensions.referrer(visit.referrer),
        source=visit.source,
        variant=visit.variant,
        utm_source=visit.utm_source,
        utm_medium=visit.utm_medium,
        utm_campaign=visit.utm_campaign,
        visitor=visitors.of(visit) if kind == "click" else None,
    )
