from functools import cache
from pathlib import Path

import pytest

from tests.released import surface
from tests.released.surface import REQUIRES

RELEASES = sorted(Path(__file__).parent.glob("*.txt"))

REMOVED_ON_PURPOSE = (
    # Resources that hold nothing. `/app` may be a link's name, so the default route takes it.
    "ApiANYapp98F8A536",
    "ApiANYappManagePermissionC3B0CD72",
    # The click table keeps no hours. DynamoDB drops an index in place.
    "setting HOPLINE_CLICK_HOURLY_DAYS exists",
    "keys hopline-clicks by_due by due_slot due",
)

NEVER_NULL = ("model Report has visitors:", "model Report has top:", "model Bucket has ", "model Breakdowns has ")
"""Fields of answers that were null when they were late. A program that allows for null also reads a value."""

facts_of_today = cache(surface.facts)


@pytest.fixture(params=RELEASES, ids=lambda file: file.stem)
def released(request):
    return set(request.param.read_text().splitlines())


def test_all_that_a_release_offered_is_still_there(released):
    offered = {fact for fact in released if REQUIRES not in fact and not fact.endswith(REMOVED_ON_PURPOSE)}
    offered -= {fact for fact in offered if fact.startswith(NEVER_NULL) and fact.endswith(": null")}
    assert sorted(offered - facts_of_today()) == []


def test_nothing_that_was_released_requires_more(released):
    def was_released(subject):
        return any(fact.startswith((f"{subject} is ", f"{subject} has ", f"{subject} takes ")) for fact in released)

    new_requirements = {fact for fact in facts_of_today() - released if REQUIRES in fact}
    assert sorted(fact for fact in new_requirements if was_released(fact.partition(REQUIRES)[0])) == []
