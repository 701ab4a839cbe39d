"""Ingest, the fold and compaction, on batches of 10,000 records. A dictionary plays DynamoDB, and a folder S3."""

import base64
import io
import itertools
import json
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from statistics import median
from typing import Any

import boto3
from botocore.awsrequest import AWSResponse

from benchmarks import traffic
from benchmarks.bench import Bench, timed
from hopline.archive import compaction, files
from hopline.clicks.records import format_line
from hopline.clock import SECOND, system_clock
from hopline.runtime import assets, wiring
from hopline.settings import Settings
from hopline.storage.folder_objects import FolderObjects
from hopline.telemetry import Telemetry

BATCH = 10_000
WINDOW_BATCHES = 2
DELAY_SECONDS = 0.005


class _Body(io.BytesIO):
    def stream(self) -> Iterator[bytes]:
        yield self.read()


class _Table:
    """Answers the SDK just before it would send, after a pause. It checks no condition."""

    def __init__(self) -> None:
        self.items: dict[tuple[str, str], Any] = {}
        self.writes = 0

    def answer(self, request: Any, **_: Any) -> Any:
        time.sleep(DELAY_SECONDS)
        asked = json.loads(request.body)
        reply: dict[str, Any] = {}
        if request.headers["X-Amz-Target"].endswith(b".Scan"):  # the first fold looks for an older version's counts
            reply = {"Items": list(self.items.values())}
        for name, wanted in asked.get("RequestItems", {}).items():
            found = (self.items.get((key["pk"]["S"], key["sk"]["S"])) for key in wanted["Keys"])
            reply = {"Responses": {name: list(filter(None, found))}}
        for put in [asked] if "Item" in asked else [part["Put"] for part in asked.get("TransactItems", ())]:
            self.items[put["Item"]["pk"]["S"], put["Item"]["sk"]["S"]] = put["Item"]
            self.writes += 1
        return AWSResponse(request.url, 200, {}, _Body(json.dumps(reply).encode()))


class _Stopwatch:
    def __init__(self, store: Any) -> None:
        self._store = store
        self.seconds = 0.0

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            try:
                return getattr(self._store, name)(*arguments)
            finally:
                self.seconds += time.perf_counter() - started

        return call


def _batches(links: int) -> Iterator[dict[str, Any]]:
    chance, sequence, now = random.Random(0), itertools.count(49 * 10**54), system_clock()
    id_of = cache(lambda number: traffic.link_of(number, now).id)
    for seed in itertools.count():
        records = []
        for number in traffic.zipf(links, BATCH, seed):
            fields = {
                "timestamp": f"{now // SECOND + seed}.{chance.randrange(1000):03d}",
                "c-ip": f"198.51.{chance.randrange(256)}.{chance.randrange(256)}",
                "sc-status": "302",
                "cs-method": "GET",
                "x-edge-request-id": base64.b64encode(chance.randbytes(40)).decode(),
                "cs-user-agent": chance.choice(traffic.AGENTS),
                "cs-referer": chance.choice(["", "", "https://t.co/", "https://www.example.com/news"]),
                "c-country": chance.choice(["DE", "US", "VN", "BR", "IN"]),
                "viewer-response-log-data": f"click:{id_of(number)}",
            }
            data = {"data": base64.b64encode(format_line(fields)).decode(), "approximateArrivalTimestamp": now / SECOND}
            records.append({"eventID": "shardId-0:0", "kinesis": data | {"sequenceNumber": str(next(sequence))}})
        yield {"Records": records}


def consume(bench: Bench) -> Iterator[str]:
    session, table = boto3.Session(), _Table()
    session.events.register("before-send", table.answer)
    context = wiring.aws_context("analytics", Settings(dynamodb_endpoint="http://127.0.0.1:1"), session)
    store: Any = _Stopwatch(context.clicks)
    quiet = Telemetry("benchmark", system_clock, emit_metrics=False)
    context = replace(context, clicks=store, objects=FolderObjects(bench.folder() / "objects"), telemetry=quiet)
    ingest, fold = (assets.load_function(name).build(context) for name in ("analytics", "fold"))
    batches = _batches(bench.links)
    ingest(next(batches))  # the user agents are then cached, as they are after a function's first minute
    fold({})

    ingest_times, own_times, write_rates = [], [], []
    for _ in range(bench.rounds):
        for event in itertools.islice(batches, WINDOW_BATCHES):
            store.seconds = 0.0
            ingest_times.append(timed(partial(ingest, event)) - store.seconds)
        store.seconds, table.writes = 0.0, 0
        own_times.append(timed(partial(fold, {})) - store.seconds)
        write_rates.append(table.writes / store.seconds)

    sent = BATCH * (bench.rounds * WINDOW_BATCHES + 1)
    counted = sum(int(item["total"]["N"]) for item in table.items.values() if "total" in item)
    yield f"ingest {BATCH / median(ingest_times):,.0f} a second, table time apart; {counted:,} of {sent:,} counted"
    yield f"fold {BATCH * WINDOW_BATCHES / median(own_times):,.0f} a second, table time apart"
    delay = f"{DELAY_SECONDS * 1000:.0f} ms"
    yield f"{median(write_rates):,.0f} writes a second through boto3, with {delay} added to each call"
    day = files.table(context, files.days(context.objects)[-1])
    parts = day.read().files
    seconds = timed(partial(compaction.merge, context, day, parts))
    yield f"compaction {files.Span.of_all(parts).rows / seconds:,.0f} a second"
