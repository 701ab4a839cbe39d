"""Removes the bytes that a pass has put out of use: replaced files, and what SQLite's files still hold."""

from typing import Any

from hopline.archive import files, unlisted
from hopline.catalogue.schema import FILES
from hopline.clock import SECOND, is_within
from hopline.context import Context
from hopline.erasure.state import State
from hopline.errors import Unavailable

LOCAL_DELETION_DELAY = 5 * SECOND
"""It is shorter than a merge's. A query that is still reading such a file fails, and can be asked again."""
PAUSE_FOR_EACH_PURGE = 100
"""Writers wait while a database is purged, so the next purge waits this many times as long as the last took."""


def delete_files(context: Context, state: State) -> bool:
    """Delete the replaced files whose delay is over. Say whether there were any."""
    delay = LOCAL_DELETION_DELAY if context.local else unlisted.DELETION_DELAY
    now = context.clock()
    due = {key for key, since in state.replaced_files.items() if not is_within(now, since, delay)}
    lists = {FILES if key.startswith(FILES.folder) else files.list_of(files.day_of(key)) for key in due}
    listed = {key for file_list in lists for key in file_list.read(context.objects)}
    if due:
        context.objects.delete(sorted(due - listed))
        state.replaced_files = {key: since for key, since in state.replaced_files.items() if key not in due}
    return bool(due)


def note_unpurged(context: Context, state: State) -> None:
    state.unpurged = {name: store.stream_position() for name, store in _databases(context).items()}


def purge_databases(context: Context, state: State) -> bool:
    """Purge each database, once its stream has given up the old values. Say whether that was tried."""
    if state.last_ended_at and state.last_purge is None and not state.unpurged:
        note_unpurged(context, state)  # the passes of format 2 emptied only the log
    databases = _databases(context)
    waiting = state.unpurged.keys() & databases.keys()
    began = context.clock()
    if not waiting or _is_pausing(state, began):
        return False
    for name in waiting:
        try:
            if databases[name].purge(state.unpurged[name]):
                del state.unpurged[name]
        except Unavailable as error:  # it must not hold up the passes
            context.telemetry.failure("A database still holds erased values in its free space", error)
    state.last_purge = [began, context.clock()]
    return True


def _is_pausing(state: State, now: int) -> bool:
    if state.last_purge is None:
        return False
    began, ended = state.last_purge
    return ended <= now < ended + (ended - began) * PAUSE_FOR_EACH_PURGE


def _databases(context: Context) -> dict[str, Any]:
    """Return the stores that keep a log in the data folder, as SQLite does."""
    stores = {"store": context.store, "clicks": context.clicks}
    return {name: store for name, store in stores.items() if hasattr(store, "purge")}
