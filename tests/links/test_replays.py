"""A repeated creation tells nothing of what became of the link under another owner."""

import pytest

from tests.support.clicks import Stream
from tests.support.service import DESTINATION, refusal

KEY = {"Idempotency-Key": "k"}


def single(client, **fields):
    return client.attempt(KEY, **fields).json()


def in_a_batch(client, **fields):
    links = [{"destination": DESTINATION, **fields}]
    return client.post("/v1/links/batch", json={"links": links}, headers=KEY).json()["results"][0]["link"]


def click(service, link):
    service.visitor.get(f"/{link['alias']}", headers={"user-agent": "Mozilla/5.0 Firefox/130.0"})
    stream = Stream(service)
    stream.send(stream.line(link))
    assert service.admin.read(link)["clicks"] > 0


@pytest.mark.parametrize("create", [single, in_a_batch])
@pytest.mark.parametrize("fields", [{"max_clicks": 50}, {"reuse": True}])
def test_a_replay_after_a_handover_is_the_link_as_it_was_made(service, create, fields):
    ana = service.member("ana")
    link = create(ana, **fields)
    assert service.admin.edit(link, owner="ben", title="Ben's").is_success
    click(service, link)
    assert service.admin.read(link)["clicks_used"] == (1 if "max_clicks" in fields else None)
    assert create(ana, **fields) == link


def test_a_replay_after_the_new_owner_erased_the_link_does_not_name_them(sqlite_service):
    service = sqlite_service
    ana = service.member("ana")
    link = single(ana)
    service.admin.edit(link, owner="ben", cache_seconds=7)
    assert service.admin.act(link, "erase").is_success
    replayed = single(ana)
    assert (replayed["erased"], replayed["destination"]) == (True, None)
    for name in "owner", "cache_seconds", "version":
        assert replayed[name] == link[name]


def test_a_batch_shows_the_clicks_of_a_reused_link_while_it_is_the_callers(sqlite_service):
    service = sqlite_service
    ana = service.member("ana")
    click(service, ana.shorten())
    links = [{"destination": DESTINATION + "new"}, {"destination": DESTINATION, "reuse": True}]
    for _ in range(2):
        results = ana.post("/v1/links/batch", json={"links": links}, headers=KEY).json()["results"]
        assert [result["link"]["clicks"] for result in results] == [0, 1]


def test_neither_an_external_id_nor_reuse_finds_a_link_that_was_handed_over(sqlite_service):
    service = sqlite_service
    ana = service.member("ana")
    for link in ana.shorten(external_id="x"), ana.shorten(alias="sale"):
        service.admin.edit(link, owner="ben")
    assert refusal(ana.attempt(external_id="x"))[1] == "external_id_taken"
    assert ana.attempt(alias="sale", reuse=True).status_code == 409
    assert ana.attempt(reuse=True).status_code == 201
