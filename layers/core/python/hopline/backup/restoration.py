"""Writes a backup into a deployment. Every write is conditional, so nothing of the deployment's own is replaced."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from hopline.backup import archive_restoration
from hopline.backup.file_format import Backup
from hopline.backup.scratch import Scratch
from hopline.backup.source import is_missing_table
from hopline.backup.stages import ARCHIVE, ERASURES, STAGES, is_head, is_link
from hopline.catalogue.rebuild import request_rebuild
from hopline.clicks import backfill, freshness
from hopline.context import Context
from hopline.errors import ToolError, Unavailable
from hopline.links import erasing
from hopline.model import layout
from hopline.model.doctor_link import TEST_LINK_TITLE
from hopline.storage.objects import NoObjects
from hopline.storage.schema import CLICKS, COUNTERS, EVENTS, KEYS, LINKS
from hopline.storage.store import ABSENT, Conflict, Item, Key, Put, Store
from hopline.upgrade import steps as upgrade
from hopline.webhooks import records as webhooks

BATCH = 500
PAUSES = (0.5, 2, 5, 10, 20)
"""These are the seconds before each new try. A new table throttles until DynamoDB has split it."""
EXAMPLES = 20


@dataclass
class Result:
    repeated: bool = False
    clashes: int = 0
    """This counts the items that the deployment holds with other data."""
    examples: list[str] = field(default_factory=list)
    stopped_webhooks: int = 0


def restore(backup: Backup, context: Context) -> Result:
    """Write the backup in stages, carrying on from where an earlier run stopped.

    A finished stage is never repeated: that would bring back what the sweeper has since removed.
    """
    store = context.store
    has_archive = not isinstance(context.objects, NoObjects)
    if backup.summary.objects and not has_archive:
        raise ToolError("The backup has a click archive, and this stack has none. Upgrade it. Nothing was written.")
    if backup.summary.counts[EVENTS.name]:
        _check_has_events(store)
    checkpoint_key = Key("restore", backup.summary.sha256)
    checkpoint = store.get(COUNTERS, checkpoint_key)
    if checkpoint is None:
        _check_empty(store)
        checkpoint = checkpoint_key.item(stages=0, clashes=0, examples=[])
        store.write(Put(COUNTERS, checkpoint))
    done = checkpoint["stages"]
    result = Result(repeated=done == len(STAGES), clashes=checkpoint["clashes"], examples=checkpoint["examples"])
    try:
        if done < len(STAGES):
            freshness.note_restore(context)
        if done == 0 and has_archive:
            backfill.pause(context.objects)  # it must see all of the click table, or none
        for number, stage in enumerate(STAGES[done:], done + 1):
            if stage == ERASURES:
                _repeat_erasures(backup.contents, store)
            elif stage != ARCHIVE:
                _write_stage(context, stage(backup.contents), result)
            elif has_archive:
                archive_restoration.restore(backup.objects, context)
            if number == len(STAGES):
                upgrade.repeat(context)
            if number == len(STAGES) and has_archive:
                request_rebuild(context)
            checkpoint = checkpoint_key.item(stages=number, clashes=result.clashes, examples=result.examples)
            store.write(Put(COUNTERS, checkpoint))
    except Unavailable as error:
        raise ToolError(f"The restore stopped part way. {error.detail} The same command carries on.") from None
    result.stopped_webhooks = sum(webhook.restored for webhook in webhooks.stored(store))
    return result


def _write_stage(context: Context, puts: Iterator[Put], result: Result) -> None:
    while batch := list(islice(puts, BATCH)):
        _write(context.clicks, [put for put in batch if put.table is CLICKS], result)
        _write(context.store, [put for put in batch if put.table is not CLICKS], result)


def _repeat_erasures(backup: Scratch, store: Store) -> None:
    """Leave the worker a request for each erased link. The backup may have read its clicks before they were cleared."""
    for item in backup.items(LINKS):
        if item["sk"] == layout.ERASED:
            link = backup.link(item["pk"].partition("#")[2])
            if link:
                store.write(*erasing.writes_along(store, link, link))


def _check_has_events(store: Store) -> None:
    """Refuse a stack of format 1, which has no table for the backup's events."""
    try:
        next(store.scan(EVENTS), None)
    except Unavailable as error:
        if not is_missing_table(error):
            raise
        raise ToolError(
            "The backup has an audit log, and this stack has none. Upgrade it. Nothing was written."
        ) from None


def _check_empty(store: Store) -> None:
    """Refuse a deployment that has links, other than the doctor's."""
    for item in store.scan(LINKS):
        is_test_link = item.get("generated") and item.get("title") == TEST_LINK_TITLE
        if is_link(item) and not is_test_link:
            name = item.get("alias", item["pk"])
            raise ToolError(
                f"The deployment already has links, such as {name!r}. A backup goes into an empty one:"
                " give a new folder with --data, or a new stack with --stack. Nothing was written."
            )


def _write(store: Store, puts: list[Put], result: Result) -> None:
    """Write the items, and try those that the store could not take again after each of `PAUSES`."""
    pauses = iter(PAUSES)
    while puts:
        failures = _write_once(store, puts, result)
        if not failures:
            return
        _, error = failures[0]
        pause = next(pauses, None)
        if error.code == "storage_full" or pause is None:
            raise error
        time.sleep(pause)
        puts = [put for put, _ in failures]


def _write_once(store: Store, puts: list[Put], result: Result) -> list[tuple[Put, Unavailable]]:
    """Try each write, add its clash to `result` if it has one, and return the writes that failed."""
    failures = []
    outcomes = store.write_each([[put] for put in puts])
    for put, outcome in zip(puts, outcomes, strict=True):
        was_taken = isinstance(outcome, Conflict) and put.expect == ABSENT
        if was_taken and _clashes(put, store.get(put.table, put.key)):
            result.clashes += 1
            result.examples = [*result.examples, f"{put.table.name} {put.key.pk}"][:EXAMPLES]
        elif isinstance(outcome, Unavailable):
            failures.append((put, outcome))
    return failures


def _clashes(put: Put, held: Item | None) -> bool:
    """Say whether the deployment holds other data in the item's place.

    An item that an earlier run wrote is no clash, even if the service has changed it since.
    """
    if held is None or held == put.item or put.table in (KEYS, EVENTS):
        return False
    if put.table is CLICKS and is_head(held):
        return False
    is_same_link = is_link(held) and held["id"] == put.item.get("id")
    return not is_same_link
