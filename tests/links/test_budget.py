"""Each owner's monthly budget of bytes."""

import json

import pytest

from hopline.links import budget
from hopline.storage.schema import COUNTERS, EVENTS, LINKS, RECEIPTS
from tests.support.background import Background
from tests.support.service import DESTINATION, refusal

OVER = (429, "quota_exceeded", None)


def long_rules(letter="x"):
    """They take 100 KB."""
    return [{"country": ["FR"], "destination": f"{DESTINATION}{n}/{letter * 4950}"} for n in range(20)]


def stored_bytes(service):
    items = [item for table in (LINKS, EVENTS, RECEIPTS) for item in service.store.scan(table)]
    return sum(len(json.dumps(item, separators=(",", ":"))) for item in items)


def counted_bytes(service):
    return sum(item["count"] for item in service.store.scan(COUNTERS) if item["pk"].startswith("bytes#"))


def spend(ana):
    """Uses up a budget of 1 MB."""
    for _ in range(4):
        ana.shorten(rules=long_rules())
    for _ in range(4):
        results = ana.post("/v1/links/batch", json={"links": [{"destination": DESTINATION}] * 100}).json()["results"]
    assert results[-1]["error"]["code"] == "quota_exceeded"


def run_job(client, background, select, action, **change):
    response = client.post("/v1/jobs", json={"select": select, "action": action, "change": change})
    assert response.status_code == 202, response.text
    background.run()
    return client.get(f"/v1/jobs/{response.json()['id']}").json()


def test_the_count_is_what_creations_edits_and_jobs_have_stored(service):
    background = Background(service)
    ana = service.member("ana")
    before = stored_bytes(service)
    link = ana.attempt({"idempotency-key": "once"}, rules=long_rules(), tags=["t"]).json()
    ana.post("/v1/links/batch", json={"links": [{"destination": DESTINATION, "tags": ["t"]}] * 2})
    assert ana.edit(link, rules=long_rules("y")).is_success
    assert run_job(ana, background, {"tag": "t"}, "edit", rules=long_rules("z"))["done"] == 3

    assert counted_bytes(service) == pytest.approx(stored_bytes(service) - before, rel=0.01)


def test_a_spent_budget_refuses_its_owner_alone_until_the_next_month(sqlite_service):
    service = sqlite_service
    service.configure(monthly_storage_mb=1)
    ana = service.member("ana")
    link = ana.shorten()
    spend(ana)

    response = ana.attempt()
    assert refusal(response) == OVER
    assert "1 MB" in response.json()["detail"]
    assert "HOPLINE_MONTHLY_STORAGE_MB" in response.json()["detail"]
    assert refusal(ana.edit(link, title="t" * 200, fallback_url=DESTINATION + "f" * 500)) == OVER
    service.configure(monthly_storage_mb=1)  # new processes know it too
    assert refusal(ana.attempt()) == OVER
    service.member("bo").shorten()
    assert service.admin.edit(link, rules=long_rules()).is_success

    service.clock.advance(int(response.headers["retry-after"]))
    ana.shorten()


def test_a_spent_budget_holds_up_no_takedown(sqlite_service):
    service = sqlite_service
    background = Background(service, monthly_storage_mb=1)
    ana = service.member("ana")
    link = ana.shorten()
    ana.shorten(tags=["t"])
    spend(ana)

    assert ana.act(link, "disable", reason="r" * 300).is_success
    assert refusal(ana.act(link, "disable", reason="s" * 300)) == OVER
    assert ana.remove(link).is_success
    assert ana.act(link, "erase").is_success
    for action in "disable", "delete", "erase":
        assert run_job(ana, background, {"tag": "t"}, action)["done"] == 1


def test_a_job_that_cannot_fit_changes_no_link(sqlite_service):
    service = sqlite_service
    background = Background(service, monthly_storage_mb=1)
    ana = service.member("ana")
    links = [ana.shorten(tags=["t"]) for _ in range(6)]

    by_ids = {"select": {"ids": [link["id"] for link in links]}, "action": "edit", "change": {"rules": long_rules()}}
    assert refusal(ana.post("/v1/jobs", json=by_ids)) == OVER
    job = run_job(ana, background, {"tag": "t"}, "edit", rules=long_rules())

    assert (job["state"], job["done"]) == ("cancelled", 0)
    assert "HOPLINE_MONTHLY_STORAGE_MB" in job["detail"]
    assert {ana.read(link)["version"] for link in links} == {1}


def test_the_receipts_of_reuses_count(sqlite_service):
    service = sqlite_service
    service.configure(monthly_storage_mb=1)
    ana = service.member("ana")
    body = {"destination": DESTINATION + "x" * 7900, "reuse": True}
    ana.post("/v1/links", json=body)
    for key in "ab":
        response = ana.post("/v1/links/batch", json={"links": [body] * 100}, headers={"idempotency-key": key})
    assert response.json()["results"][-1]["error"]["code"] == "quota_exceeded"


def test_plain_links_share_one_write_of_the_count(sqlite_service):
    service = sqlite_service
    service.configure(rate_limit=0)
    ana = service.member("ana")
    calls = []
    service.around = lambda name, call: calls.append(name) or call()
    while not counted_bytes(service):
        ana.shorten()
    assert calls.count("add") == 1
    assert calls.count("write_each") > 100


def test_a_million_imported_links_fit_the_default(sqlite_service):
    service = sqlite_service
    ana = service.member("ana")
    before = stored_bytes(service)
    row = {"destination": DESTINATION + "x" * 150, "title": "t" * 60, "tags": ["spring", "mail"]}
    links = [row | {"alias": f"Offer-{n}", "external_id": f"customer-{n}"} for n in range(100)]
    assert ana.post("/v1/links/batch", json={"links": links}, headers={"idempotency-key": "k"}).is_success

    each = (stored_bytes(service) - before) / len(links)
    assert 1000 < each < service.settings.monthly_storage_mb * budget.MB / 1_000_000
