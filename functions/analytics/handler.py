"""Ingests CloudFront's real-time log. A failure raises, so that Lambda repeats the batch."""

import base64
import gc
from collections import defaultdict
from typing import Any

from hopline.clicks.ingest import Delivery, ingest
from hopline.clock import SECOND
from hopline.context import Context
from hopline.runtime.wiring import Handler, on_lambda
from hopline.upgrade import replays


def build(context: Context) -> Handler:
    def handle(event: dict[str, Any]) -> None:
        # A batch makes many objects and no cycles: looking for some would take a fifth of its time.
        gc.disable()
        try:
            for shard, deliveries in _by_shard(event).items():
                ingest(context, shard, deliveries, replays.not_yet_counted)
        finally:
            gc.enable()
            context.telemetry.flush()

    return handle


def _by_shard(event: dict[str, Any]) -> dict[str, list[Delivery]]:
    shards: dict[str, list[Delivery]] = defaultdict(list)
    for record in event["Records"]:
        kinesis = record["kinesis"]
        arrived = round(kinesis["approximateArrivalTimestamp"] * SECOND)
        delivery = Delivery(int(kinesis["sequenceNumber"]), arrived, base64.b64decode(kinesis["data"]))
        shard, _, _ = record["eventID"].partition(":")
        shards[shard].append(delivery)
    return shards


handler = on_lambda("analytics", build)
