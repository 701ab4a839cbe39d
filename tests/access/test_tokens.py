import time

import jwt
import pytest

from hopline.runtime import wiring
from hopline.settings import Settings
from tests.support.backends import MotoBackend
from tests.support.background import Background
from tests.support.oidc import AUDIENCE, oidc_provider
from tests.support.service import DESTINATION, Service, refusal


@pytest.fixture
def provider():
    with oidc_provider() as provider:
        yield provider


def configure(service, provider, **settings):
    parts = {"identity_provider": wiring.identity_provider(Settings(**provider.settings), service.clock)}
    service.configure(parts, **provider.settings, **settings)


def me(service, token):
    response = service.client(token).get("/v1/me")
    return (response.json()["owner"], response.json()["role"]) if response.is_success else response.status_code


def test_owner_and_role_come_from_the_configured_claims(service, provider):
    configure(service, provider)
    assert service.client(provider.token()).shorten()["owner"] == "marketing"
    assert me(service, provider.token(roles=["x", "hopline-admin"])) == ("marketing", "admin")
    assert me(service, provider.token(roles="not-hopline-admin")) == ("marketing", "member")
    assert me(service, provider.token(sub="admin")) == 401
    configure(service, provider, oidc_owner_claim="email", oidc_role_claim="realm.roles", oidc_admin_role="boss")
    assert me(service, provider.token(email="a@example.com", realm={"roles": ["boss"]})) == ("a@example.com", "admin")
    assert (
        me(service, provider.token(email="a@example.com", email_verified=False)) == me(service, provider.token()) == 401
    )


def test_a_token_that_is_not_right_in_every_way_is_refused(service, provider):
    configure(service, provider)
    claims = {"iss": provider.issuer, "aud": AUDIENCE, "exp": time.time() + 300, "sub": "marketing"}
    head, _, signature = provider.token().split(".")
    tokens = [
        provider.token(aud="another-service"),
        provider.token(iss="https://other.example"),
        provider.token(exp=time.time() - 60),
        provider.token(exp=None),
        provider.token(nbf=time.time() + 600),
        jwt.encode(claims, None, "none", {"kid": provider.key_id}),
        jwt.encode(claims, "x" * 32, "HS256", {"kid": provider.key_id}),
        ".".join([head, provider.token(sub="other").split(".")[1], signature]),
        "a.b.c",
    ]
    assert {refusal(service.client(token).get("/v1/me")) for token in tokens} == {
        (401, "unauthorized", "Authorization")
    }


@pytest.mark.parametrize(("use", "expected"), [("sig", ("marketing", "member")), ("enc", 401)])
def test_only_a_key_that_is_published_for_signing_verifies_a_token(sqlite_service, provider, use, expected):
    provider.key_fields = {"use": use}
    configure(sqlite_service, provider)
    assert me(sqlite_service, provider.token()) == expected


@pytest.mark.parametrize(("other_keys", "expected"), [([], ("marketing", "member")), ([{"kid": "other"}], 401)])
def test_a_token_may_leave_out_its_keys_id_only_where_there_is_one_key(sqlite_service, provider, other_keys, expected):
    provider.other_keys = other_keys
    configure(sqlite_service, provider)
    claims = jwt.decode(provider.token(), options={"verify_signature": False})
    assert me(sqlite_service, jwt.encode(claims, provider.key, "RS256")) == expected


def test_the_keys_of_a_provider_that_calls_itself_another_are_not_fetched(sqlite_service, provider):
    provider.metadata = {"issuer": "https://other.example"}
    configure(sqlite_service, provider)
    assert me(sqlite_service, provider.token()) == 503
    assert provider.key_fetches == 0


@pytest.mark.parametrize("owner", ["admin ", "ad\u200bmin", "ana\nben", "", "a" * 255, 7, "hopline", "web-risk"])
def test_an_owner_claim_that_is_no_plain_name_is_refused(sqlite_service, provider, owner):
    configure(sqlite_service, provider)
    assert me(sqlite_service, provider.token(sub=owner)) == 401


def test_a_rotated_key_is_fetched_but_not_for_every_unknown_id(service, provider):
    configure(service, provider)
    old = provider.token()
    assert me(service, old) == ("marketing", "member")
    provider.rotate()
    service.clock.advance(5)
    assert me(service, provider.token()) == ("marketing", "member")
    assert ({me(service, old) for _ in range(5)}, provider.key_fetches) == ({401}, 2)
    provider.down = True
    service.clock.advance(600)
    assert (me(service, provider.token()), service.admin.get("/v1/me").status_code) == (503, 200)


def test_an_offboarded_owners_tokens_stop_working_and_its_links_do_not(service, provider):
    configure(service, provider)
    client, body = service.client(provider.token()), {"owner": "marketing"}
    link = client.shorten()
    assert client.post("/v1/owners/offboard", json={"owner": "x"}).status_code == 403
    assert service.admin.post("/v1/owners/offboard", json=body).json() == {"revoked_keys": []}
    service.clock.advance(60)
    assert (client.attempt().status_code, me(service, provider.token()), service.location(link["alias"])) == (
        401,
        401,
        DESTINATION,
    )
    service.admin.post("/v1/owners/readmit", json=body)
    assert client.attempt().status_code == 201


def test_a_code_that_the_provider_refuses_is_a_401(service, provider):
    assert service.visitor.get("/app/sign-in").json() == {"oidc": None}
    configure(service, provider)
    assert (
        service.visitor.get("/app/sign-in").json()["oidc"]["authorization_endpoint"] == f"{provider.issuer}/authorize"
    )
    grant = {"code": "x", "code_verifier": "y", "redirect_uri": "https://sho.rt/app/"}
    response = service.visitor.post("/app/sign-in", json=grant)
    assert (response.status_code, "invalid_grant" in response.text) == (401, True)


@pytest.mark.slow
def test_the_settings_turn_tokens_on_in_the_local_server_and_on_aws(start_server, provider):
    assert (
        start_server(**provider.settings)
        .visitor.get("/v1/me", headers={"authorization": f"Bearer {provider.token()}"})
        .is_success
    )
    with MotoBackend() as backend:
        service = Service(backend)
        service.configure(**provider.settings)
        assert me(service, provider.token()) == ("marketing", "member")


def test_a_code_that_is_not_unicode_is_refused_by_name(service, provider):
    configure(service, provider)
    response = service.visitor.post(
        "/app/sign-in", content=rb'{"code":"\ud800","code_verifier":"a","redirect_uri":"b"}'
    )
    assert (response.status_code, response.json()["field"]) == (422, "code")


def access_of(service, token):
    return {item["name"]: item["access"] for item in service.client(token).get("/v1/me").json()["workspaces"]}


def test_a_token_that_names_a_workspace_is_refused(service, provider):
    configure(service, provider)
    service.admin.post("/v1/workspaces", json={"name": "team"})
    assert me(service, provider.token(sub="team")) == 401
    assert me(service, provider.token(sub="team", roles=["hopline-admin"])) == 401


def test_groups_give_access_to_workspaces_that_exist(service, provider):
    configure(service, provider, oidc_groups_claim="groups")
    service.admin.post("/v1/workspaces", json={"name": "team"})
    expected = [
        (["team", "missing", 7, "", "/", "\ud800"], {"team": "editor"}),
        ("other team:viewer", {"team": "viewer"}),
        (["/team"], {"team": "editor"}),
        (["team:manager", "team:viewer"], {"team": "manager"}),
        (["team:boss", "team:", "Team", "/parent/team"], {}),
        (None, {}),
    ]
    for groups, access in expected:  # one person's tokens, so a cache must keep them apart
        assert access_of(service, provider.token(groups=groups)) == access, groups


def test_the_higher_of_stored_and_claimed_access_counts(sqlite_service, provider):
    configure(sqlite_service, provider, oidc_groups_claim="groups")
    sqlite_service.admin.post("/v1/workspaces", json={"name": "team"})
    sqlite_service.admin.put("/v1/workspaces/team/members/ana", json={"access": "editor"})
    assert access_of(sqlite_service, provider.token(sub="ana", groups=["team:viewer"])) == {"team": "editor"}
    assert access_of(sqlite_service, provider.token(sub="ana", groups=["team:manager"])) == {"team": "manager"}


def test_groups_give_nothing_without_the_setting(sqlite_service, provider):
    configure(sqlite_service, provider)
    sqlite_service.admin.post("/v1/workspaces", json={"name": "team"})
    assert access_of(sqlite_service, provider.token(groups=["team"])) == {}


def test_a_job_keeps_the_access_that_its_tokens_groups_gave(sqlite_service, provider):
    parts = {"identity_provider": wiring.identity_provider(Settings(**provider.settings), sqlite_service.clock)}
    background = Background(sqlite_service, parts, **provider.settings, oidc_groups_claim="groups")
    sqlite_service.admin.post("/v1/workspaces", json={"name": "team"})
    ana = sqlite_service.client(provider.token(sub="ana", groups=["team"]))
    link = ana.shorten(owner="team")

    ana.post("/v1/jobs", json={"select": {"ids": [link["id"]]}, "action": "delete"})
    background.run()

    assert ana.read(link)["state"] == "deleted"
