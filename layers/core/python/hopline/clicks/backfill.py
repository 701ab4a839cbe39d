"""Copies the counts of format 1 into the archive, so that reports across links hold them.

It scans the click table in steps, beside the fold. Any part of a step may fail or run twice:

1. The step's links are read, and fixed in the state, on condition that no other run has changed it.
2. Each day's rows are stored in a file with the step's label, which the day's list takes unless it has that label.
3. The state moves past the step's links.

Compaction leaves these files alone until the last step is done, so the labels stay for as long as they are needed.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from operator import itemgetter

from hopline.archive import files, writing
from hopline.archive.schema import Row
from hopline.clicks import earlier_rows, ledger, windows
from hopline.clock import SECOND, is_within
from hopline.context import Context
from hopline.errors import Damaged, Unavailable
from hopline.storage import parquet
from hopline.storage.checkpoints import Checkpoint
from hopline.storage.damage import is_one_record
from hopline.storage.objects import MISSING, Objects
from hopline.storage.parquet import Workspace
from hopline.storage.schema import BY_DUE, CLICKS, TTL
from hopline.storage.store import Conflict, Item, Put

STATE = "backfill/state.json"

# A step writes a file for each day, so it takes as many links as one run can read again with time to spare.
LINKS_A_STEP = 50_000
ROWS_A_STEP = 1_000_000
READING_TIME = 20 * SECOND
LINKS_AT_ONCE = 16


@dataclass(kw_only=True)
class State(Checkpoint):
    KEY = STATE

    step: int = 0
    last_link: str | None = None
    """Where the scan goes on. It means nothing in another table, whose scan has another order."""
    links: list[str] = field(default_factory=list)
    """The links of the step that is under way."""
    links_done: int = 0
    done: bool = False
    paused: bool = False
    """Whether a restore is filling the click table."""


def read(objects: Objects) -> State:
    return State.read(objects) or State()


def is_done(context: Context) -> bool:
    return read(context.objects).done


def pause(objects: Objects) -> None:
    """Stop the backfill, and take it back to the start of the table. Its labels are not used again."""
    paused = State(step=read(objects).step + 1, paused=True)
    paused.overwrite(objects)


def resume(objects: Objects, *, done: bool) -> None:
    """End a pause, if there is one. With `done`, the archive already holds the table's earlier counts."""
    state = read(objects)
    if state.paused:
        replace(state, paused=False, done=done).write(objects)


def run(context: Context, until: int) -> None:
    """Take steps until all links are copied. The next run takes up what is left at `until`."""
    with suppress(Conflict):  # another run has moved on, and goes on from there
        while context.clock() < until:
            state = read(context.objects)
            if state.done or state.paused or _format_1_may_write(context):
                return
            with parquet.workspace(context.objects) as workspace:
                _step(context, workspace, state, until)


def _format_1_may_write(context: Context) -> bool:
    """Say whether a function of format 1 may still be running. The fold's first run finds out if there were any."""
    if context.local:
        return False
    fold = windows.read(context)
    if fold.version == MISSING:
        return True
    return fold.waiting_since is not None and is_within(context.clock(), fold.waiting_since, windows.UPGRADE_WAIT)


def _step(context: Context, workspace: Workspace, state: State, until: int) -> None:
    objects = context.objects
    if state.links:
        groups = _groups(state.links)
        writing.load(workspace, "earlier", (row for group in groups for row in _take(context, group)))
    else:
        links: list[str] = []
        writing.load(workspace, "earlier", _next_rows(context, state, links))
        if not links:
            replace(state, done=True).write(objects)
            context.telemetry.log.info("All earlier counts are in the archive", links=state.links_done)
            return
        state = replace(state, links=links)
        state.write(objects)
        stored = read(objects)
        if stored != replace(state, version=stored.version):
            raise Conflict
        state = stored
    writing.add_missing(context, workspace, "earlier")
    links_done = state.links_done + len(state.links)
    replace(state, step=state.step + 1, last_link=state.links[-1], links=[], links_done=links_done).write(objects)
    context.telemetry.log.info("Earlier counts are being copied to the archive", links=links_done)


def _next_rows(context: Context, state: State, links: list[str]) -> Iterator[Row]:
    """Yield the rows of as many further links as fit in a step, and add those to `links`."""
    deadline = context.clock() + READING_TIME
    rows = 0
    for group in _groups(islice(_scan(context, state.last_link), LINKS_A_STEP)):
        links += group
        for row in _take(context, group):
            rows += 1
            yield row
        if rows >= ROWS_A_STEP or context.clock() >= deadline:
            return


def _scan(context: Context, last_link: str | None) -> Iterator[str]:
    """Yield each link that has click items. A scan gives a link's items together, and its head last."""
    after = ledger.head_key(last_link) if last_link else None
    partitions = groupby(context.clicks.scan(CLICKS, after), itemgetter("pk"))
    return (partition for partition, _ in partitions if is_one_record(CLICKS, partition))


def _groups(links: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(links)
    return iter(lambda: list(islice(remaining, LINKS_AT_ONCE)), [])


def _take(context: Context, links: Sequence[str]) -> Iterator[Row]:
    """Yield these links' rows, and give their hours a time to live."""
    read_link = partial(earlier_rows.read, context.clicks)
    if context.local:
        of_links = list(map(read_link, links))
    else:
        with ThreadPoolExecutor(LINKS_AT_ONCE) as pool:
            of_links = list(pool.map(read_link, links))
    _expire_hours(context, [item for items in of_links for item in items])
    first_day = files.first_kept_day(context)
    for items in of_links:
        yield from earlier_rows.rows(items, first_day)


def _expire_hours(context: Context, items: Sequence[Item]) -> None:
    """Let each hour of format 1 live as long as its day, since no day's item holds its counts.

    A conflict means that the fold has rewritten the hour, which does the same.
    """
    puts = []
    for item in items:
        if "hour" not in item or item["sk"] == "head" or TTL in item:
            continue
        unindexed = {name: value for name, value in item.items() if name not in (BY_DUE.partition, BY_DUE.sort)}
        expires = ledger.day_expires(context, item["hour"] // 24) // SECOND
        puts.append([Put(CLICKS, unindexed | {TTL: expires}, {"hour": item["hour"], "window": None})])
    if not puts:
        return
    for outcome in context.clicks.write_each(puts):
        if isinstance(outcome, Unavailable) and not isinstance(outcome, Damaged):
            raise outcome
