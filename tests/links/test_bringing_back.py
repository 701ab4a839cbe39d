"""Whatever brings a link back checks all its stored addresses."""

import pytest

from hopline.model.deny_list import LEASE
from tests.support.service import DESTINATION, refusal

BAD = "https://shop.bad.example/"
PLACES = {
    "destination": {"destination": BAD},
    "fallback_url": {"fallback_url": BAD},
    "rules.0.destination": {"rules": [{"os": ["ios"], "destination": BAD}]},
    "split.1.destination": {"split": [{"destination": DESTINATION, "weight": 1}, {"destination": BAD, "weight": 1}]},
}
SOON, LATER = "2031-01-01T00:00:00Z", "2032-01-01T00:00:00Z"


def deny(service):
    service.admin.put("/v1/denied-hosts/bad.example")
    service.clock.now += LEASE


@pytest.mark.parametrize("field", PLACES)
def test_a_link_with_a_denied_address_is_neither_enabled_nor_restored(service, field):
    ana = service.member()
    disabled, deleted = ana.shorten(**PLACES[field]), ana.shorten(**PLACES[field])
    ana.act(disabled, "disable")
    ana.remove(deleted)
    deny(service)
    for caller in ana, service.admin:
        assert refusal(caller.act(disabled, "enable")) == (422, "invalid", field)
        assert refusal(caller.act(deleted, "restore")) == (422, "invalid", field)
    assert service.location(disabled["alias"]) is None
    assert service.location(deleted["alias"]) is None


@pytest.mark.parametrize(
    ("made", "edit"),
    [
        ({"expires_at": SOON}, {"expires_at": LATER}),
        ({"expires_at": SOON}, {"expires_at": None}),
        ({"idle_days": 30}, {"idle_days": 31}),
        ({"idle_days": 30}, {"idle_days": None}),
        ({"idle_days": 30}, {"expires_at": LATER}),
        ({"starts_at": LATER}, {"starts_at": SOON}),
        ({"starts_at": LATER}, {"starts_at": None}),
        ({"max_clicks": 1}, {"max_clicks": 2}),
        ({"max_clicks": 1}, {"max_clicks": None}),
        ({"password": "open sesame"}, {"password": None}),
    ],
)
def test_an_edit_that_lets_more_visitors_in_needs_acceptable_addresses(sqlite_service, made, edit):
    ana = sqlite_service.member()
    link = ana.shorten(BAD, **made)
    deny(sqlite_service)
    assert refusal(ana.edit(link, **edit)) == (422, "invalid", "destination")
    assert ana.edit(link, **edit, destination=DESTINATION).status_code == 200


@pytest.mark.parametrize(
    "edit",
    [{"title": "Old"}, {"expires_at": SOON}, {"starts_at": SOON}, {"max_clicks": 1}, {"password": "open sesame"}],
)
def test_any_other_edit_leaves_the_addresses_alone(sqlite_service, edit):
    ana = sqlite_service.member()
    link = ana.shorten(BAD, expires_at=LATER, max_clicks=5)
    deny(sqlite_service)
    assert ana.edit(link, **edit).status_code == 200


@pytest.mark.parametrize("edit", [{"idle_days": 900}, {"expires_at": SOON}])
def test_an_idle_links_life_can_be_shortened(sqlite_service, edit):
    link = sqlite_service.admin.shorten(BAD, idle_days=1000)
    deny(sqlite_service)
    assert sqlite_service.admin.edit(link, **edit).status_code == 200


def test_an_expired_link_is_not_extended_and_a_live_one_is_not_reused(sqlite_service):
    ana = sqlite_service.member()
    expired = ana.shorten(BAD, expires_at=sqlite_service.clock.after(1))
    ana.shorten(BAD)
    deny(sqlite_service)
    assert refusal(ana.edit(expired, expires_at=LATER)) == (422, "invalid", "destination")
    assert refusal(ana.attempt(destination=BAD, reuse=True)) == (422, "invalid", "destination")


def test_the_settings_count_as_the_deny_list_does(sqlite_service):
    link = sqlite_service.admin.shorten(BAD)
    sqlite_service.admin.act(link, "disable")
    sqlite_service.configure(allow_hosts=("example.com",))
    assert refusal(sqlite_service.admin.act(link, "enable")) == (422, "invalid", "destination")


def test_the_remedies_that_a_refusal_names_bring_a_deleted_link_back(sqlite_service):
    ana = sqlite_service.member()
    plain, with_fallback = ana.shorten(BAD), ana.shorten(fallback_url=BAD)
    ana.remove(plain)
    ana.remove(with_fallback)
    deny(sqlite_service)
    assert "Restore it with another destination" in ana.act(plain, "restore").json()["detail"]
    assert ana.act(plain, "restore", destination=DESTINATION).json()["state"] == "active"

    assert "disable the link and then restore it" in ana.act(with_fallback, "restore").json()["detail"]
    ana.act(with_fallback, "disable")
    ana.act(with_fallback, "restore")
    ana.edit(with_fallback, fallback_url=None)
    assert ana.act(with_fallback, "enable").json()["state"] == "active"
