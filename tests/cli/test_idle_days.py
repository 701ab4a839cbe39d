from tests.support.service import DESTINATION


def test_idle_days_are_given_shown_and_cleared(hopline):
    assert hopline("shorten", DESTINATION, "--alias", "menu", "--idle-days", "30", "--json").json["idle_days"] == 30
    assert "when idle" in hopline("show", "menu").out
    assert hopline("edit", "menu", "--idle-days", "0", "--json").json["idle_days"] is None
    assert "after 1,826 days without a visit" in hopline("shorten", DESTINATION).err
