"""Keeps the worker's progress in one document, so that any run takes up where another stopped."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

from hopline.storage.objects import MISSING, Objects, read_document, write_document

KEY = "erasure/state.json"


class Request(NamedTuple):
    """One erased link whose other copies must go."""

    pk: str
    sk: str
    link_id: str
    created_at: int
    is_final: bool
    """Whether no further copy could appear when its pass began. If one could, it also joins a later pass."""


@dataclass
class Pass:
    """One visit to every place that holds copies, for many links at once."""

    requests: list[Request]
    began_at: int
    step: int = 0
    cursor: Any = None
    """How far the present step has come. Each step gives it a meaning of its own."""
    checked_files: list[str] = field(default_factory=list)
    """The files of the present list that hold no erased value."""
    unfinished: list[str] = field(default_factory=list)
    """The links of which a step had to leave something to a later pass."""

    @cached_property
    def link_ids(self) -> list[str]:
        return sorted({request.link_id for request in self.requests})

    def leave_unfinished(self, link_ids: list[str]) -> None:
        self.unfinished = sorted({*self.unfinished, *link_ids})

    def next_step(self) -> None:
        self.step += 1
        self.cursor = None
        self.checked_files = []

    def to_document(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass
class State:
    current: Pass | None = None
    last_began_at: int = 0
    last_ended_at: int = 0
    replaced_files: dict[str, int] = field(default_factory=dict)
    """The unlisted files that hold erased values, each with the moment at which it was found so."""
    unpurged: dict[str, int] = field(default_factory=dict)
    """For each SQLite database whose files may hold erased values, how far its stream had come at the pass's end."""
    last_purge: list[int] | None = None
    """When the last try to purge them began and ended."""
    version: str = MISSING

    @classmethod
    def read(cls, objects: Objects) -> Self:
        document, version = read_document(objects, KEY)
        if document is None:
            return cls()
        current = document["current"]
        if current:
            requests = [Request(*request) for request in current["requests"]]
            document["current"] = Pass(**current | {"requests": requests})
        return cls(**document | {"version": version})

    def write(self, objects: Objects) -> None:
        """Store it, or raise `Conflict` if another run has done so since it was read."""
        current = self.current.to_document() if self.current else None
        document = vars(self) | {"current": current, "version": MISSING}
        write_document(objects, KEY, document, if_version=self.version)
