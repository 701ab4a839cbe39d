from hopline.model import layout
from hopline.storage.schema import LINKS
from hopline.storage.store import Delete


def test_a_link_whose_name_was_reclaimed_is_erased_by_its_id(hopline, service):
    link = service.admin.shorten(title="customer 7")
    service.store.write(Delete(LINKS, layout.key_of_id(link["id"])))
    assert "customer 7" in hopline("audit", "--json").out

    assert f"What was left of {link['id']} is erased" in hopline("erase", link["id"], "--yes").err
    assert "customer 7" not in hopline("audit", "--json").out
