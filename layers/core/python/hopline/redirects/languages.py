"""Says whether a rule's language tag covers a visitor's, by the CLDR and IANA data in langcodes.

Only the data is used: langcodes' own parser keeps every tag that it has seen, and a visitor may send any.
"""

import re
from typing import NamedTuple

from langcodes import data_dicts
from langcodes.language_distance import AMERICAS

_TAG = re.compile(
    r"(?P<language>[a-z]{2,3})(?:-(?P<extended>[a-z]{3}))?"
    r"(?:-(?P<script>[a-z]{4}))?(?:-(?P<region>[a-z]{2}|[0-9]{3}))?(?P<rest>-.*)?"
).fullmatch

_SAME_LANGUAGE = 1
"""CLDR's distance between two codes for one written language, such as `no` and `nb`."""
_APART_FROM_MACROLANGUAGE = {"id"}
"""IANA files Indonesian under Malay, but sites and browsers offer them as two languages."""
_LATIN_AMERICA = "419"
"""CLDR gives this Spanish to all of the Americas."""


class _Tag(NamedTuple):
    language: str
    script: str | None
    region: str | None
    rest: str
    """Variants and extensions, each after its hyphen."""


def covers(rule_tag: str, visitor_tag: str) -> bool:
    """Say whether the visitor's tag is the rule's, or a narrower one. Both are in lower case."""
    rule, visitor = _parse(rule_tag), _parse(visitor_tag)
    if rule is None or visitor is None:
        return False
    if not _covers_language(rule.language, visitor.language):
        return False
    if (rule.script or rule.region) and _likely(rule).script != _likely(visitor).script:
        return False
    if rule.region and not _covers_region(rule.region, visitor):
        return False
    return f"{visitor.rest}-".startswith(f"{rule.rest}-")


def _covers_language(language: str, visitors: str) -> bool:
    if language == visitors or data_dicts.LANGUAGE_DISTANCES.get(visitors, {}).get(language) == _SAME_LANGUAGE:
        return True
    return data_dicts.MACROLANGUAGES.get(visitors) == language and visitors not in _APART_FROM_MACROLANGUAGE


def _covers_region(region: str, visitor: _Tag) -> bool:
    """A script stands for its likely region, so `zh-Hant` is Taiwan's. A bare `pt` is not Brazil's."""
    visitors = _likely(visitor).region if visitor.script else visitor.region
    return visitors == region or (region == _LATIN_AMERICA and visitors in AMERICAS)


def _parse(text: str) -> _Tag | None:
    """Read a tag, with today's codes in place of former ones, such as `he` for `iw`."""
    written = _split(text)
    if written is None:
        return None
    present = _split(data_dicts.LANGUAGE_REPLACEMENTS.get(written.language, "").lower()) or written
    region = written.region or present.region
    return _Tag(
        language=data_dicts.NORMALIZED_MACROLANGUAGES.get(present.language, present.language),
        script=written.script or present.script,
        region=region and data_dicts.TERRITORY_REPLACEMENTS.get(region.lower(), region),
        rest=written.rest,
    )


def _split(text: str) -> _Tag | None:
    parts = _TAG(text)
    if not parts:
        return None
    script, region = parts["script"], parts["region"]
    language = parts["extended"] or parts["language"]  # `zh-yue` is `yue`
    return _Tag(language, script and script.title(), region and region.upper(), parts["rest"] or "")


def _likely(tag: _Tag) -> _Tag:
    """Fill in the script and the region that a tag most likely means."""
    for known in f"{tag.language}-{tag.script or tag.region}", tag.language:
        likely = _split(data_dicts.LIKELY_SUBTAGS.get(known, "").lower())
        if likely:
            return tag._replace(script=tag.script or likely.script, region=tag.region or likely.region)
    return tag
