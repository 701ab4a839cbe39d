"""Keeps the workers' standing faults: whatever stays wrong until somebody mends it.

A worker that finds one calls `record`, and `clear` once it is gone. `GET /v1/health`, the metrics and `hopline doctor`
show all that is recorded here. Every worker may write these items, and `Watched` records its failing runs for it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

from hopline.clock import DAY, MINUTE, SECOND, Clock, is_within
from hopline.errors import Problem, Unavailable
from hopline.storage.schema import COUNTERS, TTL
from hopline.storage.store import Delete, Item, Key, Put, Store, walk

PARTITION = "fault"
FAILURES_IN_A_ROW = 3
"""A worker's runs are a fault once so many have failed."""

_FAILING_RUNS = "runs"
_LIFETIME_OF_FAILURES = 14 * DAY
"""A worker that no longer runs cannot clear its fault. A dead letter lives as long."""


@dataclass(frozen=True)
class Fault:
    worker: str
    topic: str
    """Tells one worker's faults apart, such as by the name of a damaged file."""
    detail: str
    """Says what is wrong and what to do. Like the log, it holds no key, query or destination."""
    since: int


def record(store: Store, fault: Fault) -> None:
    """Record a fault. One that is already there keeps its `since`."""
    key = _key(fault.worker, fault.topic)
    stored = store.get(COUNTERS, key) or {}
    store.write(Put(COUNTERS, key.item(**asdict(fault) | {"since": stored.get("since", fault.since)})))


def clear(store: Store, worker: str, topic: str) -> None:
    """Remove a fault. Where there is none, this costs only a read."""
    key = _key(worker, topic)
    if store.get(COUNTERS, key):
        store.write(Delete(COUNTERS, key))


def standing(store: Store, now: int) -> list[Fault]:
    """Return the faults of one region's workers."""
    items = (item for item in walk(store, COUNTERS, PARTITION, page=100) if _stands(item, now))
    return [Fault(**{field.name: item[field.name] for field in fields(Fault)}) for item in items]


def _stands(item: Item, now: int) -> bool:
    if item["topic"] != _FAILING_RUNS:
        return True
    return bool(item["failures"] >= FAILURES_IN_A_ROW and item[TTL] * SECOND > now)


def _key(worker: str, topic: str) -> Key:
    return Key(PARTITION, f"{worker}#{topic}")


class Watched:
    """Wraps a worker's handler, and counts its failures in a row. The count is stored, since processes come and go.

    A worker that goes on working, or goes on failing, uses the store once a minute.
    """

    def __init__(self, worker: str, handler: Callable[..., Any], store: Store, clock: Clock) -> None:
        self._worker = worker
        self._handler = handler
        self._store = store
        self._clock = clock
        self._stored_failures = 0
        self._stored_at = 0

    def __call__(self, *arguments: Any) -> Any:
        try:
            answer = self._handler(*arguments)
        except Exception as error:
            # Any other error's text may quote a request.
            self._note_failure(error.detail if isinstance(error, Problem) else f"It raises {type(error).__name__}.")
            raise
        if isinstance(answer, dict) and answer.get("batchItemFailures"):
            self._note_failure("Its messages are tried again.")
        else:
            self._note_success()
        return answer

    def _note_success(self) -> None:
        now = self._clock()
        if not self._stored_failures and is_within(now, self._stored_at, MINUTE):
            return
        with suppress(Unavailable):  # the next run tries again
            clear(self._store, self._worker, _FAILING_RUNS)
            self._stored_failures = 0
            self._stored_at = now

    def _note_failure(self, cause: str) -> None:
        now = self._clock()
        if self._stored_failures >= FAILURES_IN_A_ROW and is_within(now, self._stored_at, MINUTE):
            return
        key = _key(self._worker, _FAILING_RUNS)
        detail = f"The worker `{self._worker}` keeps failing. {cause} Its log says more."
        with suppress(Unavailable):  # the worker's own error matters more
            stored = self._store.get(COUNTERS, key) or {}
            fault = Fault(self._worker, _FAILING_RUNS, detail, stored.get("since", now))
            failures = stored.get("failures", 0) + 1
            expires = (now + _LIFETIME_OF_FAILURES) // SECOND
            self._store.write(Put(COUNTERS, key.item(**asdict(fault), failures=failures, ttl=expires)))
            self._stored_failures = failures
            self._stored_at = now
