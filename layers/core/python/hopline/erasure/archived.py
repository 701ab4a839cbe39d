"""Blanks what the archive took from an erased link's addresses. Its rows stay, and so do all counts."""

from functools import partial

from hopline.archive import files, summaries, writing
from hopline.archive.compaction import Writers, is_closed
from hopline.archive.files import File
from hopline.clicks import upkeep
from hopline.clock import DAY
from hopline.context import Context
from hopline.erasure.rewriting import Rewriter
from hopline.erasure.state import Pass, State
from hopline.storage.parquet import Workspace

_COLUMNS = ("variant", "utm_source", "utm_medium", "utm_campaign")
IS_ERASED = f"link_id IN (FROM erased) AND coalesce({', '.join(_COLUMNS)}) IS NOT NULL"
_BLANKED = ", ".join(f"CASE WHEN link_id NOT IN (FROM erased) THEN {name} END AS {name}" for name in _COLUMNS)
BLANKED_FILE = f"SELECT * REPLACE ({_BLANKED}) FROM file"


def blank(context: Context, state: State, work: Pass, until: int) -> bool:
    """Go through the days since the oldest of the links was made. The cursor is the first day that is not done."""
    if work.cursor is None:
        work.cursor = min(request.created_at for request in work.requests) // DAY - 1  # clocks may differ
    if not upkeep.writers(context).backfill_is_done:  # it may yet add rows with variants
        work.leave_unfinished(work.link_ids)
    for day in files.days(context.objects):
        if day < work.cursor:
            continue
        if not _blank_day(context, state, work, day, until):
            return False
        work.cursor = day + 1
        work.checked_files = []
    return True


def _blank_day(context: Context, state: State, work: Pass, day: int, until: int) -> bool:
    objects = context.objects
    day_list = files.list_of(day)
    hashes = {files.link_hash(link_id) for link_id in work.link_ids}

    def may_hold_them(writers: Writers, key: str) -> bool:
        file = File.from_key(key)
        return writers.are_done_with(file) and not hashes.isdisjoint(range(file.first_hash, file.last_hash + 1))

    def candidates() -> list[str]:
        keys = day_list.read(objects)
        writers = upkeep.writers(context)  # after the list, so that it covers every merged file there
        return [key for key in keys if may_hold_them(writers, key)]

    def save_clean(workspace: Workspace, key: str) -> str:
        summaries.discard(objects, day)  # in case this run ends right after the swap
        return writing.save_changed(workspace, File.from_key(key), BLANKED_FILE).key

    # Read before the list is cleaned: a merge of files up to this window can then no longer list an erased value.
    earlier_writers = upkeep.writers(context)
    rewriter = Rewriter(context, state, work, day_list, IS_ERASED, save_clean)
    if not rewriter.clean_listed(candidates, until):
        return False
    if not rewriter.condemn_unlisted(partial(may_hold_them, earlier_writers), until):
        return False
    if any(key.startswith(day_list.folder) for key in state.replaced_files):
        summaries.discard(objects, day)
        if is_closed(context, day) and earlier_writers.backfill_is_done:
            summaries.update(objects, day)
    return True
