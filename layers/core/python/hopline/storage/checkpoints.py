"""Defines the checkpoint: a small JSON document in the object store, in which a worker keeps its progress."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import TypeAdapter, ValidationError

from hopline.storage.objects import MISSING, Objects, Unreadable
from hopline.telemetry import Telemetry


class Garbled(Unreadable):
    """A checkpoint exists, and is not what was written."""

    def __init__(self, key: str, version: str) -> None:
        super().__init__(f"The file {key} is damaged.", key)
        self.version = version


@dataclass(kw_only=True)
class Checkpoint:
    """Subclasses add the fields. A write is conditional on the version that was read, so rival runs cannot mix."""

    KEY: ClassVar[str]
    """Where it is kept, if there is only one."""

    version: str = field(default=MISSING, compare=False)

    @classmethod
    def read(cls, objects: Objects, key: str | None = None) -> Self | None:
        """Return what is stored, or None if nothing is. A damaged one raises `Garbled`."""
        stored = objects.get(key or cls.KEY)
        if stored is None:
            return None
        try:
            checkpoint: Self = cls._adapter().validate_json(stored.data)
        except ValidationError:
            raise Garbled(key or cls.KEY, stored.version) from None
        checkpoint.version = stored.version
        return checkpoint

    @classmethod
    def resume(cls, objects: Objects, telemetry: Telemetry) -> Self:
        """Return what is stored, or else the start. It is for work that bears being done again."""
        try:
            return cls.read(objects) or cls()
        except Garbled as error:
            telemetry.log.error("A checkpoint is damaged, and its work starts again", file=error.key)
            return cls(version=error.version)

    def write(self, objects: Objects, key: str | None = None) -> None:
        """Store it, or raise `Conflict` if another run has done so since it was read."""
        objects.put(key or self.KEY, self.to_json(), if_version=self.version)

    def overwrite(self, objects: Objects, key: str | None = None) -> None:
        """Store it, whatever is there."""
        objects.put(key or self.KEY, self.to_json())

    def to_json(self) -> bytes:
        return self._adapter().dump_json(self, exclude={"version"})

    @classmethod
    @cache
    def _adapter(cls) -> TypeAdapter[Any]:
        return TypeAdapter(cls)
