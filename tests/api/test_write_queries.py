"""A write never ignores a query parameter that was meant to shape it."""

import pytest

from hopline.api.all_routes import MANAGEMENT
from tests.support.service import DESTINATION, refusal


def test_every_write_refuses_dry_run_and_its_bodys_fields_in_the_query(sqlite_service):
    admin = sqlite_service.admin
    link = admin.shorten()
    for operation in MANAGEMENT.operations:
        if operation.method == "GET":
            continue
        fields = operation.body.model_fields if operation.body else ()
        for name in "dry_run", "dry-run", "dryRun", *fields:
            if operation.query and name in operation.query.model_fields:
                continue
            response = admin.request(operation.method, operation.path.replace("{id}", link["id"]), params={name: "1"})
            assert refusal(response) == (422, "invalid", name), operation.path
            assert "Nothing was changed" in response.json()["detail"]
    assert list(admin.links()) == [link]


@pytest.mark.parametrize("query", ["dry_run", "dry%5Frun=false", "x=%ff&alias=promo", "x=1&" * 60 + "tags="])
def test_a_batch_with_such_a_query_makes_nothing(sqlite_service, query):
    admin = sqlite_service.admin
    assert admin.post(f"/v1/links/batch?{query}", json={"links": [{"destination": DESTINATION}]}).status_code == 422
    assert admin.aliases() == []


def test_other_parameters_are_ignored(sqlite_service):
    response = sqlite_service.admin.post("/v1/links?trace=1&trace=%ff&language=en", json={"destination": DESTINATION})
    assert response.status_code == 201
