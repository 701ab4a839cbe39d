"""The real handlers, on SQLite behind a meter, with a clock that moves when it is told to."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.cost.metering import MeteredObjects, MeteredStore, Usage
from hopline import edge
from hopline.clock import DAY, MINUTE, to_datetime
from hopline.context import Context
from hopline.lifecycle import clock_jumps
from hopline.lifecycle.sweep import KEEP_EXPIRED_DAYS
from hopline.runtime import assets
from hopline.settings import Settings
from hopline.storage.folder_objects import FolderObjects
from hopline.storage.schema import COUNTERS, TABLES
from hopline.storage.sqlite import SqliteStore
from hopline.storage.store import Delete
from hopline.telemetry import Telemetry

START = 22_000 * DAY
HOST = "go.example.com"

_ADMIN_KEY = "the-admin-key-of-a-throwaway-store"
_DESTINATION = "https://www.example.com/articles/2030/a-title-of-usual-length?utm_source=newsletter&utm_medium=email"
_SWEPT = 2300
"""A minute's links at the planning scale."""
_load = cache(assets.load_function)


class Lab:
    def __init__(self, store: SqliteStore) -> None:
        self.now, self.store, self.meter = START, store, MeteredStore(store)
        self._objects = MeteredObjects(FolderObjects(store.path.with_name("objects")))
        self.context = Context(
            settings=Settings(),
            store=self.meter,
            clicks=self.meter,
            objects=self._objects,
            clock=lambda: self.now,
            telemetry=Telemetry("hopline", lambda: self.now, level="WARNING", emit_metrics=False),
            admin_key=lambda: _ADMIN_KEY,
            send_heartbeats=lambda: ["shardId-000000000000"],
        )
        self._handlers: dict[str, Any] = {}

    def take(self) -> Usage:
        """Return what the tables and the object store were asked since the last time."""
        return self.meter.take() + self._objects.take()

    def run(self, function: str, event: dict[str, Any]) -> Any:
        if function not in self._handlers:
            self._handlers[function] = _load(function).build(self.context)
        return self._handlers[function](event)

    def request(self, method: str, path: str, body: object = None, key: str = _ADMIN_KEY) -> Any:
        event = {
            "version": "2.0",
            "rawPath": path,
            "rawQueryString": "",
            "headers": {"host": HOST, "authorization": f"Bearer {key}", "content-type": "application/json"},
            "requestContext": {"stage": "$default", "http": {"method": method, "sourceIp": "192.0.2.1"}},
            "body": json.dumps(body) if body else "",
        }
        reply = self.run(edge.function_for(method, path), event)
        if reply["statusCode"] >= 400:
            raise RuntimeError(f"{method} {path}: {reply['body']}")
        return json.loads(reply["body"] or "null")

    def sweep(self, *, after: int) -> Usage:
        """What a run of the sweeper uses beyond one that finds nothing to do."""
        self.now += after
        self.store.write(Delete(COUNTERS, clock_jumps.KEY))  # the time has passed, and is no jump of the clock
        self.meter.take()
        self.run("sweeper", {})
        busy = self.meter.take()
        self.run("sweeper", {})
        return busy + self.meter.take() * -1


@contextmanager
def lab() -> Iterator[Lab]:
    with TemporaryDirectory() as folder, closing(SqliteStore(Path(folder, "cost.db"), synced=False)) as store:
        store.create_tables(TABLES)
        yield Lab(store)


def link_usage() -> dict[str, Usage]:
    """Of each step in the life of a generated name, which a member makes without an idempotency key."""
    with lab() as it:
        key = it.request("POST", "/v1/keys", {"owner": "marketing", "role": "member"})["key"]
        body = {"destination": _DESTINATION, "expires_at": to_datetime(START + DAY).isoformat()}
        it.request("POST", "/v1/links", body, key)  # from here on, the key is remembered
        it.meter.take()
        link = it.request("POST", "/v1/links", body, key)
        usage = {"create": it.meter.take()}
        it.request("GET", f"/{link['alias']}")
        usage["redirect miss"] = it.meter.take()
        it.request("PATCH", f"/v1/links/{link['id']}", {"destination": f"{_DESTINATION}&v=2"}, key)
        usage["edit"] = it.meter.take()
    with lab() as it:
        for _ in range(_SWEPT // 100):
            it.request("POST", "/v1/links/batch", {"links": [body] * 100})
        it.meter.take()
        it.run("sweeper", {})
        usage["idle sweep"] = it.meter.take()
        marked = it.sweep(after=DAY + MINUTE)
        retired = it.sweep(after=KEEP_EXPIRED_DAYS * DAY)
        usage["expiry and tombstone"] = (marked + retired) * (1 / _SWEPT)
    return usage
