import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopline.model import names


def test_every_letter_shares_its_spelling_with_its_other_cases():
    letters = [letter for letter in map(chr, range(0x1F000)) if letter.upper() != letter.lower()]
    for letter in letters:
        cases = letter, letter.upper(), letter.lower(), letter.title()
        assert len(set(map(names.common, cases))) == 1, letter


@given(st.text("iIıİjįÍìςΣάΐᾷßẞſK\u0301\u0307\u0328", max_size=6))
def test_a_common_spelling_is_the_same_from_the_stored_one_and_is_its_own(text):
    common = names.common(text)
    assert names.common(names.fold(text)) == names.common(common) == names.fold(common) == common


@pytest.mark.parametrize("pair", ["café cafe", "şık sık", "ż z", "й и", "ė e"])
def test_letters_that_differ_in_every_case_stay_apart(pair):
    assert len(set(map(names.common, pair.split()))) == 2
