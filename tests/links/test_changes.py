from tests.support.cloudfront import CloudFront
from tests.support.service import DESTINATION, at_once, moment, refusal

OTHER = "https://example.org/"


def test_an_edit_changes_only_what_it_names_and_is_kept_in_history(service):
    ana = service.member("ana")
    link = ana.shorten(title="Old", tags=["a"])
    service.clock.advance(1)
    edited = ana.edit(link, destination=OTHER, title=None, expires_at=None).json()
    assert [edited[name] for name in ("destination", "title", "tags", "version")] == [OTHER, None, ["a"], 2]
    service.admin.act(link, "disable", reason="phishing")
    latest, first = ana.get(f"/v1/links/{link['id']}/history").json()["items"]
    assert (latest["action"], latest["by"], latest["reason"]) == ("disable", "admin", "phishing")
    assert (first["by"], first["at"]) == ("ana", "2030-03-01T12:00:01Z")
    assert first["before"] == {"destination": DESTINATION, "title": "Old", "idle_days": 1826}


def test_history_keeps_the_latest_entries_within_an_items_size(service):
    link = service.admin.shorten()
    for number in range(42):
        assert service.admin.edit(link, destination=f"{OTHER}{number:07970}", title="短" * (900 + number)).is_success
    entries = service.admin.get(f"/v1/links/{link['id']}/history").json()["items"]
    assert entries[0]["version"] == 43
    assert 10 < len(entries) < 42


def test_if_match_guards_against_a_lost_update(service):
    link = service.admin.shorten()
    path = f"/v1/links/{link['id']}"
    headers = {"If-Match": service.admin.get(path).headers["etag"]}
    responses = at_once(8, lambda n: service.admin.patch(path, json={"title": str(n)}, headers=headers))
    assert sorted(response.status_code for response in responses) == [200] + [412] * 7
    assert refusal(service.admin.delete(path, headers=headers)) == (412, "version_mismatch", "If-Match")


def test_concurrent_changes_are_all_applied(service):
    link = service.admin.shorten()
    changes = [{"title": "t"}, {"tags": ["x"]}, {"status_code": 301}, {"cache_seconds": 9}]
    at_once(5, lambda n: service.admin.edit(link, **changes[n]) if n < 4 else service.admin.act(link, "disable"))
    link = service.admin.read(link)
    assert all(change.items() <= link.items() for change in changes)
    assert (link["state"], link["version"]) == ("disabled", 6)


def test_disable_enable_delete_and_restore_are_idempotent(service):
    link = service.admin.shorten(alias="promo")
    for action, state in ("disable", "disabled"), ("enable", "active"), ("delete", "deleted"), ("restore", "active"):
        first, second = (
            (service.admin.remove(link) if action == "delete" else service.admin.act(link, action)).json() for _ in "12"
        )
        assert (first, first["state"]) == (second, state)
        service.clock.reach(first["effective_at"])
        assert service.location("promo") == (DESTINATION if state == "active" else None)


def test_nothing_that_a_member_does_undoes_an_admins_disable(service):
    ana = service.member("ana")
    link = ana.shorten()
    ana.act(link, "disable")
    service.admin.act(link, "disable", reason="abuse")
    ana.act(link, "disable", reason="mine")
    ana.remove(link)
    ana.act(link, "restore")
    assert refusal(ana.act(link, "enable")) == (403, "disabled_by_admin", None)
    assert (ana.read(link)["state"], ana.read(link)["disabled_reason"]) == ("disabled", "abuse")
    assert service.admin.act(link, "enable").json()["state"] == "active"


def test_a_deleted_link_is_not_edited_but_an_expired_one_is_extended(service):
    link = service.admin.shorten(expires_at=service.clock.after(10))
    service.clock.advance(10)
    assert service.admin.read(link)["state"] == "expired"
    assert service.admin.edit(link, expires_at=service.clock.after(10)).json()["state"] == "active"
    service.admin.remove(link)
    assert refusal(service.admin.edit(link, title="x")) == (409, "link_deleted", None)


def test_anothers_link_is_a_404_on_every_route_until_it_is_handed_over(service):
    link, ben = service.member("ana").shorten(alias="promo"), service.member("ben")
    path = f"/v1/links/{link['id']}"
    responses = [ben.get(path), ben.get(path + "/history"), ben.edit(link, title="x"), ben.remove(link)]
    responses += [ben.act(link, action) for action in ("disable", "enable", "restore")]
    responses += [ben.get("/v1/resolve?short_url=promo"), service.admin.get(path[:13] + "0" * 10 + path[23:])]
    assert {refusal(response) for response in responses} == {(404, "not_found", None)}
    service.admin.edit(link, owner="ben")
    assert ben.aliases() == ["promo"]
    assert refusal(ben.edit(link, owner="ana")) == (403, "forbidden", "owner")


def test_resolve_takes_a_short_url_or_a_name(service):
    link = service.admin.shorten(alias="Café")
    for text in link["short_url"], "café", "/CAFÉ", "sho.rt/Café/", "http://sho.rt/caf%C3%A9?x=1#y":
        assert service.admin.get("/v1/resolve", params={"short_url": text}).json() == link
    assert service.admin.get("/v1/resolve", params={"short_url": "https://bit.ly/café"}).status_code == 404


def test_effective_at_covers_the_old_lease_and_never_moves_back(service):
    link = service.admin.shorten(cache_seconds=600)
    first = service.admin.edit(link, cache_seconds=0).json()["effective_at"]
    assert moment(first) == moment(service.clock.after(602))
    assert service.admin.act(link, "disable").json()["effective_at"] == first
    service.clock.advance(700)
    assert moment(service.admin.act(link, "enable").json()["effective_at"]) == service.clock.now


def test_a_slow_write_moves_effective_at_past_the_leases_given_meanwhile(service):
    link = service.admin.shorten(alias="promo")
    service.clock.advance(100)

    def slow(name, call):
        if name == "write":
            service.clock.advance(8)
            assert edge.get("/promo") == (302, DESTINATION)
        return call()

    service.around, edge = slow, CloudFront(service)
    disabled = service.admin.act(link, "disable").json()
    assert service.admin.read(link) == disabled
    service.clock.reach(disabled["effective_at"])
    assert edge.get("/promo") == (404, None)


def test_a_links_name_cannot_be_edited_and_the_refusal_says_so(sqlite_service):
    problem = sqlite_service.admin.edit(sqlite_service.admin.shorten(), alias="other").json()
    assert (problem["status"], problem["field"], "cannot be changed" in problem["detail"]) == (422, "alias", True)


def test_an_external_id_follows_its_link_to_an_owner_who_does_not_use_it(service):
    ana, bob = service.member("ana"), service.member("bob")
    free, clashing, own = ana.shorten(external_id="x"), ana.shorten(external_id="y"), bob.shorten(external_id="y")
    assert [service.admin.edit(link, owner="bob").status_code for link in (free, clashing)] == [200, 200]
    assert [bob.attempt(external_id=name).json()["id"] for name in "xy"] == [free["id"], own["id"]]


def test_setting_the_same_password_again_changes_nothing(sqlite_service):
    link = sqlite_service.admin.shorten(password="one")
    assert [sqlite_service.admin.edit(link, password=word).json()["version"] for word in ("one", "two")] == [1, 2]
