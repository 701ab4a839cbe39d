"""Repeats a read and its conditional write when another writer came first."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from hopline.errors import Unavailable
from hopline.storage.store import Conflict

ATTEMPTS = 20

T = TypeVar("T")


def retry(attempt: Callable[[], T], subject: str) -> T:
    """Return the result of the first attempt that raises no `Conflict`. `subject` names what is being changed."""
    for _ in range(ATTEMPTS):
        with suppress(Conflict):
            return attempt()
    raise Unavailable(f"Other changes to {subject} keep coming first. Try again.", "throttled")
