"""Gives a process one folder for its temporary files, and removes the folders of processes that were killed.

Lambda kills a function that runs out of time or memory, and starts the next process on the same disk.
"""

import atexit
import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_PREFIX = "hopline-scratch-"


def claim() -> None:
    """Remove what earlier processes left, and have `tempfile` use a new folder, locked while this one lives."""
    parent = Path(tempfile.gettempdir())
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # its process is alive, or it is another user's
            descriptor = _lock(folder)
            shutil.rmtree(folder, ignore_errors=True)
            os.close(descriptor)
    # It gets its name only once it is locked, so that no other process takes it for abandoned.
    draft = Path(tempfile.mkdtemp(prefix=""))
    _lock(draft)
    folder = draft.rename(parent / f"{_PREFIX}{draft.name}")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    tempfile.tempdir = str(folder)


def _lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
