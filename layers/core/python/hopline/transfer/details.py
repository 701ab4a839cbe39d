"""The fields of a request that a row's cells give, whoever imports them and whenever."""

from collections.abc import Callable
from typing import Any

from hopline.transfer import cells, targets
from hopline.transfer.products import OTHER
from hopline.transfer.rows import RowReader
from hopline.transfer.source import is_blank

_AS_WRITTEN: dict[str, Callable[[Any], Any]] = {
    "case_sensitive": cells.flag,
    "status_code": cells.count,
    "cache_seconds": cells.count,
    "external_id": cells.text,
    "fallback_url": cells.address,
    "forward_query": cells.flag,
    "rules": cells.json_list,
    "split": cells.json_list,
    "max_clicks": cells.count,
    "clicks_used": cells.count,
    "idle_days": cells.count,
}
_FRESH_LIMIT = "With their whole click limit left, as the file does not say how much was used"


def details_of(reader: RowReader) -> dict[str, Any]:
    """Return the request's fields that need nothing but their own cell."""
    clicks = reader.get("clicks", cells.count, cells.is_nothing)
    if clicks is None:
        clicks = reader.get("imported_clicks", cells.count)
    title = reader.prose("title")
    if title is None:
        title = reader.prose("link_name")
    details: dict[str, Any] = {"title": title, "tags": reader.tags() or None, "imported_clicks": clicks}
    drops_query = reader.get("drop_query", cells.flag, cells.is_nothing)
    if drops_query is not None:
        details["forward_query"] = not drops_query
    for field, parse in _AS_WRITTEN.items():
        if field in reader.values:
            details[field] = reader.get(field, parse, is_blank if parse is cells.text else cells.is_nothing)
    return {field: value for field, value in details.items() if value is not None}


def add_targets(reader: RowReader, request: dict[str, Any]) -> list[str]:
    """Add the row's further destinations to the request, and return what the user should be told."""
    rules, remarks = targets.rules_of(reader)
    if rules:
        request["rules"] = [*request.get("rules", ()), *rules]
    split = targets.split_of(reader, request["destination"])
    if split:
        request["split"] = split
    return remarks


def add_clicks_used(reader: RowReader, request: dict[str, Any]) -> list[str]:
    """Count a link's earlier clicks against its limit, and return what the user should be told."""
    if "max_clicks" not in request or "clicks_used" in request or reader.layout.is_export:
        return []
    if "imported_clicks" in request:
        request["clicks_used"] = min(request["imported_clicks"], request["max_clicks"])
    elif reader.layout.product is not OTHER:
        return [_FRESH_LIMIT]
    return []
