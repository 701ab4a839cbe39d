import itertools
import re

import pytest

from hopline.errors import Unavailable
from hopline.storage.schema import LINKS
from tests.support.service import DESTINATION, at_once, refusal

KEY = {"Idempotency-Key": "order-1"}


def test_a_generated_link_has_the_documented_defaults(service):
    response = service.member("ana").attempt()
    link = response.json()
    assert re.fullmatch("[0-9A-Za-z]{7}", link["alias"])
    assert link["short_url"] == f"https://sho.rt/{link['alias']}"
    assert (link["owner"], link["state"], link["status_code"], link["cache_seconds"]) == ("ana", "active", 302, 60)
    assert (link["expires_at"], link["idle_days"]) == (None, 1826)
    assert service.admin.get(response.headers["location"]).json() == link
    assert service.location(link["alias"]) == DESTINATION


def test_an_expiry_keeps_its_moment_and_null_means_never(service):
    assert service.admin.shorten(expires_at="2031-01-01T10:48:00+03:00")["expires_at"] == "2031-01-01T07:48:00Z"
    assert service.admin.shorten(expires_at="2031-01-01T00:00:00.000123Z")["expires_at"].endswith(".000123Z")
    assert service.admin.shorten(expires_at=None)["expires_at"] is None


def test_a_collision_is_drawn_again_and_so_is_a_reserved_word(service):
    service.configure({"generate_name": iter(["aaaaaaa", "aaaaaaa", "HealthZ", "bbbbbbb"]).__next__})
    assert [service.admin.shorten()["alias"] for _ in range(2)] == ["aaaaaaa", "bbbbbbb"]


def test_a_generator_that_repeats_itself_ends_in_503(service):
    service.configure({"generate_name": lambda: "aaaaaaa"})
    service.admin.shorten()
    assert refusal(service.admin.attempt()) == (503, "unavailable", None)


def test_of_twenty_threads_claiming_one_name_exactly_one_wins(service):
    spellings = ["promo", "Promo", "PROMO", "pRoMo"]
    responses = at_once(20, lambda n: service.admin.attempt(alias=spellings[n % 4], destination=f"{DESTINATION}{n}"))
    assert sorted(response.status_code for response in responses) == [201] + [409] * 19
    (winner,) = (response.json() for response in responses if response.status_code == 201)
    assert {service.location(spelling) for spelling in spellings} == {winner["destination"]}


@pytest.mark.parametrize("fields", [{}, {"alias": "Promo"}])
def test_twenty_retries_with_one_key_make_one_link(service, fields):
    responses = at_once(20, lambda _: service.admin.attempt(KEY, **fields))
    assert sorted(response.status_code for response in responses) == [200] * 19 + [201]
    assert {response.json()["id"] for response in responses} == {link["id"] for link in service.admin.links()}


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("kind", ["generated", "custom", "external", "batch"])
def test_a_failure_at_any_store_call_then_a_retry_leaves_exactly_one_link(service, kind, after, monkeypatch):
    monkeypatch.setattr("hopline.access.key_uses.Recorder.note", lambda *_: None)  # its failure fails no request
    service.configure(monthly_quota=1000)
    for broken in itertools.count():
        member, calls = service.member(f"owner{broken}"), itertools.count()

        def around(name, call, calls=calls, broken=broken):
            if next(calls) != broken:
                return call()
            if after:
                call()
            raise Unavailable

        body = {"destination": DESTINATION}
        body |= {"custom": {"alias": f"Name{broken}"}, "external": {"external_id": "row"}}.get(kind, {})
        path, body = ("/v1/links/batch", {"links": [body]}) if kind == "batch" else ("/v1/links", body)
        headers = {} if kind == "external" else KEY
        service.around = around
        first = member.post(path, json=body, headers=headers)
        service.around = lambda name, call: call()
        retry = member.post(path, json=body, headers=headers).json()
        assert list(member.links()) == [retry["results"][0]["link"] if kind == "batch" else retry]
        if next(calls) <= broken:
            break
        assert first.status_code == 503
    assert broken >= 5


def test_an_idempotency_key_is_for_one_owner_one_body_and_one_day(service):
    first = service.admin.attempt(KEY).json()
    assert refusal(service.admin.attempt(KEY, title="x")) == (422, "idempotency_key_reused", "Idempotency-Key")
    assert service.member().attempt(KEY).status_code == 201
    service.clock.advance(86_399)
    assert service.admin.attempt(KEY).json() == first
    service.clock.advance(3)
    assert service.admin.attempt(KEY, title="x").status_code == 201


def test_a_retry_gets_its_link_even_where_a_new_request_would_be_refused(service):
    body = {"expires_at": service.clock.after(5)}
    first = service.admin.attempt(KEY, **body).json()
    service.clock.advance(10)
    assert service.admin.attempt(KEY, **body).json()["id"] == first["id"]


def test_reuse_returns_only_the_owners_live_link(service):
    ana, ben = service.member("ana"), service.member("ben")
    link = ana.shorten()
    again = ana.attempt(reuse=True, destination="https://EXAMPLE.com")
    assert (again.status_code, again.json()["id"]) == (200, link["id"])
    assert ben.attempt(reuse=True).status_code == 201
    assert [ana.attempt(reuse=True, alias="mine").status_code for _ in range(2)] == [201, 200]
    for live in ana.links():
        ana.act(live, "disable")
    assert ana.attempt(reuse=True).status_code == 201


def test_an_external_id_finds_its_link_years_later_and_only_for_its_owner(service):
    ana = service.member("ana")
    link = ana.shorten(external_id="row-1")
    service.clock.advance(400 * 86_400)
    again = ana.attempt(external_id="row-1", title="other")
    assert (again.status_code, again.json()["id"]) == (200, link["id"])
    assert service.member("ben").shorten(external_id="row-1")["id"] != link["id"]
    service.admin.edit(link, owner="ben")
    assert refusal(ana.attempt(external_id="row-1")) == (409, "external_id_taken", "external_id")


def test_only_an_admin_names_another_owner(service):
    assert service.admin.shorten(owner="ben", external_id="x")["owner"] == "ben"
    assert refusal(service.member("ana").attempt(owner="ben", external_id="x")) == (403, "forbidden", "owner")


def test_an_import_brings_its_date_and_may_have_expired(service):
    link = service.admin.shorten(
        created_at="2020-01-01T00:00:00Z", expires_at="2021-01-01T00:00:00Z", imported_clicks=7
    )
    assert (link["created_at"], link["state"], link["imported_clicks"]) == ("2020-01-01T00:00:00Z", "expired", 7)


def test_a_batch_answers_in_order_and_each_link_stands_alone(service):
    service.admin.shorten(alias="taken")
    links = [
        {"destination": DESTINATION},
        {"destination": "ftp://x"},
        5,
        {"destination": DESTINATION, "alias": "Taken"},
    ]
    results = service.admin.post("/v1/links/batch", json={"links": links}, headers=KEY).json()["results"]
    assert [result["status"] for result in results] == [201, 422, 422, 409]
    assert [result["error"]["field"] for result in results[1:]] == ["destination", "link", "alias"]
    again = service.admin.post("/v1/links/batch", json={"links": links}, headers=KEY).json()["results"]
    assert again == [results[0] | {"status": 200}, *results[1:]]
    assert refusal(service.admin.post("/v1/links/batch", json={"links": links[:1] * 101})) == (422, "invalid", "links")


def test_twins_within_a_batch_make_one_link(service):
    links = [{"destination": DESTINATION, "alias": "one"}] * 2 + [{"destination": DESTINATION, "external_id": "x"}] * 2
    results = service.admin.post("/v1/links/batch", json={"links": links}).json()["results"]
    assert sorted(result["status"] for result in results) == [200, 201, 201, 409]


def test_every_item_has_a_format_and_none_that_holds_a_name_has_a_ttl(service):
    service.admin.remove(service.admin.shorten(alias="Promo", external_id="x"))
    items = list(service.store.scan(LINKS))
    assert {item["format"] for item in items} == {3}
    assert [item.get("ttl") for item in items if item["sk"] == "name"] == [None, None]


def test_a_dry_run_gives_the_results_and_writes_nothing(service):
    service.admin.shorten(alias="taken", external_id="old")
    before = list(service.store.scan(LINKS))
    fields = [
        {},
        {"alias": "TAKEN", "case_sensitive": True},
        {"external_id": "old"},
        {"alias": "New"},
        {"alias": "new"},
    ]
    body = {"links": [{"destination": DESTINATION, **more} for more in fields], "dry_run": True}
    results = service.admin.post("/v1/links/batch", json=body).json()["results"]
    assert [result["status"] for result in results] == [201, 409, 200, 201, 409]
    assert list(service.store.scan(LINKS)) == before


def test_an_import_may_bring_a_link_that_was_never_live(service):
    ana = service.member()
    link = ana.shorten(disabled_by="member", disabled_reason="banned")
    assert (link["state"], link["disabled_reason"], service.location(link["alias"])) == ("disabled", "banned", None)
    assert refusal(ana.attempt(disabled_by="admin")) == (403, "forbidden", "disabled_by")


def test_reuse_keeps_to_an_expiry_that_is_asked_for_and_shares_no_click_limit(service):
    soon = {"expires_at": service.clock.after(60)}
    asked = [{}, soon, soon, {"max_clicks": 1}, {"max_clicks": 1}, {}]
    assert [service.admin.attempt(reuse=True, **more).status_code for more in asked] == [201, 201, 200, 201, 201, 200]
