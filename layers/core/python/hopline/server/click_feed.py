"""Stands in for the real-time log: holds visits in a bounded buffer, and hands them to the counting process."""

import asyncio
from typing import Any, NamedTuple

from hopline.clock import SECOND, system_clock
from hopline.server.folder import StartError
from hopline.server.supervisor import Supervisor
from hopline.telemetry import Telemetry

CAPACITY = 100_000
BATCH = 10_000
PAUSE_SECONDS = 0.25
RETRY_SECONDS = 1
STOP_SECONDS = 30


class Request(NamedTuple):
    """What the log needs of one request. It is formatted in the other process, off the redirects' core."""

    at: int
    status: int
    host: str
    path: str
    outcome: str
    agent: str
    referrer: str
    country: str
    address: str
    from_qr_code: bool
    arrival: str
    location: str


class ClickFeed:
    def __init__(self, supervisor: Supervisor, telemetry: Telemetry, capacity: int = CAPACITY) -> None:
        self.dropped = 0
        self._reported = 0
        self._supervisor = supervisor
        self._telemetry = telemetry
        self._capacity = capacity
        self._buffer: list[tuple[Any, ...]] = []
        self._shard = f"local-{system_clock()}"
        self._sequence = 0
        self._complete_until = 0
        self._stopping = False

    @property
    def buffered(self) -> int:
        return len(self._buffer)

    def add(self, *request: Any) -> None:
        """Buffer the fields of a `Request`, or drop them if the buffer is full. It never waits."""
        if len(self._buffer) < self._capacity:
            self._buffer.append(request)
        else:
            self.dropped += 1

    async def start(self) -> asyncio.Task[None]:
        """Start the process, and return the task that feeds it until `stop`."""
        if not await self._spawn():
            raise StartError("The process that counts clicks did not start; its error is above.")
        self._task = asyncio.create_task(self._run())
        return self._task

    async def stop(self) -> None:
        self._stopping = True
        await asyncio.wait([self._task], timeout=STOP_SECONDS)
        self._task.cancel()
        await asyncio.wait([self._task])
        self.dropped += len(self._buffer)
        self._report_drops()
        await self._supervisor.stop()

    async def _spawn(self) -> bool:
        self._child = await self._supervisor.spawn()
        if not await self._child.receive():
            return False
        self._supervisor.note_ready()
        return True

    async def _run(self) -> None:
        while self._buffer or not self._stopping:
            if self._buffer or abs(system_clock() - self._complete_until) >= SECOND:
                await self._deliver()
                self._report_drops()
            if len(self._buffer) < BATCH and not self._stopping:
                await asyncio.sleep(PAUSE_SECONDS)

    async def _deliver(self) -> None:
        """Send one batch, which leaves the buffer only once it is counted.

        If it is sent again, its sequence numbers keep it from counting twice.
        """
        batch = self._buffer[:BATCH]
        through = self._buffer[BATCH][0] if len(self._buffer) > BATCH else system_clock()
        self._child.send((self._shard, self._sequence, batch, through))
        self._supervisor.note_sent(self._sequence)
        counted = await self._child.receive()
        self._supervisor.note_answered(self._sequence, is_refused=not counted)
        if counted:
            del self._buffer[: len(batch)]
            self._sequence += len(batch)
            self._complete_until = through
            return
        await asyncio.sleep(RETRY_SECONDS)
        if counted is None:
            await self._spawn()

    def _report_drops(self) -> None:
        if self.dropped > self._reported:
            self._telemetry.log.warning(
                "Click records were dropped", dropped=self.dropped - self._reported, total=self.dropped
            )
            self._reported = self.dropped
