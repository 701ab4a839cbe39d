import json

import pytest

from hopline.storage.schema import LINKS
from tests.support.background import Background
from tests.support.cloudfront import CloudFront
from tests.support.service import DESTINATION, refusal

FALLBACK = "https://example.org/over"


def test_a_link_starts_on_time_through_every_cache(service):
    link = service.admin.shorten(alias="promo", starts_at=service.clock.after(7), fallback_url=FALLBACK)
    edge = CloudFront(service)
    assert (link["state"], edge.get("/promo"), service.admin.aliases(state="scheduled")) == (
        "scheduled",
        (404, None),
        ["promo"],
    )
    service.clock.advance(5)
    assert edge.get("/promo") == (404, None)
    service.clock.advance(2)
    assert edge.get("/promo") == (302, DESTINATION)
    too_late = service.admin.edit(link, starts_at="2099-01-01T00:00:00Z", expires_at="2098-01-01T00:00:00Z")
    assert refusal(too_late) == (422, "invalid", "starts_at")


def test_a_fallback_follows_expiry_alone_counts_as_refused_and_keeps_the_link_from_a_tombstone(service):
    background, edge = Background(service), CloudFront(service)
    link = service.admin.shorten(
        alias="promo", status_code=301, expires_at=service.clock.after(3), fallback_url=FALLBACK
    )
    assert edge.get("/promo") == (301, DESTINATION)
    background.pass_days(100)
    assert edge.get("/promo") == (302, FALLBACK)
    edge.deliver_log()
    assert (service.admin.report(link)["refused"], service.admin.read(link)["state"]) == (1, "expired")
    service.clock.reach(service.admin.act(link, "disable").json()["effective_at"])
    assert edge.get("/promo") == (404, None)
    service.admin.act(link, "enable")
    service.clock.reach(service.admin.remove(link).json()["effective_at"])
    assert edge.get("/promo") == (404, None)


def test_every_address_is_checked_searched_and_gone_from_a_tombstone(service):
    def fields(url):
        entry = {"destination": url}
        return {"fallback_url": url, "rules": [entry], "split": [entry | {"weight": 1}]}

    link = service.admin.shorten(**fields("https://SECRET.example"))
    for name, value in fields("http://10.0.0.1/").items():
        field = name if name == "fallback_url" else f"{name}.0.destination"
        assert (
            refusal(service.admin.attempt(**{name: value}))
            == refusal(service.admin.edit(link, **{name: value}))
            == (422, "invalid", field)
        )
    assert (link["split"][0]["destination"], service.admin.aliases(q="secret")) == (
        "https://secret.example/",
        [link["alias"]],
    )
    assert service.admin.attempt(reuse=True).status_code == 201
    service.admin.remove(link)
    Background(service).pass_days(31)
    assert "secret" not in json.dumps(list(service.store.scan(LINKS)))


@pytest.mark.parametrize(
    ("destination", "query", "expected"),
    [
        ("/", "My%20Filter=1&7=x&bare", "/?My%20Filter=1&7=x&bare"),
        ("/?a=1&b=%2F+&a=2#/x?a=3", "a=9&a=8", "/?b=%2F+&a=9&a=8#/x?a=3"),
        ("/?My+Filter=0&&z", "My%20Filter=1", "/?&z&My%20Filter=1"),
        ("/?#f", "", "/?#f"),
        ("/", "x=%0D%0ASet-Cookie:a&y=%ff%", "/?x=%0D%0ASet-Cookie:a&y=%ff%"),
    ],
)
def test_a_forwarded_query_arrives_as_sent_and_wins_a_clash(service, destination, query, expected):
    for alias, forward in ("on", True), ("off", False):
        service.admin.shorten(DESTINATION[:-1] + destination, alias=alias, forward_query=forward)
        response = service.visitor.get(f"/{alias}?{query}")
        assert response.headers["location"] == DESTINATION[:-1] + (expected if forward else destination)
        assert (response.headers["cache-control"] == "no-store") == forward
