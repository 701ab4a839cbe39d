"""Waiting clicks and queued work outlast a clock that moves."""

import pytest

from hopline.clock import HOUR, SECOND
from hopline.server.click_process import stream_records
from hopline.server.queues import Queue
from tests.support.clicks import CHROME

SIX_YEARS = 6 * 365 * 24


@pytest.mark.parametrize("hours", [-1, -2, SIX_YEARS])
def test_a_click_that_reaches_the_stream_after_the_clock_moved_is_counted(sqlite_service, sqlite_stream, hours):
    link = sqlite_service.admin.shorten()
    line = sqlite_stream.line(link)
    sqlite_service.clock.advance(hours * 3600 - 1)
    sqlite_stream.send(line)
    assert sqlite_service.admin.read(link)["clicks"] == 1


@pytest.mark.parametrize("hours", [-2, -SIX_YEARS, SIX_YEARS])
def test_a_click_in_the_servers_buffer_is_counted_after_any_step(sqlite_service, sqlite_stream, hours):
    link, now = sqlite_service.admin.shorten(), sqlite_service.clock.now
    visit = (now, 302, "", "/a", f"click:{link['id']}", CHROME, "", "", "", False, "", "")
    sqlite_stream.deliver(stream_records("local", 0, [visit], now + hours * HOUR))
    assert sqlite_service.admin.read(link)["clicks"] == 1


def test_work_queued_before_the_clock_stepped_back_does_not_wait_for_it(sqlite_service):
    queue, handled = Queue("work", sqlite_service.store, sqlite_service.clock), []
    queue.send([{"id": 1}])
    sqlite_service.clock.advance(-2 * HOUR / SECOND)
    queue.pump(lambda event: handled.extend(event["Records"]) or {"batchItemFailures": []})
    assert [record["body"] for record in handled] == ['{"id": 1}']
