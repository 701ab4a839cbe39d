"""The console shows the keys that a change of access ends, and lets its user adopt some."""

import pytest
from playwright.sync_api import expect

from tests.console.test_teams import join, keys_of, rows


def make(server, maker, owner, **fields):
    headers = {"authorization": f"Bearer {maker['key']}"} if maker else {}
    return server.admin.post("/v1/keys", json={"owner": owner, **fields}, headers=headers).raise_for_status().json()


@pytest.mark.parametrize("way", ["offboard", "revoke", "remove", "demote"])
def test_a_dialog_names_the_keys_that_stop_and_keeps_the_ticked_one(open_console, server, way):
    person, team = f"{way}-maker", f"{way}-team"
    join(server, team, person, "manager")
    maker = make(server, None, person, role="admin" if way in ("offboard", "revoke") else "member")
    for name in "Shop", "Spare":
        make(server, maker, team, name=name)

    if way == "offboard":
        console = open_console(server.key, "#/people")
        console.fill({"Person to offboard": person})
        console.press("Offboard…")
    elif way == "revoke":
        console = open_console(server.key, "#/keys")
        expect(rows(console, "Keys").first).to_contain_text(f"by {person}")
        console.press(f"Revoke the key of {person}")
    else:
        console = open_console(server.key, "#/workspaces")
        console.press(f"Members of {team}")
        console.press(f"Remove {person}" if way == "remove" else f"Change the access of {person}")
        if way == "demote":
            console.dialog.get_by_label("Access").select_option("editor")

    expect(console.dialog).to_contain_text("This also ends 2 keys")
    console.dialog.get_by_label(f"Member key “Shop” of {team}, made by {person}").check()
    console.check_page()
    console.submit("Save" if way == "demote" else way.capitalize())
    assert [(key["name"], key["created_by"]) for key in keys_of(server, team)] == [("Shop", "admin")]
