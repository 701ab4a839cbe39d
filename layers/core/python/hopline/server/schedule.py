"""Runs the workers on one machine, in place of EventBridge, Lambda's polling and DynamoDB's removal by TTL."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from hopline.aws import clients
from hopline.clock import SECOND
from hopline.context import Context
from hopline.errors import Unavailable
from hopline.lifecycle import clock_jumps
from hopline.lifecycle.queues import CATALOGUE
from hopline.model.faults import Watched
from hopline.runtime import workers
from hopline.server import deliveries
from hopline.server.context import build_function, site_of
from hopline.server.queues import Handler, Queue, pump_stream
from hopline.storage.dynamodb import DynamoStore
from hopline.storage.schema import CLICKS, EVENTS, LINKS, TABLES, Table
from hopline.storage.sqlite import SqliteStore
from hopline.storage.streams import DynamoStream, SqliteEventStream, SqliteStream, Stream
from hopline.webhooks import outbox

REMOVAL_SECONDS = 60
POLL_SECONDS = 0.5
WEBHOOK_POLL_SECONDS = 0.25


def start(context: Context) -> None:
    """Start a thread for each worker of the API's process."""
    _start_scheduled(context, beside_ingest=False)
    every(REMOVAL_SECONDS, Watched("ttl", partial(remove_expired, context), context.store, context.clock), context)
    for worker in workers.running_at(site_of(context)):
        if isinstance(worker.trigger, workers.Queue) and not worker.beside_ingest:
            _start_queue(context, worker.name, build_function(worker.name, context), POLL_SECONDS)


def start_beside_ingest(context: Context) -> None:
    """Start the workers that write Parquet or deliver webhooks. In the API's process they would slow its writes.

    Their queues are read in ways of their own, so each is started by name.
    """
    _start_webhooks(context)
    _start_scheduled(context, beside_ingest=True)
    every(POLL_SECONDS, partial(pump_stream, _stream(context, LINKS), build_function("changes", context)), context)
    queue = Queue(CATALOGUE, context.store, context.clock)
    every(POLL_SECONDS, partial(pump_without_giving_up, queue, build_function(CATALOGUE, context)), context)


def pump_without_giving_up(queue: Queue, handler: Handler) -> None:
    """Work on a queue, and put its dead letters back, since nobody is there to redrive them."""
    queue.pump(handler)
    queue.redrive()


def _start_webhooks(context: Context) -> None:
    with suppress(Unavailable):  # their leases then run out
        deliveries.end_turns(context)
    matcher = build_function("webhook_events", context)
    every(WEBHOOK_POLL_SECONDS, partial(pump_stream, _stream(context, EVENTS), matcher), context)
    _start_queue(context, outbox.QUEUE, deliveries.threaded_handler(context), WEBHOOK_POLL_SECONDS)


def _start_queue(context: Context, name: str, handler: Handler, seconds: float) -> None:
    """Start a queue's thread. Its dead letters get another try, since their cause may have been mended."""
    queue = Queue(name, context.store, context.clock)
    with suppress(Unavailable):  # they stay in the details of health
        queue.redrive()
    every(seconds, partial(queue.pump, handler), context)


def _start_scheduled(context: Context, *, beside_ingest: bool) -> None:
    for worker in workers.running_at(site_of(context)):
        if isinstance(worker.trigger, workers.Schedule) and worker.beside_ingest == beside_ingest:
            every(worker.trigger.local_seconds, partial(build_function(worker.name, context), {}), context)


def every(seconds: float, task: Callable[[], object], context: Context) -> None:
    """Repeat a task in a thread, with a pause between runs. The process may end it at any point."""

    def run() -> None:
        while True:
            try:
                task()
            except Exception as error:
                context.telemetry.failure("A background task failed, and will run again", error)
            threading.Event().wait(seconds)

    threading.Thread(target=run, daemon=True).start()


def _stream(context: Context, table: Table) -> Stream:
    """Return the stream of the links table or of the events table."""
    store = context.store
    if isinstance(store, SqliteStore):
        return SqliteStream(store) if table is LINKS else SqliteEventStream(store)
    assert isinstance(store, DynamoStore)
    # An emulator serves streams at its one address; AWS gives them a host of their own.
    endpoint = store.client.meta.endpoint_url
    if "amazonaws.com" in endpoint:
        endpoint = endpoint.replace("://dynamodb.", "://streams.dynamodb.")
    streams = clients.client(clients.new_session(), "dynamodbstreams", endpoint=endpoint)
    return DynamoStream(store.client, streams, table.full_name(store.prefix))


def remove_expired(context: Context) -> None:
    """Remove SQLite's items whose `ttl` has passed, except during the pause after a jump of the clock."""
    if not clock_jumps.is_steady(context):
        return
    for table in TABLES:
        store = context.clicks if table is CLICKS else context.store
        while isinstance(store, SqliteStore) and store.expire(table, context.clock() // SECOND):
            pass
