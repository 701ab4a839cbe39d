"""The command shows the keys that a change of access ends, and lets its user adopt some."""

import pytest

from hopline.cli import ending_keys
from tests.access.test_key_makers import family, ids, made, manager, works


@pytest.fixture
def commands(service):
    """Returns a command that ends a role, and two keys that rest on the role."""

    def command(name):
        if name in ("offboard", "revoke"):
            eve = made(service, None, "eve", role="admin")
            arguments = ["offboard", "eve", "--to", "admin"] if name == "offboard" else ["keys", "revoke", eve["id"]]
            return arguments, made(service, eve, "ana", name="Shop"), made(service, eve, "ben")
        mia, key = manager(service)
        arguments = ["workspaces", name, "team", "mia", *(["--access", "editor"] if name == "add" else [])]
        return arguments, made(service, mia, "team", name="Shop"), key

    return command


@pytest.mark.parametrize("name", ["offboard", "revoke", "add", "remove"])
def test_a_dry_run_shows_what_would_stop_and_an_option_adopts(hopline, service, commands, name):
    arguments, shop, other = commands(name)
    shown = hopline(*arguments, "--dry-run").err
    assert f"{shop['id']}  member key of {shop['owner']}, named 'Shop', made by {shop['created_by']}" in shown
    assert works(service, shop, other) == [True, True]
    revoked = hopline(*arguments, "--keep-key", shop["id"], "--json").json["revoked_keys"]
    assert (shop["id"] in revoked, other["id"] in revoked) == (False, True)
    assert works(service, shop, other) == [True, False]
    (row,) = (line for line in hopline("keys").out.splitlines() if shop["id"] in line)
    assert row.endswith("\tadmin")


def test_a_person_is_asked_and_may_type_the_keys_to_adopt(hopline, service, commands, answer, monkeypatch):
    monkeypatch.setattr(ending_keys, "_is_watched", lambda: True)
    arguments, shop, other = commands("remove")
    answer("\n")
    assert "Nothing was changed" in hopline(*arguments).err
    assert works(service, shop, other) == [True, True]
    answer(f"{shop['id']}\ny\n")
    assert hopline(*arguments).code == 0
    assert works(service, shop, other) == [True, False]


def test_offboarding_does_not_end_the_key_that_must_hand_the_links_over(hopline, service, monkeypatch):
    eve, ben, cy = family(service)
    monkeypatch.setenv("HOPLINE_KEY", ben["key"])
    assert f"--keep-key {ben['id']}" in hopline("offboard", "eve", "--to", "ben").err
    assert works(service, eve, ben, cy) == [True] * 3
    result = hopline("offboard", "eve", "--to", "ben", "--keep-key", ben["id"], "--json")
    assert result.json["revoked_keys"] == ids(eve)
