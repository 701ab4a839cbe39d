"""What one process knows of the bytes that each owner has stored this month."""

import threading
from dataclasses import dataclass, field


@dataclass
class Usage:
    saved: int = 0
    """The count in the table, when it was last seen."""
    seen_at: int | None = None
    unsaved: int = 0
    """The bytes that this process has yet to add to that count."""
    lock: threading.Lock = field(default_factory=threading.Lock)


class Usages:
    def __init__(self) -> None:
        self._month = ""
        self._by_owner: dict[str, Usage] = {}
        self._lock = threading.Lock()

    def of(self, owner: str, month: str) -> Usage:
        with self._lock:
            if month != self._month:
                self._month = month
                self._by_owner.clear()
            return self._by_owner.setdefault(owner, Usage())
