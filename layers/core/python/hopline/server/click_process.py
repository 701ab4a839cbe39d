"""Counts clicks in a process of its own: writes each visit as CloudFront would, for the analytics function."""

import base64
from contextlib import suppress
from functools import lru_cache
from typing import Any

from hopline import edge
from hopline.clicks import dimensions, freshness, records
from hopline.clock import SECOND
from hopline.edge import click_data
from hopline.errors import Unavailable
from hopline.server import schedule
from hopline.server.channel import Parent
from hopline.server.click_feed import Request
from hopline.server.context import build_function, local_context, open_stores
from hopline.server.tuning import exit_at_once, give_way, relax_collector

_with_details = lru_cache(maxsize=4096)(click_data.with_details)


def log_line(request_id: str, request: Request) -> bytes:
    """Format a visit as a line of CloudFront's real-time log."""
    stem = f"{request.path}?{edge.QR_QUERY}" if request.from_qr_code else request.path
    logged = ""
    if request.outcome:
        logged = _with_details(request.outcome, request.arrival, request.location)
    return records.format_line(
        {
            "timestamp": f"{request.at // SECOND}.{request.at // 1000 % 1000:03d}",
            "c-ip": request.address,
            "sc-status": str(request.status),
            "cs-method": "GET",
            "cs-host": request.host,
            "cs-uri-stem": stem,
            "x-edge-request-id": request_id,
            "cs-user-agent": request.agent,
            "cs-referer": request.referrer,
            "x-edge-result-type": "Miss",
            "c-country": request.country,
            "viewer-response-log-data": logged,
        }
    )


def _record(shard: str, sequence: int, data: bytes, arrived: int) -> dict[str, Any]:
    kinesis = {
        "sequenceNumber": sequence,
        "approximateArrivalTimestamp": arrived / SECOND,
        "data": base64.b64encode(data),
    }
    return {"eventID": f"{shard}:{sequence}", "kinesis": kinesis}


def stream_records(shard: str, first: int, batch: list[tuple[Any, ...]], through: int) -> list[dict[str, Any]]:
    """Return the visits as Kinesis records, numbered from `first`. An empty batch becomes a heartbeat."""
    if not batch:
        return [_record(shard, first, records.HEARTBEAT, through)]
    numbered = []
    for number, request in enumerate(map(Request._make, batch), first):
        line = log_line(f"{shard}-{number}", request)
        arrived = max(through, request.at)  # never before it was made, however far the clock has stepped back
        numbered.append(_record(shard, number, line, arrived))
    return numbered


def main() -> None:
    give_way(3)
    parent = Parent()
    messages = iter(parent)
    settings, folder = next(messages)
    context = local_context(settings, open_stores(settings, folder))
    analytics = build_function("analytics", context)
    dimensions.agent("Mozilla/5.0")  # loads the libraries before the first click
    schedule.start_beside_ingest(context)
    relax_collector()
    parent.send(True)
    for shard, first, batch, through in messages:
        try:
            analytics({"Records": stream_records(shard, first, batch, through)})
        except Unavailable as error:
            context.telemetry.failure("Clicks could not be stored, and wait in the buffer", error)
            parent.send(False)
            continue
        with suppress(Unavailable):  # the next batch notes it
            freshness.ingested(context, [shard])
        parent.send(True)
    with suppress(Unavailable):  # the batches are stored, and the next start folds them
        for _ in range(2):  # a window may be open already
            build_function("fold", context)({})
    exit_at_once()


if __name__ == "__main__":
    main()
